"""The quick way through an optical image: a tiny network settles the obvious pixels, and GAARN sees the rest."""

from collections.abc import Callable

import numpy as np

from ...inference.blocks import trim
from ...outputs.legend import UNOBSERVED

UNSETTLED = 254
# A pixel is settled when its likeliest class leads both others by this logit: odds of 4.5 to 1.
_LEAD = np.float32(1.5)
_SCREEN_PIXELS, _LISTED_PIXELS = 16_384, 6000
Network = Callable[[dict[str, np.ndarray]], np.ndarray]


def settle(water: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    """Class codes or UNSETTLED, from the screen's logits relative to land."""
    classes = (np.maximum(water, cloud) > -_LEAD).view(np.uint8) * np.uint8(UNSETTLED)
    classes -= (water - np.maximum(cloud, 0) > _LEAD).view(np.uint8) * np.uint8(UNSETTLED - 1)
    classes += (cloud - np.maximum(water, 0) > _LEAD).view(np.uint8) * np.uint8(UNOBSERVED - UNSETTLED)
    return classes


def screen_tile(screen: Network, values: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes of (bands, height, width) pixels, and the logit of water over land."""
    classes, margin = np.zeros(seen.shape, np.uint8), np.zeros(seen.shape, np.float32)
    step = max(1, _SCREEN_PIXELS // seen.shape[1])
    for top in range(0, len(seen), step):
        rows = slice(top, top + step)
        if seen[rows].any():
            logits = screen({"values": np.fmax(values[:, rows], 0).reshape(1, len(values), -1)})[0]
            margin[rows], classes[rows] = (
                part.reshape(-1, seen.shape[1]) for part in (logits[0], settle(*logits))
            )
    if not seen.all():
        classes[~seen] = UNOBSERVED
    return classes, margin


def listed_logits(
    network: Network, values: np.ndarray, seen: np.ndarray, wanted: np.ndarray, halo: int
) -> np.ndarray:
    """GAARN's (classes, count) logits for some pixels, from those pixels and their neighbours alone.

    Args:
        values: (bands, height, width), with a halo of at least 2.
        seen: Its observed pixels.
        wanted: Flat indices into the tile without its halo, in order.
    """
    width, flat = seen.shape[1], values.reshape(len(values), -1)
    targets = wanted + wanted // (width - 2 * halo) * 2 * halo + halo * (width + 1)
    steps = np.array([down * width + right for down in (-1, 0, 1) for right in (-1, 0, 1)])[:, None]
    norm = None if seen.all() else _degree_norm(seen).ravel()
    slots, parts = np.empty(seen.size, np.int32), []
    for some in np.array_split(targets, -(-len(targets) // _LISTED_PIXELS)):
        around, first = some + steps, some[0] - width - 1
        needed = np.zeros(some[-1] + width + 2 - first, bool)
        needed[around - first] = True
        nodes = np.flatnonzero(needed) + first
        slots[nodes] = np.arange(len(nodes), dtype=np.int32)
        feed = {
            "values": flat.take(nodes, 1) if norm is None else np.nan_to_num(flat.take(nodes, 1), copy=False),
            "norm": np.full(len(nodes), 8**-0.5, np.float32) if norm is None else norm[nodes],
            "links": slots.take(around),
        }
        parts.append(network(feed))
    return np.concatenate(parts, 1)


def _degree_norm(seen: np.ndarray) -> np.ndarray:
    """One over the root of each pixel's number of observed neighbours, and 0 where it is unobserved itself."""
    nodes = np.pad(seen, 1).view(np.uint8)
    rows = nodes[:-2] + nodes[1:-1] + nodes[2:]
    degree = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - trim(nodes, 1)
    return seen / np.sqrt(degree.clip(1), dtype=np.float32)
