"""Running a network on pieces of a tile that are small enough to stay in the processor's cache."""

from collections.abc import Callable, Iterator

import numpy as np

Slices = tuple[slice, slice]


def blocks(height: int, width: int, halo: int, pixels: int) -> Iterator[tuple[Slices, Slices]]:
    """Cut a tile into even blocks of about ``pixels``.

    Yields:
        Each block's slices in the tile, and its slices with context in the tile that has a halo.
    """
    row_edges = _edges(height, int(pixels**0.5))
    column_edges = _edges(width, pixels // (row_edges[0].stop - row_edges[0].start))
    for rows in row_edges:
        for columns in column_edges:
            wide = slice(rows.start, rows.stop + 2 * halo), slice(columns.start, columns.stop + 2 * halo)
            yield (rows, columns), wide


def _edges(length: int, size: int) -> list[slice]:
    count = max(1, round(length / size))
    return [slice(length * index // count, length * (index + 1) // count) for index in range(count)]


def trim(array: np.ndarray, halo: int) -> np.ndarray:
    """A view without the halo of the last two axes."""
    return array[..., halo : array.shape[-2] - halo, halo : array.shape[-1] - halo]


def by_block(
    network: Callable[[Slices], np.ndarray], seen: np.ndarray, channels: int, halo: int, pixels: int
) -> np.ndarray:
    """Assemble (channels, height, width) from ``network``'s answers. Blocks with nothing seen stay zero.

    Args:
        network: Maps the slices of a block with its halo to (channels, rows, columns) for the same.
        seen: The observed pixels of the tile with its halo.
    """
    core = trim(seen, halo)
    result = np.zeros((channels, *core.shape), np.float32)
    for inner, wide in blocks(core.shape[0], core.shape[1], halo, pixels):
        if core[inner].any():
            result[:, *inner] = trim(network(wide), halo)
    return result
