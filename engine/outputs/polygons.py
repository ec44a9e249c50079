"""Polygons from a class raster."""

from collections.abc import Collection
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from rasterio.features import shapes
from rasterio.windows import Window

from ..imagery.grid import Grid
from .areas import M2_PER_HECTARE, area_units, shape_areas_m2

_SIDE = 2048


def class_polygons(
    path: Path, codes: Collection[int], min_area_ha: float, unit: str | None
) -> gpd.GeoDataFrame:
    """A polygon per patch of each class, largest first, with ``class_code`` and area columns."""
    with rasterio.open(path) as dataset:
        grid = Grid(dataset.crs, dataset.transform, dataset.width, dataset.height)
        # Half the true limit, since pixel areas vary. It spares measuring specks.
        fewest_pixels = min_area_ha * M2_PER_HECTARE / grid.pixel_size_m**2 / 2
        patches = {code: _patches(dataset, code, fewest_pixels) for code in codes}
    outlines = shapely.transform(
        np.concatenate(list(patches.values())),
        lambda xy: np.column_stack(grid.coordinates(xy[:, 1], xy[:, 0])),
    )
    areas = shape_areas_m2(outlines, grid.crs)
    columns = {f"area_{name}": areas / size for name, size in area_units(unit).items()}
    class_codes = np.repeat(list(patches), [len(found) for found in patches.values()])
    frame = gpd.GeoDataFrame({"class_code": class_codes, **columns}, geometry=outlines, crs=grid.crs.to_wkt())
    return frame[frame.area_ha >= min_area_ha].sort_values("area_ha", ascending=False, ignore_index=True)


def _patches(dataset: rasterio.DatasetReader, code: int, fewest_pixels: float) -> np.ndarray:
    """Outlines in pixel coordinates, which are whole numbers, so that pieces from two windows join exactly."""
    whole, cut = [], []
    for top in range(0, dataset.height, _SIDE):
        for left in range(0, dataset.width, _SIDE):
            wanted = dataset.read(1, window=Window(left, top, _SIDE, _SIDE)) == code
            if not wanted.any():
                continue
            traced = shapes(wanted.view(np.uint8), wanted, transform=rasterio.Affine.translation(left, top))
            pieces = _polygons([shape["coordinates"] for shape, _ in traced])
            on_seam = (shapely.bounds(pieces) % _SIDE == 0).any(1)
            cut.append(pieces[on_seam])
            whole.append(pieces[~on_seam & (shapely.area(pieces) >= fewest_pixels)])
    joined = shapely.get_parts(shapely.union_all(np.concatenate(cut))) if cut else np.array([], object)
    return np.concatenate([*whole, joined])


def _polygons(outlines: list[list[list[tuple[float, float]]]]) -> np.ndarray:
    rings = [ring for outline in outlines for ring in outline]
    offsets = [np.cumsum([0, *map(len, parts)]) for parts in (rings, outlines)]
    points = np.array([point for ring in rings for point in ring])
    return shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets)
