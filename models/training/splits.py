"""Validation on whole fields or blocks, since neighbouring pixels are near copies."""

import numpy as np

from ...jobs.errors import InputError


def hold_out(
    classes: np.ndarray, groups: np.ndarray, random: np.random.Generator, share: float = 0.3
) -> np.ndarray:
    """True for the samples of about ``share`` of the groups, with every class on both sides."""
    distinct, group = np.unique(groups, return_inverse=True)
    present = np.zeros((len(distinct), classes.max() + 1), bool)
    present[group, classes] = True
    present = present[:, present.any(0)]
    best, best_gap = None, np.inf
    for _ in range(200):
        held = random.random(len(distinct)) < share
        shares = present[held].sum(0) / present.sum(0)
        if shares.min() > 0 and shares.max() < 1 and (gap := np.abs(shares - share).max()) < best_gap:
            best, best_gap = held, gap
    if best is None:
        raise InputError(
            "Each class needs labels in at least two separate places, one to learn from and one to test on."
        )
    return best[group]


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes that occur in ``truth``."""
    scores = [
        2 * np.sum((truth == c) & (predicted == c)) / (np.sum(truth == c) + np.sum(predicted == c))
        for c in np.unique(truth)
    ]
    return float(np.mean(scores))
