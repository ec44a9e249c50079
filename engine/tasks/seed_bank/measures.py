"""The classical measures of community ecology, on arrays of plots by species, as R's vegan defines them."""

import numpy as np
import pandas as pd
from scipy.special import entr


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


def shares(abundance: np.ndarray) -> np.ndarray:
    """Each row over its total. An empty row stays zero."""
    return np.nan_to_num(ratio(abundance, abundance.sum(1, keepdims=True)))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def richness(abundance: np.ndarray) -> np.ndarray:
    return (abundance > 0).sum(1)


def shannon(abundance: np.ndarray) -> np.ndarray:
    return np.where(abundance.any(1), entr(shares(abundance)).sum(1), np.nan)


def pielou(abundance: np.ndarray) -> np.ndarray:
    """Undefined for fewer than two species."""
    return ratio(shannon(abundance), np.log(np.maximum(richness(abundance), 1)))


def jaccard(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return ratio(richness(np.minimum(first, second)), richness(np.maximum(first, second)))


def sorensen(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return ratio(2 * richness(np.minimum(first, second)), richness(first) + richness(second))


def bray_curtis(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The similarity of the proportions, since seed counts and cover have different units."""
    return np.where(first.any(1) | second.any(1), np.minimum(shares(first), shares(second)).sum(1), np.nan)


def hellinger(table: pd.DataFrame) -> np.ndarray:
    return np.sqrt(shares(table.to_numpy()))


def from_hellinger(roots: np.ndarray) -> np.ndarray:
    return shares(roots.clip(0) ** 2)
