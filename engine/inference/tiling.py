"""The tiled runner that every raster task uses.

Reading a tile with its halo would decode the blocks around it too, up to nine times the work. So
each tile reads only whole blocks of its own, and takes its context from the edges that the tiles
above and to the left have already read. Its result is therefore shifted up and left by the halo.
"""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from rasterio.env import set_gdal_config
from rasterio.windows import Window

from ..imagery.band import Band
from ..imagery.grid import Grid, padded

Result = TypeVar("Result")
Arrays = dict[str, np.ndarray]
# The address of the Dask scheduler that the current job asks for.
SCHEDULER: ContextVar[str | None] = ContextVar("scheduler", default=None)
_TILE_SIDE = 512
# Of float32 values, per tile and for all the tiles in progress.
_TILE_BYTES, _TOTAL_BYTES = 64 << 20, 640 << 20
# GDAL's default of 5% of memory would only make memory grow with the raster.
_CACHE_BYTES, _MOST_CACHE_BYTES = 128 << 20, 1 << 30
# Edges are kept for one row of tiles, so a very wide raster is worked through in panels.
_PANEL_TILES = 64


def cores() -> int:
    """The threads to use: ``FIELDLENS_THREADS``, or every core that this process may run on."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("FIELDLENS_THREADS") or usable)


@dataclass(frozen=True)
class Tiling:
    """The (rows, columns) of a tile, how far the grid starts into its first tile, the threads, and GDAL's cache."""

    shape: tuple[int, int]
    phase: tuple[int, int] = (0, 0)
    threads: int = 1
    cache_bytes: int = _CACHE_BYTES

    @classmethod
    def following(cls, band: Band, grid: Grid, values_per_pixel: int) -> "Tiling":
        """Tiles that line up with a band's blocks and fit in memory."""
        block_rows, block_columns = band.block if band.grid.crs == grid.crs else (_TILE_SIDE, _TILE_SIDE)
        pixel_bytes, is_striped = 4 * values_per_pixel, block_columns >= band.grid.width
        budget = _TILE_BYTES // pixel_bytes
        pixels, cache_bytes = min(budget, _TILE_SIDE**2), _CACHE_BYTES
        if is_striped:  # Strips are decoded across their whole width.
            columns = min(grid.width + block_columns, max(1, budget // 16))
        else:
            columns = block_columns * max(1, int(pixels**0.5) // block_columns)
        rows = block_rows * max(1, max(16, pixels // min(columns, grid.width)) // block_rows)
        while (
            tile_bytes := min(rows, grid.height) * min(columns, grid.width) * pixel_bytes
        ) > 2 * _TILE_BYTES:
            # Tiles that share a block follow each other, and find it decoded in GDAL's cache.
            cache_bytes = max(cache_bytes, min(tile_bytes * 3 // 4, _MOST_CACHE_BYTES))
            if is_striped and rows > 16:
                rows //= 2
            else:
                columns = -(-columns // 2)
        corner = band.grid.window_of(grid.bounds) if band.grid.crs == grid.crs else grid.window
        threads = max(1, min(cores(), _TOTAL_BYTES // tile_bytes))
        return cls((rows, columns), (corner.row_off % rows, corner.col_off % columns), threads, cache_bytes)

    def edges(self, axis: int, length: int, halo: int) -> list[int]:
        """Where tiles begin and end along an axis. Each is at least two halos wide."""
        step = max(self.shape[axis], 2 * halo)
        inner = range(step - self.phase[axis] % step, length, step)
        return [-halo, *(edge for edge in inner if halo < edge <= length - halo), length + halo]


@dataclass(frozen=True)
class _Tile:
    own: Window
    edges: Future[tuple[Arrays, Arrays]]
    above: Future[tuple[Arrays, Arrays]] | None
    left: Future[tuple[Arrays, Arrays]] | None


def map_tiles(
    grid: Grid,
    tiling: Tiling,
    read: Callable[[Window], Arrays],
    compute: Callable[[Arrays, Window], Result],
    halo: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> Iterator[tuple[Window, Result]]:
    """Yield the result of every tile, in order, with all cores at work and a few tiles in memory.

    Args:
        read: Gives named arrays whose last two axes are a window's, which may reach beyond the grid.
        compute: Gets those arrays for a window grown by ``halo``, and the window itself. On a cluster
            both are pickled, so their only side effects may be on a Collector.
    """
    tiles, done = local_tiles(grid, tiling, read, compute, halo), 0
    if address := SCHEDULER.get():
        from .cluster import cluster_tiles

        tiles = cluster_tiles(address, grid, tiling, read, compute, halo)
    with contextlib.closing(tiles):
        for window, result in tiles:
            yield window, result
            done += window.width * window.height
            progress(done / (grid.width * grid.height))


def local_tiles(
    grid: Grid,
    tiling: Tiling,
    read: Callable[[Window], Arrays],
    compute: Callable[[Arrays, Window], Result],
    halo: int,
) -> Generator[tuple[Window, Result], None, None]:
    def work(tile: _Tile) -> tuple[Window, Result]:
        arrays = read(tile.own) if not halo else _with_context(tile, read, 2 * halo)
        height, width = next(iter(arrays.values())).shape[-2:]
        bottom, right = (span[1] for span in tile.own.toranges())
        window = padded(Window(right - width, bottom - height, width, height), -halo)
        return window, compute(arrays, window)

    pending: deque[Future[tuple[Window, Result]]] = deque()
    tiles = _plan(grid, tiling, halo)
    set_gdal_config("GDAL_CACHEMAX", tiling.cache_bytes)
    if tiling.threads == 1:
        yield from map(work, tiles)
        return
    pool = ThreadPoolExecutor(tiling.threads)
    try:
        while True:
            while len(pending) < 2 * tiling.threads and (tile := next(tiles, None)):
                pending.append(pool.submit(work, tile))
            if not pending:
                return
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _plan(grid: Grid, tiling: Tiling, halo: int) -> Iterator[_Tile]:
    rows, columns = tiling.edges(0, grid.height, halo), tiling.edges(1, grid.width, halo)
    for first in range(0, len(columns) - 1, _PANEL_TILES):
        panel = columns[first : first + _PANEL_TILES + 1]
        panel[0] -= 2 * halo if first else 0
        above: dict[int, Future[tuple[Arrays, Arrays]]] = {}
        for top, bottom in pairwise(rows):
            left = None
            for start, stop in pairwise(panel):
                tile = _Tile(Window(start, top, stop - start, bottom - top), Future(), above.get(start), left)
                above[start] = left = tile.edges
                yield tile


def _with_context(tile: _Tile, read: Callable[[Window], Arrays], margin: int) -> Arrays:
    """Read a tile, join its neighbours' edges to it, and publish its own bottom and right edges."""
    # Tiles start in order, so a neighbour that is waited for is already running.
    try:
        arrays = read(tile.own)
        above = tile.above.result()[0] if tile.above else {}
        left = tile.left.result()[1] if tile.left else {}
        joined = {
            name: _join(array, above.get(name), left.get(name), margin) for name, array in arrays.items()
        }
        width = tile.own.width
        bottom = {name: array[..., -margin:, -width:].copy() for name, array in joined.items()}
        tile.edges.set_result((bottom, {name: array[..., -margin:].copy() for name, array in joined.items()}))
        return joined
    except BaseException as error:
        tile.edges.set_exception(error)
        raise


def _join(array: np.ndarray, above: np.ndarray | None, left: np.ndarray | None, margin: int) -> np.ndarray:
    top, start = (0 if edge is None else margin for edge in (above, left))
    if not top and not start:
        return array
    joined = np.empty((*array.shape[:-2], array.shape[-2] + top, array.shape[-1] + start), array.dtype)
    joined[..., top:, start:] = array
    if above is not None:
        joined[..., :top, start:] = above
    if left is not None:
        joined[..., :start] = left
    return joined
