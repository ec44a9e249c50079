"""Clean polygons of each class, for users who have no field layer."""

from pathlib import Path

import numpy as np
import rasterio
from rasterio.features import sieve
from rasterio.windows import Window

from ....jobs.fallow import FallowPasture
from ...imagery.grid import Grid, overlap, padded, within
from ...outputs.areas import M2_PER_HECTARE
from ...outputs.class_map import ClassMap
from ...outputs.legend import UNOBSERVED
from ...outputs.polygons import class_polygons
from ...outputs.styles import feature_style
from ...outputs.vectors import write_vector
from ...run import Run

_SIDE, _MARGIN = 2048, 128


def write_patches(job: FallowPasture, result: ClassMap, run: Run) -> None:
    """Stage FIELDS_OUTPUT, with a polygon per patch of farmland."""
    legend = result.legend[1:]
    _clean(result.path, cleaned := run.outputs.scratch("fields_output") / "classes.tif", job.min_area_ha)
    patches = class_polygons(cleaned, [entry.code for entry in legend], job.min_area_ha, job.area_unit)
    patches.insert(0, "class", patches.class_code.map({entry.code: entry.name.lower() for entry in legend}))
    run.log(
        f"{len(patches):,} polygons of at least {job.min_area_ha:g} ha. They are smoothed, so their areas differ "
        "a little from the raster's, and neighbouring fields of one class are one polygon."
    )
    write_vector(run, "fields_output", patches, feature_style(legend, "class_code"), geometry_type="Polygon")


def _clean(source: Path, target: Path, min_area_ha: float) -> None:
    """Smooth ragged edges, and let patches under the least area join their largest neighbour."""
    with rasterio.open(source) as classes, rasterio.open(target, "w", **classes.profile) as cleaned:
        grid = Grid(classes.crs, classes.transform, classes.width, classes.height)
        fewest = int(min_area_ha * M2_PER_HECTARE / grid.pixel_size_m**2)
        for top in range(0, grid.height, _SIDE):
            for left in range(0, grid.width, _SIDE):
                own = overlap(Window(left, top, _SIDE, _SIDE), grid.window)
                wide = overlap(padded(own, _MARGIN), grid.window)
                codes = classes.read(1, window=wide)
                if fewest > 1:
                    codes = sieve(_majority(codes), min(fewest, codes.size - 1), mask=codes != UNOBSERVED)
                cleaned.write(codes[within(own, wide)], 1, window=own)


def _majority(codes: np.ndarray) -> np.ndarray:
    """Give a pixel the class of six or more of its neighbours, which keeps the corners of fields."""
    wide, smooth = np.pad(codes, 1, "edge"), codes.copy()
    for code in range(int(codes.max(initial=0, where=codes != UNOBSERVED)) + 1):
        same = (wide == code).view(np.uint8)
        rows = same[:-2] + same[1:-1] + same[2:]
        smooth[(rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] >= 6) & (codes != UNOBSERVED)] = code
    return smooth
