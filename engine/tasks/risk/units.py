"""Zones, points or the ids of a table, and any variable brought onto them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window
from scipy import sparse

from ....jobs.errors import InputError
from ....jobs.layer import Layer
from ...imagery.columns import identifiers
from ...imagery.fields import FieldSums, Spans
from ...imagery.grid import Grid
from ...imagery.long_table import ID_NAMES
from ...imagery.reader import Reader
from ...imagery.tables import find_column, read_features
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...outputs.areas import shape_areas_m2
from .selection import no_shared_place
from .variable import Variable, blank

_EQUAL_AREA = "EPSG:6933"


@dataclass(frozen=True, eq=False)
class Units:
    """Rows of the user's layer.

    Attributes:
        id_field: The user's ID_FIELD, if the ids come from it.
    """

    layer: Layer
    frame: Any
    ids: pd.Index | None
    id_field: str | None
    _joins: dict["Units", Any] = field(default_factory=dict)

    @classmethod
    def of_zones(cls, layer: Layer, id_field: str | None) -> "Units":
        frame = read_features(layer)
        named = id_field and find_column(frame, [id_field])
        column = named or find_column(frame, ID_NAMES)
        units = cls(layer, frame, pd.Index(identifiers(frame[column])) if column else None, named or None)
        if not units.has_polygons:
            raise InputError(
                f"ZONES {layer.title} has no polygons. Check the layer, its filter and its selection."
            )
        return units

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def has_shapes(self) -> bool:
        return getattr(self.frame, "crs", None) is not None

    @cached_property
    def has_polygons(self) -> bool:
        return self.has_shapes and bool((shapely.area(self.frame.geometry.to_numpy()) > 0).any())

    def shapes(self, crs: str) -> np.ndarray:
        """Valid shapes, or None."""
        if not self.has_shapes:
            raise InputError(
                f"{self.layer.title} has no geometry with a coordinate system, so it cannot meet a raster. "
                "Give the polygons that its ids belong to as ZONES."
            )
        shapes = self.frame.geometry.to_crs(crs).to_numpy().copy()
        shapes[~np.isfinite(shapely.bounds(shapes)).all(1)] = None
        broken = ~shapely.is_valid(shapes)
        shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
        return shapes

    @cached_property
    def areas_m2(self) -> np.ndarray:
        return shape_areas_m2(self.shapes(self.frame.crs), self.frame.crs)

    @cached_property
    def centres(self) -> np.ndarray:
        """(2, units) longitudes and latitudes."""
        bounds = self.frame.geometry.to_crs(4326).bounds.to_numpy()
        return (bounds[:, :2] + bounds[:, 2:]).T / 2

    def joins_by_id(self, rows: "Units") -> bool:
        # Two layers both have an id or a fid whether or not they number the same things.
        return not (rows.has_shapes and self.has_shapes) or bool(rows.id_field and self.id_field)

    def weights_of(self, rows: "Units") -> Any:
        """A sparse (units, rows) matrix of how much each row of a table counts for each unit."""
        if rows not in self._joins:
            self._joins[rows] = _join(rows, self)
        return self._joins[rows]

    def spans(self, grid: Grid) -> Spans:
        """Each unit's pixels. One that holds no pixel's centre takes the pixel under it."""
        placed = shapely.transform(
            self.shapes(grid.crs.to_wkt()), lambda xy: np.column_stack(grid.positions(*xy.T)[::-1])
        )
        polygons = placed.copy()
        polygons[~(shapely.area(placed) > 0)] = None
        small = (Spans(polygons, grid).counts == 0) & shapely.is_geometry(placed) & ~shapely.is_empty(placed)
        left, top = np.floor(shapely.get_coordinates(shapely.point_on_surface(placed[small]))).T
        polygons[small] = shapely.box(left, top, left + 1, top + 1)
        return Spans(polygons, grid)


def on_units(variable: Variable, units: Units) -> np.ndarray:
    """(months, units): the mean of a raster over each unit, or a table joined by id or by place."""
    if not variable.column:
        return variable.monthly(zonal_means(variable, units, variable.read))
    values, weights = variable.converted(variable.column.values), units.weights_of(variable.column.units)
    seen = np.isfinite(values)
    total, weight = (weights @ part.T for part in (np.where(seen, values, 0), seen.astype(np.float32)))
    return variable.monthly(
        np.ascontiguousarray((total / np.where(weight > 0, weight, np.nan)).T, np.float32)
    )


def zonal_means(variable: Variable, units: Units, read: Callable[[Reader, Window], np.ndarray]) -> np.ndarray:
    """(bands, units) means of what ``read`` gives on the raster's own grid."""
    bounds = shapely.total_bounds(units.shapes(variable.grid.crs.to_wkt()))
    grid = variable.grid.crop(tuple(bounds + abs(variable.grid.transform.a) * np.array([-1, -1, 1, 1])))
    if grid is None:
        raise no_shared_place(variable.title, units.layer.title)
    total = FieldSums(units.spans(grid), len(variable.bands))
    with Reader(grid) as reader:

        def add(arrays: Arrays, window: Window) -> None:
            if len(total.spans.members(window)[0]):
                total.add(read(reader, window), window)

        list(map_tiles(grid, Tiling.following(variable.bands[0], grid, 2 * len(variable.bands)), blank, add))
    return total.means().astype(np.float32)


def _join(rows: Units, units: Units) -> Any:
    shape = len(units), len(rows)
    if rows is units:
        return sparse.eye_array(len(units), dtype=np.float32, format="csr")
    if not units.joins_by_id(rows):
        weights, pairs = _overlaps(rows, units)
        if not len(weights):
            raise no_shared_place(rows.layer.title, units.layer.title)
        return sparse.csr_array((weights, pairs), shape)
    if rows.ids is None or units.ids is None:
        raise InputError(
            f"{rows.layer.title} and {units.layer.title} cannot be joined. Set ID_FIELD to a column that both have."
        )
    found = rows.ids.get_indexer(units.ids)
    # A spreadsheet drops the leading zeros of codes such as 01001.
    if (bare := rows.ids.str.lstrip("0")).is_unique:
        found = np.where(found < 0, bare.get_indexer(units.ids.str.lstrip("0")), found)
    if (found < 0).all():
        raise InputError(
            f"{rows.layer.title} and {units.layer.title} share no place: their ids, such as {rows.ids[0]} and "
            f"{units.ids[0]}, never match. Set ID_FIELD to a column that both have."
        )
    matched = np.flatnonzero(found >= 0)
    return sparse.csr_array((np.ones(len(matched), np.float32), (matched, found[matched])), shape)


def _overlaps(rows: Units, units: Units) -> tuple[np.ndarray, np.ndarray]:
    theirs, ours = rows.shapes(_EQUAL_AREA), units.shapes(_EQUAL_AREA)
    if len(theirs) == len(ours) and shapely.equals_exact(theirs, ours, 0.01).mean() > 0.99:
        return np.ones(len(ours)), np.tile(np.arange(len(ours)), (2, 1))
    pairs = shapely.STRtree(theirs).query(ours, "intersects")
    if not (rows.has_polygons and units.has_polygons):
        return np.ones(pairs.shape[1]), pairs
    areas = shapely.area(shapely.intersection(ours[pairs[0]], theirs[pairs[1]]))
    # Slivers along shared borders are no evidence about a zone.
    real = areas > 0.01 * np.minimum(shapely.area(ours)[pairs[0]], shapely.area(theirs)[pairs[1]])
    return areas[real], pairs[:, real]


class Painter:
    """A table's values on a grid, through its own polygons or else through the zones."""

    def __init__(self, variable: Variable, zones: Units | None, grid: Grid) -> None:
        assert variable.column
        own = variable.column.units
        units = own if own.has_polygons or not zones else zones
        self._spans = units.spans(grid)
        if not self._spans.counts.any():
            raise no_shared_place(units.layer.title, "the rasters")
        self._values = np.pad(on_units(variable, units), ((0, 0), (0, 1)), constant_values=np.nan)

    def read(self, window: Window) -> np.ndarray:
        """(months, pixels)."""
        owners, pixels, starts = self._spans.members(window)
        owner = np.full(window.height * window.width, -1)
        owner[pixels] = owners.repeat(np.diff(starts, append=len(pixels)))
        return self._values[:, owner]
