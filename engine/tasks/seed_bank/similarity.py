"""The classical similarity that the network corrects: kernel canonical correlation, and shared species."""

import numpy as np
import pandas as pd

from .features import Standardiser
from .measures import from_hellinger, shares, unit
from .study import Study

# Two sets of unit vectors: the seed banks and the vegetation.
Embedding = tuple[np.ndarray, np.ndarray]
_MOST_LANDMARKS = 400
_MOST_AXES = 64
_HEAD_RIDGE = 1.0
_KERNEL_DECAY, _RIDGE, _LEAST_SPREAD = 0.3, 3.0, 0.03


def blend(first: Embedding, second: Embedding, weight: float) -> Embedding:
    """Vectors whose cosine is that of ``first``, moved by ``weight`` towards that of ``second``."""
    seeds, vegetation = (
        np.hstack([a * np.sqrt(1 - weight), b * np.sqrt(weight)]) for a, b in zip(first, second, strict=True)
    )
    return seeds, vegetation


def canonical_axes(
    first: np.ndarray, second: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regularised canonical correlation of two sets of principal components: both weights, and the correlations."""
    left, right = (1 / np.sqrt((scores**2).sum(0) + ridge) for scores in (first, second))
    u, correlations, vt = np.linalg.svd((first * left).T @ (second * right), full_matrices=False)
    return left[:, None] * u, right[:, None] * vt.T, correlations


def expect(seeds: np.ndarray, known: Embedding, roots: np.ndarray, neighbours: int) -> np.ndarray:
    """Shares of the vegetation above embedded seed banks, from training plots and their Hellinger vegetation."""
    if neighbours:
        nearest = np.argsort(-seeds @ known[1].T, kind="stable")[:, :neighbours]
        return from_hellinger(np.mean([roots[column] for column in nearest.T], 0))
    centred = known[0] - known[0].mean(0)
    scatter = centred.T @ centred + _HEAD_RIDGE * np.eye(centred.shape[1])
    return from_hellinger(
        (seeds - known[0].mean(0)) @ np.linalg.solve(scatter, centred.T @ roots) + roots.mean(0)
    )


def _profile(table: pd.DataFrame, species: pd.Index) -> np.ndarray:
    """Fourth roots: which species are there says more of a plot than how many seeds one of them shed."""
    roots = pd.DataFrame(unit(shares(table.to_numpy()) ** 0.25), columns=table.columns)
    return roots.reindex(columns=species, fill_value=0).to_numpy()


class _KernelComponents:
    """Principal components under a Gaussian kernel. Landmarks keep the cost linear in the plots."""

    def __init__(self, training: np.ndarray) -> None:
        self._landmarks = training[:: -(-len(training) // _MOST_LANDMARKS)]
        self._decay = _KERNEL_DECAY / max(2 * training.var(0).sum(), 1e-9)
        values, vectors = np.linalg.eigh(self._kernel(self._landmarks))
        whiten = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])
        kernel = self._kernel(training)
        self._mean = kernel.mean(0)
        features = (kernel - self._mean) @ whiten
        scatter, axes = np.linalg.eigh(features.T @ features)
        self._weights = whiten @ axes / np.sqrt(max(scatter.sum() / len(training), 1e-9))

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        squares = (rows**2).sum(1)[:, None] + (self._landmarks**2).sum(1) - 2 * rows @ self._landmarks.T
        return np.exp(-self._decay * squares)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (self._kernel(rows) - self._mean) @ self._weights


class ClassicalSimilarity:
    """Fitted on paired plots. ``conditions`` is the weight of the plots' variables, on the seed bank's side only."""

    def __init__(self, training: Study, conditions: float) -> None:
        below, above = training.seeds.any(), training.vegetation.any()
        self._species = training.seeds.columns[below | above]
        self._shared = (below & above)[self._species].to_numpy()
        self._standardise = Standardiser(training.variables)
        self._conditions = conditions / np.sqrt(max(training.variables.shape[1], 1))
        profiles = self._profiles(training)
        self._moments = [(profile.mean(0), profile.std(0) + _LEAST_SPREAD) for profile in profiles]
        inputs = self._inputs(training)
        self._components = [_KernelComponents(rows) for rows in inputs]
        scores = [components(rows) for components, rows in zip(self._components, inputs, strict=True)]
        left, right, correlations = canonical_axes(scores[0], scores[1], _RIDGE)
        self._axes = [(weights * correlations)[:, :_MOST_AXES] for weights in (left, right)]

    def _profiles(self, study: Study) -> Embedding:
        return _profile(study.seeds, self._species), _profile(study.vegetation, self._species)

    def _inputs(self, study: Study) -> Embedding:
        seeds, vegetation = self._profiles(study)
        return np.hstack([seeds, self._conditions * self._standardise(study.variables)]), vegetation

    def __call__(self, study: Study) -> tuple[Embedding, Embedding]:
        """By canonical correlation, and by the species that are unusually abundant in both layers."""
        canonical = [
            unit(components(rows) @ axes)
            for components, rows, axes in zip(self._components, self._inputs(study), self._axes, strict=True)
        ]
        direct = [
            unit(((profile - mean) / spread)[:, self._shared])
            for profile, (mean, spread) in zip(self._profiles(study), self._moments, strict=True)
        ]
        return (canonical[0], canonical[1]), (direct[0], direct[1])
