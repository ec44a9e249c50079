"""Monthly composites and their gap filling. The first axis of every array is time."""

import numpy as np

_LONGEST_LINEAR_GAP, _FEWEST_FOR_CURVE = 2, 5


def clear_median(values: np.ndarray) -> np.ndarray:
    """The median of what is not NaN. Several times faster than ``np.nanmedian`` on a short axis."""
    ordered, count = np.sort(values, 0), np.isfinite(values).sum(0, keepdims=True)
    middle = [np.take_along_axis(ordered, index, 0)[0] for index in ((count - 1).clip(0) // 2, count // 2)]
    return (middle[0] + middle[1]) / 2


def fill_months(values: np.ndarray) -> np.ndarray:
    """Fill consecutive months: short gaps linearly, and the others from a yearly harmonic."""
    flat = values.reshape(len(values), -1)
    seen, month = np.isfinite(flat), np.arange(len(flat))[:, None]
    before = np.maximum.accumulate(np.where(seen, month, -1))
    after = np.minimum.accumulate(np.where(seen, month, len(flat))[::-1])[::-1]
    first, last = (np.take_along_axis(flat, index.clip(0, len(flat) - 1), 0) for index in (before, after))
    line = first + (last - first) * ((month - before) / (after - before).clip(1)).astype(np.float32)
    filled = np.where(after - before - 1 <= _LONGEST_LINEAR_GAP, line, np.float32("nan"))
    open_units = np.isnan(filled).any(0) & (seen.sum(0) >= _FEWEST_FOR_CURVE)
    partial = filled[:, open_units]
    filled[:, open_units] = np.where(np.isnan(partial), _harmonic(flat[:, open_units]), partial)
    return filled.reshape(values.shape)


def _harmonic(values: np.ndarray) -> np.ndarray:
    angle = np.arange(len(values)) * 2 * np.pi / 12
    terms = np.column_stack([np.ones(len(values)), np.cos(angle), np.sin(angle)])
    # A slight ridge keeps the curve flat where the clear months are all in one season.
    normal = np.einsum("tu,ti,tj->uij", np.isfinite(values), terms, terms) + np.diag([0, 1e-3, 1e-3])
    weights = np.linalg.solve(normal, (np.nan_to_num(values).T @ terms)[..., None])[..., 0]
    return terms @ weights.T
