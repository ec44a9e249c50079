"""True ground areas, in any coordinate system."""

from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.windows import Window

from ...jobs.shared import AREA_UNITS
from ..imagery.grid import Grid

M2_PER_HECTARE = AREA_UNITS["ha"]
_NODES = 33
_UNIT_LABELS = {"m2": "m²", "km2": "km²", "ft2": "ft²", "yd2": "yd²", "mi2": "mi²"}


class PixelAreas:
    """The area of each pixel on the ellipsoid, interpolated between exact values on a coarse lattice."""

    def __init__(self, grid: Grid) -> None:
        self._rows, self._columns = (
            np.linspace(0.5, max(size - 0.5, 1), _NODES) for size in (grid.height, grid.width)
        )
        rows, columns = np.meshgrid(self._rows, self._columns, indexing="ij")
        self._lattice = grid.pixel_areas_m2(rows.ravel(), columns.ravel()).reshape(_NODES, _NODES)

    def _factors(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Two thin matrices whose product is the window's areas."""
        down, across = (
            (1 - np.abs(np.arange(*span)[:, None] + 0.5 - nodes) / (nodes[1] - nodes[0])).clip(0)
            for span, nodes in zip(window.toranges(), (self._rows, self._columns), strict=True)
        )
        near = across.any(0)
        return down @ self._lattice[:, near], across[:, near].T

    def of(self, window: Window) -> np.ndarray:
        """(height, width) square metres."""
        return np.matmul(*self._factors(window))

    def by_class(self, classes: np.ndarray, codes: list[int], window: Window) -> dict[int, float]:
        """The square metres of each code in a window's classes."""
        down, across = self._factors(window)
        weights = across.T.astype(np.float32)
        return {
            code: float((((classes == code).astype(np.float32) @ weights) * down).sum()) for code in codes
        }


def shape_areas_m2(shapes: np.ndarray, crs: Any) -> np.ndarray:
    """The ground area of shapely polygons."""
    import pyproj
    import shapely

    to_equal_area = pyproj.Transformer.from_crs(
        CRS.from_user_input(crs).to_wkt(), "EPSG:6933", always_xy=True
    )
    # Long straight edges bend under reprojection, so they get more vertices first.
    step = 0.005 if CRS.from_user_input(crs).is_geographic else 500
    projected = shapely.transform(
        shapely.segmentize(shapes, step), to_equal_area.transform, interleaved=False
    )
    areas = shapely.area(projected)
    # A shape across the antimeridian is torn apart there, so it is measured on the ellipsoid itself.
    for index in np.flatnonzero(np.ptp(shapely.bounds(projected)[:, ::2], axis=1) > 2e7):
        to_degrees = pyproj.Transformer.from_crs("EPSG:6933", "EPSG:4326", always_xy=True)
        shape = shapely.transform(projected[index], to_degrees.transform, interleaved=False)
        rings = [
            (i == 0, ring)
            for part in shapely.get_parts(shape)
            for i, ring in enumerate(shapely.get_rings(part))
        ]
        measure = pyproj.Geod(ellps="WGS84").polygon_area_perimeter
        areas[index] = sum(abs(measure(*ring.xy)[0]) * (1 if outer else -1) for outer, ring in rings)
    return areas


def area_units(unit: str | None) -> dict[str, float]:
    """Square metres per unit, for hectares and the user's own unit."""
    return {name: AREA_UNITS[name] for name in ("ha", unit or "ha")}


def unit_label(unit: str) -> str:
    return _UNIT_LABELS.get(unit, unit)


def describe_area(area_m2: float, unit: str | None) -> str:
    return " = ".join(f"{area_m2 / size:,.2f} {unit_label(name)}" for name, size in area_units(unit).items())
