"""The part of a grid that EXTENT and AREA ask for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.features import geometry_mask
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.parameters import Extent
from ...jobs.shared import PlaceOptions
from ..outputs.areas import shape_areas_m2
from ..run import Run
from .grid import Bounds, Grid


@dataclass(frozen=True)
class Place:
    """A working grid, the shapely polygons that limit it further, and their area off the imagery."""

    grid: Grid
    polygons: Any = None
    beyond_m2: float = 0.0

    def inside(self, window: Window) -> np.ndarray | None:
        """True for pixels whose centre is in the polygons, or None when there are no polygons."""
        if self.polygons is None:
            return None
        import shapely

        part = self.grid.part(window)
        left, bottom, right, top = part.bounds
        margin = right - left
        clipped = shapely.clip_by_rect(
            self.polygons, left - margin, bottom - margin, right + margin, top + margin
        )
        shapes = clipped[~shapely.is_empty(clipped)]
        if not len(shapes):
            return np.zeros((window.height, window.width), bool)
        return geometry_mask(shapes, (window.height, window.width), part.transform, invert=True)


def extent_bounds(extent: Extent, crs: CRS) -> Bounds:
    bounds = extent.xmin, extent.ymin, extent.xmax, extent.ymax
    try:
        own = CRS.from_user_input(extent.crs) if extent.crs else crs
    except CRSError as error:
        raise InputError(f'EXTENT has an unknown coordinate system, "{extent.crs}".') from error
    return bounds if own == crs else transform_bounds(own, crs, *bounds, densify_pts=21)


def find_place(grid: Grid, options: PlaceOptions, title: str, run: Run) -> Place:
    """Crop the grid of the input called ``title``."""

    def crop(whole: Grid, bounds: Bounds, what: str) -> Grid:
        part = whole.crop(bounds)
        if part is None:
            raise InputError(
                f"{what} lies outside {title}. Choose an area on the image, or check the coordinate systems."
            )
        return part

    if options.extent:
        grid = crop(grid, extent_bounds(options.extent, grid.crs), "EXTENT")
    if not options.area:
        return Place(grid)
    import shapely

    from .tables import read_polygons

    polygons = read_polygons(options.area, grid.crs)
    what = f"AREA {options.area.title}"
    footprint = shapely.box(*grid.bounds)
    touching = polygons[shapely.intersects(polygons, footprint)]
    grid = crop(grid, tuple(shapely.total_bounds(touching)) if len(touching) else (np.nan,) * 4, what)
    whole = shapely.union_all(polygons)
    beyond = 1 - shapely.intersection(whole, footprint).area / whole.area
    if beyond < 0.001 or options.extent:
        return Place(grid, touching)
    run.warn(f"{beyond:.1%} of {what} lies outside {title}, and counts as unobserved.")
    return Place(
        grid, touching, shape_areas_m2(np.array([shapely.difference(whole, footprint)]), grid.crs)[0]
    )
