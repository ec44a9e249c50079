"""The pixels of each field or zone, and sums over them while tiles pass by. Polygons may overlap."""

from functools import cached_property
from typing import Any

import numpy as np
import shapely
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ..inference.collector import Collector
from ..outputs.areas import shape_areas_m2
from .grid import Grid
from .tables import read_features

# In pixels. A pixel whose centre is nearer the boundary than this is mixed with the neighbour.
_EDGE = 0.6


class Spans:
    """Runs of pixels along rows, each belonging to one polygon: those whose centre lies inside it.

    Args:
        shapes: Valid polygons or None, with x as the column and y as the row.
    """

    def __init__(self, shapes: np.ndarray, grid: Grid) -> None:
        parts, owners = shapely.get_parts(shapes, return_index=True)
        rings, part = shapely.get_rings(parts, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        edges = np.flatnonzero(ring[:-1] == ring[1:])
        (x0, y0), (x1, y1) = points[edges].T, points[edges + 1].T
        first, stop = (np.ceil(y - 0.5).clip(0, grid.height).astype(int) for y in np.sort([y0, y1], 0))
        edge, rows = np.repeat(np.arange(len(edges)), stop - first), _ranges(first, stop)
        xs = x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
        columns, owner = np.ceil(xs - 0.5).clip(0, grid.width).astype(int), owners[part[ring[edges]]][edge]
        # Along a row, a polygon's crossings alternate between entering and leaving it.
        order = np.lexsort((columns, rows * len(shapes) + owner))
        enter, leave = order[::2], order[1::2]
        self._rows, self._owners, self._starts, self._stops = (
            rows[enter],
            owner[enter],
            columns[enter],
            columns[leave],
        )
        self.counts = np.bincount(self._owners, self._stops - self._starts, len(shapes)).astype(int)

    def members(self, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The polygons in a window, their flat pixel indices one after another, and where each one's begin."""
        (top, bottom), (left, right) = window.toranges()
        near = np.arange(*np.searchsorted(self._rows, (top, bottom)))
        near = near[np.maximum(self._starts[near], left) < np.minimum(self._stops[near], right)]
        near = near[np.argsort(self._owners[near], kind="stable")]
        shift = (self._rows[near] - top) * window.width - left
        starts, stops = (ends[near].clip(left, right) + shift for ends in (self._starts, self._stops))
        owners, first = np.unique(self._owners[near], return_index=True)
        return owners, _ranges(starts, stops), np.cumsum(np.append(0, stops - starts))[first]

    def overlapping(self) -> np.ndarray:
        """Whether each polygon shares a pixel with another."""
        runs = np.flatnonzero(self._stops > self._starts)
        line = self._rows[runs] * (self._stops.max(initial=0) + 1)
        order = np.argsort(line + self._starts[runs])
        starts, stops = ((line + ends[runs])[order] for ends in (self._starts, self._stops))
        shared = np.zeros(len(runs), bool)
        shared[1:] = starts[1:] < np.maximum.accumulate(stops)[:-1]
        shared[:-1] |= stops[:-1] > starts[1:]
        return np.bincount(self._owners[runs[order]], shared, len(self.counts)) > 0


def _ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Every ``arange(start, stop)``, joined."""
    lengths = stops - starts
    return np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


class Fields:
    """A polygon layer on a grid. Every row is kept, whether or not it has pixels.

    Attributes:
        frame: The user's layer, unchanged.
        shapes: Its repaired polygons in the grid's coordinate system, or None.
        areas_m2: Each polygon's whole ground area, on the grid or off it.
        covered: The share of each polygon that lies on the grid.
        whole: All the pixels of each polygon.
        reasons: Why a row has no pixels, or "".
    """

    def __init__(self, layer: Layer, grid: Grid) -> None:
        self.frame, self.grid = read_features(layer), grid
        shapes = self.frame.geometry.to_crs(grid.crs.to_wkt()).to_numpy().copy()
        shapes[~np.isfinite(shapely.bounds(shapes)).all(1)] = None
        broken = ~shapely.is_valid(shapes)
        shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
        usable = shapely.area(shapes) > 0
        if not usable.any():
            raise InputError(f"{layer.title} has no polygons. Check the layer, its filter and its selection.")
        self.shapes = np.where(usable, shapes, None)
        self.areas_m2 = np.full(len(shapes), np.nan)
        self.areas_m2[usable] = shape_areas_m2(shapes[usable], grid.crs)
        placed = shapely.transform(self.shapes, lambda xy: np.column_stack(grid.positions(*xy.T)[::-1]))
        sizes, image = shapely.area(placed), shapely.box(0, 0, grid.width, grid.height)
        shapely.prepare(image)
        self.covered, cut = usable.astype(float), usable & ~shapely.contains(image, placed)
        self.covered[cut] = shapely.area(shapely.intersection(placed[cut], image)) / sizes[cut]
        if not self.covered.any():
            raise InputError(f"No polygon of {layer.title} lies on the imagery. Check its coordinate system.")
        problems = [~usable, self.covered == 0, sizes < 1 - 1e-6]
        self._placed = placed.copy()
        self._placed[np.any(problems, 0)] = None
        self.whole = Spans(self._placed, grid)
        texts = ["no polygon", "outside the image", "smaller than a pixel", "narrower than a pixel"]
        self.reasons = np.select([*problems, self.whole.counts == 0], texts, "")

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def core(self) -> Spans:
        """The pixels of each polygon without those on its edge, unless it has no others."""
        inner = shapely.buffer(self._placed, -_EDGE, join_style="mitre")
        core = Spans(inner, self.grid)
        thin = (core.counts == 0) & (self.whole.counts > 0)
        return Spans(np.where(thin, self._placed, inner), self.grid) if thin.any() else core


class FieldSums(Collector):
    """Per channel and polygon, the sum and the number of the pixels that are not NaN."""

    def __init__(self, spans: Spans, channels: int) -> None:
        super().__init__()
        self.spans, self.channels = spans, channels
        self.sums = np.zeros((self.channels, len(self.spans.counts)))
        self.counts = np.zeros_like(self.sums)

    def add(self, values: np.ndarray, window: Window) -> None:
        """Take (..., height, width) with ``channels`` planes. Tiles may be added from several threads."""
        owners, pixels, starts = self.spans.members(window)
        if not len(owners):
            return
        sums, counts = np.zeros((2, self.channels, len(owners)))
        counts[:] = np.diff(starts, append=len(pixels))
        for channel, plane in enumerate(values.reshape(self.channels, -1)):
            # Summing in double precision keeps the result the same however the raster is tiled.
            taken = plane.take(pixels)
            sums[channel] = np.add.reduceat(taken, starts, dtype=float)
            if np.isnan(sums[channel]).any():
                seen = ~np.isnan(taken)
                sums[channel] = np.add.reduceat(np.where(seen, taken, 0), starts, dtype=float)
                counts[channel] = np.add.reduceat(seen, starts, dtype=np.int32)
        self.collect(owners, sums, counts)

    def merge(self, *part: Any) -> None:
        owners, sums, counts = part
        self.sums[:, owners] += sums
        self.counts[:, owners] += counts

    def means(self, least_share: float = 0.0) -> np.ndarray:
        """(channels, polygons), with NaN where less than ``least_share`` of the pixels had a value."""
        enough = self.counts >= np.maximum(1, least_share * self.spans.counts)
        return np.where(enough, self.sums / self.counts.clip(1), np.nan)
