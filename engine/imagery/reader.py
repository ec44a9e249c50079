"""Reads any band on any grid, window by window, from many threads."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from .band import Band, reading
from .grid import Grid, overlap, padded, within

# Opening a file costs a millisecond or two, but systems limit how many may be open.
_MOST_IDLE_FILES = 400
# A warped view reaches this far beyond the grid, so that halos hold real pixels.
_WARP_MARGIN = 64


class Reader:
    """Reads bands as float32 values on one grid, with NaN for no data. Close it after use."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._warp_grid = grid.part(padded(grid.window, _WARP_MARGIN))
        self._idle: dict[tuple[str, bool], list[list[rasterio.DatasetReader]]] = defaultdict(list)
        self._idle_count = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[Grid]]:
        return Reader, (self.grid,)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        for handles in self._idle.values():
            while handles:
                _close(handles.pop())
        self._idle_count = 0

    def read(self, bands: Sequence[Band], window: Window) -> np.ndarray:
        """(bands, height, width). The window may reach beyond the grid."""
        values = np.empty((len(bands), window.height, window.width), np.float32)
        self.read_into(list(zip(bands, values, strict=True)), window)
        return values

    def read_into(self, targets: Sequence[tuple[Band, np.ndarray]], window: Window) -> None:
        """Fill each array with its band. Each file is decoded once, however many bands it gives."""
        by_file = defaultdict(list)
        for band, out in targets:
            by_file[band.source, band.dtype].append((band, out))
        # Neighbouring windows begin with different files, so that two threads seldom decode the same block.
        groups = list(by_file.values())
        first = int(window.col_off / window.width * 0.618 % 1 * len(groups))
        for group in groups[first:] + groups[:first]:
            with reading(group[0][0].title, group[0][0].source):
                self._read_file(group, window)

    def _read_file(self, targets: list[tuple[Band, np.ndarray]], window: Window) -> None:
        first = targets[0][0]
        warped = self._needs_warp(first)
        source = self._warp_grid if warped else first.grid
        rows, columns = _nearest_pixels(self.grid, window, source)
        top, left = int(rows.min()), int(columns.min())
        needed = overlap(
            Window(left, top, int(columns.max()) - left + 1, int(rows.max()) - top + 1), source.window
        )
        inside_rows = np.flatnonzero((rows >= 0) & (rows < source.height))
        inside_columns = np.flatnonzero((columns >= 0) & (columns < source.width))
        if len(inside_rows) < window.height or len(inside_columns) < window.width:
            for _, out in targets:
                out.fill(np.nan)
        if not (needed and len(inside_rows) and len(inside_columns)):
            return
        with self._open(first, warped) as dataset:
            numbers = dataset.read([band.index for band, _ in targets], window=needed)
            hidden = (
                dataset.read_masks(first.index, window=needed) == 0 if first.has_mask and not warped else None
            )
        place = within(
            Window(inside_columns[0], inside_rows[0], len(inside_columns), len(inside_rows)),
            Window(0, 0, 0, 0),
        )
        rows, columns = rows[inside_rows] - needed.row_off, columns[inside_columns] - needed.col_off
        same_pixels = np.array_equal(rows, np.arange(needed.height)) and np.array_equal(
            columns, np.arange(needed.width)
        )
        for (band, out), stored in zip(targets, numbers, strict=True):
            if same_pixels:
                _convert(band, stored, hidden, out[place])
            else:
                out[place] = _convert(band, stored, hidden, np.empty(stored.shape, np.float32))[rows][
                    :, columns
                ]

    def _needs_warp(self, band: Band) -> bool:
        own, wanted = band.grid.transform, self.grid.transform
        same_shape = np.allclose(
            (own.a, own.b, own.d, own.e), (wanted.a, wanted.b, wanted.d, wanted.e), 1e-9, 0
        )
        if band.grid.crs != self.grid.crs or (not same_shape and (own.b or own.d or wanted.b or wanted.d)):
            return True
        return band.resampling is not Resampling.nearest and not same_shape

    @contextlib.contextmanager
    def _open(self, band: Band, warped: bool) -> Iterator[rasterio.DatasetReader]:
        """Lend a dataset to one thread."""
        with self._lock:
            idle = self._idle[band.source, warped]
            stack = idle.pop() if idle else []
            self._idle_count -= bool(stack)
        if not stack:
            stack.append(rasterio.open(band.source))
            stack += [self._warp(stack[0], band)] if warped else []
        try:
            yield stack[-1]
        finally:
            with self._lock:
                if keep := self._idle_count < _MOST_IDLE_FILES:
                    idle.append(stack)
                    self._idle_count += 1
            if not keep:
                _close(stack)

    def _warp(self, dataset: rasterio.DatasetReader, band: Band) -> WarpedVRT:
        grid = self._warp_grid
        return WarpedVRT(
            dataset,
            src_crs=band.grid.crs,
            src_transform=band.grid.transform,
            src_nodata=next((low for low, high in band.missing if low == high), None),
            crs=grid.crs,
            transform=grid.transform,
            width=grid.width,
            height=grid.height,
            dtype="float32",
            nodata=np.nan,
            resampling=band.resampling,
            UNIFIED_SRC_NODATA="NO",
        )


def _close(stack: list[rasterio.DatasetReader]) -> None:
    for dataset in reversed(stack):
        dataset.close()


def _nearest_pixels(grid: Grid, window: Window, source: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The source's row under each row of the window, and its column under each column. Axes are parallel."""
    down, across = (np.arange(*span) + 0.5 for span in window.toranges())
    rows = source.positions(*grid.coordinates(down, across[:1]))[0]
    columns = source.positions(*grid.coordinates(down[:1], across))[1]
    # The nudge settles a centre that falls exactly on an edge the same way in every window.
    return np.floor(rows + 1e-6).astype(int), np.floor(columns + 1e-6).astype(int)


def _convert(band: Band, numbers: np.ndarray, hidden: np.ndarray | None, out: np.ndarray) -> np.ndarray:
    out[...] = numbers
    # Most windows have no gaps, and the extremes show that faster than a comparison of every pixel.
    lowest, highest = (numbers.min(), numbers.max()) if band.missing else (0, 0)
    for low, high in band.missing:
        if not (highest < low or lowest > high):
            np.copyto(out, np.nan, where=(numbers >= low) & (numbers <= high))
    if hidden is not None:
        np.copyto(out, np.nan, where=hidden)
    if band.scale != 1:
        out *= np.float32(band.scale)
    if band.offset:
        out += np.float32(band.offset)
    if band.is_power:
        np.copyto(out, np.nan, where=out <= 0)
        out[...] = 10 * np.log10(out)
    return out
