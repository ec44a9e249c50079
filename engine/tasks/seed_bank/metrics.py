"""The paper's metrics (formulas 13 to 17), for one set of held-out plots."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from . import measures

_TIE = 1e-9
_KL_AXES = 3


class Answer(NamedTuple):
    """What a method says of some plots: unit vectors for both layers, and the expected shares of the vegetation."""

    seeds: np.ndarray
    vegetation: np.ndarray
    expected: np.ndarray

    @property
    def similarity(self) -> np.ndarray:
        return self.seeds @ self.vegetation.T


def _places(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, how many columns beat the diagonal, and how many tie with it, itself included."""
    lead = similarity - np.diag(similarity)[:, None]
    return (lead > _TIE).sum(1), (np.abs(lead) <= _TIE).sum(1)


def top(similarity: np.ndarray, count: int) -> np.ndarray:
    """Whether each seed bank has its own vegetation among the best ``count``. Ties get their expected share."""
    ahead, tied = _places(similarity)
    return np.clip((count - ahead) / tied, 0, 1)


def reciprocal_rank(similarity: np.ndarray) -> np.ndarray:
    ahead, tied = _places(similarity)
    return 1 / (ahead + (tied + 1) / 2)


def earth_movers_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Exact, since between equally many points the cheapest transport is an assignment."""
    lengths = (first**2).sum(1)[:, None] + (second**2).sum(1)
    cost = np.sqrt(np.maximum(lengths - 2 * first @ second.T, 0))
    return float(cost[linear_sum_assignment(cost)].mean())


def kl_divergence(first: np.ndarray, second: np.ndarray) -> float:
    """Between normal distributions on the main axes of both sets. A few plots can support no more."""
    both = np.concatenate([first, second])
    axes = np.linalg.svd(both - both.mean(0), full_matrices=False)[2][:_KL_AXES].T
    p, q = first @ axes, second @ axes
    p_var, q_var = p.var(0) + 1e-3, q.var(0) + 1e-3
    return float((np.log(q_var / p_var) + (p_var + (p.mean(0) - q.mean(0)) ** 2) / q_var - 1).sum() / 2)


def score(answer: Answer, observed: np.ndarray, usual_richness: int) -> pd.DataFrame:
    """A row of metrics per plot. The ``usual_richness`` leading species of a prediction count as present."""
    similarity = answer.similarity
    places = np.argsort(np.argsort(-answer.expected, kind="stable"))
    present = answer.expected * (places < usual_richness)
    return pd.DataFrame(
        {
            "top_1": top(similarity, 1),
            "top_5": top(similarity, 5),
            "gallery": len(observed),
            "cosine": np.diag(similarity),
            "kl": kl_divergence(answer.vegetation, answer.seeds),
            "emd": earth_movers_distance(answer.seeds, answer.vegetation),
            "jaccard": measures.jaccard(present, observed),
            "sorensen": measures.sorensen(present, observed),
            "bray_curtis": measures.bray_curtis(answer.expected, observed),
        }
    )
