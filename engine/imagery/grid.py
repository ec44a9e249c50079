"""Grid arithmetic, apart from any file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.warp import transform as transform_points
from rasterio.warp import transform_bounds
from rasterio.windows import Window

Bounds = tuple[float, float, float, float]
LON_LAT = CRS.from_epsg(4326)
_EARTH_CENTRED = CRS.from_epsg(4978)
# In pixels. Keeps rounding noise in a corner from adding a row or a column.
_SLACK = 1e-3


@dataclass(frozen=True)
class Grid:
    """Where a raster's pixels lie."""

    crs: CRS
    transform: Affine
    width: int
    height: int

    @property
    def window(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def bounds(self) -> Bounds:
        """(xmin, ymin, xmax, ymax), whichever way the axes run."""
        xs, ys = self.coordinates(np.array([0, 0, self.height, self.height]), np.array([0, self.width] * 2))
        return xs.min(), ys.min(), xs.max(), ys.max()

    @cached_property
    def pixel_size_m(self) -> float:
        """The side of a square with the ground area of the central pixel."""
        return math.sqrt(self.pixel_areas_m2(np.array([self.height / 2]), np.array([self.width / 2]))[0])

    def coordinates(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and y of positions in pixels, where (0, 0) is the outer corner of the first pixel."""
        return _apply(self.transform, columns, rows)

    def positions(self, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of ``coordinates``: fractional rows and columns."""
        return _apply(~self.transform, xs, ys)[::-1]

    def latitudes(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.array(transform_points(self.crs, LON_LAT, *self.coordinates(rows, columns))[1])

    def pixel_areas_m2(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The area on the ellipsoid of a pixel centred at each position."""

        def in_space(down: float, right: float) -> np.ndarray:
            xs, ys = self.coordinates(rows + down, columns + right)
            return np.array(transform_points(self.crs, _EARTH_CENTRED, xs, ys, np.zeros(len(xs)))).T

        across, down = in_space(0, 0.5) - in_space(0, -0.5), in_space(0.5, 0) - in_space(-0.5, 0)
        return np.linalg.norm(np.cross(across, down), axis=1)

    def bounds_in(self, crs: CRS) -> Bounds:
        return (
            self.bounds if crs == self.crs else transform_bounds(self.crs, crs, *self.bounds, densify_pts=21)
        )

    def window_of(self, bounds: Bounds) -> Window:
        """The whole pixels that cover ``bounds``. It may reach beyond the grid."""
        rows, columns = self.positions(np.repeat(bounds[::2], 2), np.tile(bounds[1::2], 2))
        top, left = math.floor(rows.min() + _SLACK), math.floor(columns.min() + _SLACK)
        bottom, right = math.ceil(rows.max() - _SLACK), math.ceil(columns.max() - _SLACK)
        return Window(left, top, max(1, right - left), max(1, bottom - top))

    def part(self, window: Window) -> "Grid":
        a, b, _, d, e, _ = self.transform[:6]
        x, y = _apply(self.transform, window.col_off, window.row_off)
        return replace(self, transform=Affine(a, b, x, d, e, y), width=window.width, height=window.height)

    def crop(self, bounds: Bounds) -> "Grid | None":
        """The part under ``bounds``, or None where they miss the grid."""
        if not np.isfinite(bounds).all():
            return None
        shared = overlap(self.window_of(bounds), self.window)
        return self.part(shared) if shared else None


def _apply(transform: Affine, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a, b, c, d, e, f = transform[:6]
    return a * xs + b * ys + c, d * xs + e * ys + f


def overlap(first: Window, second: Window) -> Window | None:
    (top, bottom), (left, right) = (
        (max(a[0], b[0]), min(a[1], b[1])) for a, b in zip(first.toranges(), second.toranges(), strict=True)
    )
    return Window(left, top, right - left, bottom - top) if bottom > top and right > left else None


def within(inner: Window, outer: Window) -> tuple[slice, slice]:
    """The rows and columns of ``inner`` in an array that holds ``outer``."""
    top, left = inner.row_off - outer.row_off, inner.col_off - outer.col_off
    return slice(top, top + inner.height), slice(left, left + inner.width)


def padded(window: Window, margin: int) -> Window:
    return Window(
        window.col_off - margin,
        window.row_off - margin,
        window.width + 2 * margin,
        window.height + 2 * margin,
    )


def covering(grids: Sequence[Grid]) -> Grid:
    """The finest of the grids, extended to cover them all. Among equals the commonest CRS wins."""
    distinct = list(dict.fromkeys(grids))
    if len(distinct) == 1:
        return distinct[0]
    finest = min(grid.pixel_size_m for grid in distinct)
    fine = [grid for grid in distinct if grid.pixel_size_m < finest * 1.05]
    base = max(fine, key=lambda grid: sum(other.crs == grid.crs for other in fine))
    # Coarse bands of the same scene may stick out by a fraction of their pixel, which is no reason to grow.
    boxes = np.array([grid.bounds_in(base.crs) for grid in distinct])
    window = base.window_of((*boxes[:, :2].min(0), *boxes[:, 2:].max(0)))
    slack = max(grid.pixel_size_m for grid in distinct) / base.pixel_size_m
    return (
        base
        if max(window.width - base.width, window.height - base.height) < slack - 0.5
        else base.part(window)
    )
