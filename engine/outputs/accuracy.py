"""Accuracy and true areas from a sample stratified by map class: Olofsson et al. (2014), equations 1 to 11."""

from dataclasses import dataclass

import numpy as np

_Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """Values with the half-width of their 95% intervals."""

    value: np.ndarray
    margin: np.ndarray


@dataclass(frozen=True)
class Accuracy:
    overall: Estimate
    users: Estimate
    producers: Estimate
    areas: Estimate

    @property
    def f1(self) -> np.ndarray:
        users, producers = np.nan_to_num(self.users.value), np.nan_to_num(self.producers.value)
        unknown = np.isnan(self.users.value) & np.isnan(self.producers.value)
        return np.where(unknown, np.nan, 2 * users * producers / (users + producers).clip(1e-12))

    @property
    def iou(self) -> np.ndarray:
        return self.f1 / (2 - self.f1)


def estimate_accuracy(
    counts: np.ndarray, mapped_areas: np.ndarray, samples: np.ndarray | None = None
) -> Accuracy:
    """Estimate from a confusion matrix with a row per map class and a column per reference class.

    Args:
        mapped_areas: Per class. One that has area but no samples is left out, and gets no estimates.
        samples: The independent samples in each row, where the counts are pixels of polygons.
    """
    samples = counts.sum(1) if samples is None else samples
    known = np.where((samples == 0) & (mapped_areas > 0), np.nan, 1)
    mapped_areas = np.where(samples > 0, mapped_areas, 0)
    weights = (mapped_areas / mapped_areas.sum())[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = counts / counts.sum(1, keepdims=True)
        spread = shares * (1 - shares) / (samples[:, None] - 1)
        proportions, variances = (
            np.where(weights > 0, part, 0) for part in (weights * shares, weights**2 * spread)
        )
        true, own = proportions.sum(0) * known, variances.diagonal()
        producers = proportions.diagonal() / true
        missed = (own * (1 - producers) ** 2 + producers**2 * (variances.sum(0) - own)) / true**2
    return Accuracy(
        Estimate(proportions.trace(), _Z_95 * np.sqrt(own.sum())),
        Estimate(shares.diagonal(), _Z_95 * np.sqrt(spread.diagonal())),
        Estimate(producers, _Z_95 * np.sqrt(missed)),
        Estimate(true * mapped_areas.sum(), _Z_95 * np.sqrt(variances.sum(0) * known) * mapped_areas.sum()),
    )
