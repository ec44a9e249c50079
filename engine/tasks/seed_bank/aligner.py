"""One fitted model: the classical similarity, the network's correction, and the expected vegetation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .baselines import from_hellinger, hellinger
from .features import Communities, Encoding
from .measures import unit
from .metrics import Answer
from .similarity import ClassicalSimilarity, Embedding, blend
from .study import Study

# From communities to unit vectors and the attention on each token.
Network = Callable[[Communities], list[np.ndarray]]
_BATCH = 256
_HEAD_RIDGE = 1.0


@dataclass(frozen=True)
class Settings:
    """What inner cross-validation chose.

    Attributes:
        conditions: The weight of disturbance and environment in the classical similarity.
        direct: The weight of shared species against canonical correlation.
        network: The weight of the network against the classical similarity.
        neighbours: How many training plots a prediction averages. With 0 it comes from a linear head.
    """

    conditions: float = 0.0
    direct: float = 0.0
    network: float = 0.0
    neighbours: int = 0


def run_network(network: Network, communities: Communities) -> list[np.ndarray]:
    starts = range(0, len(communities.layer), _BATCH)
    batches = [network(communities.take(slice(start, start + _BATCH))) for start in starts]
    return [np.concatenate(parts).astype(float) for parts in zip(*batches, strict=True)]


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


@dataclass(frozen=True)
class Aligner:
    """The classical part is refitted from ``training``, which is quick, so a model file need not store it."""

    training: Study
    encoding: Encoding
    network: Network
    settings: Settings

    @cached_property
    def _classical(self) -> ClassicalSimilarity:
        return ClassicalSimilarity(self.training, self.settings.conditions)

    @cached_property
    def known(self) -> Embedding:
        """The training plots."""
        return self.embed(self.training)

    def embed(self, study: Study) -> Embedding:
        seeds, vegetation = (run_network(self.network, layer)[0] for layer in self.encoding(study))
        classical = blend(*self._classical(study), self.settings.direct)
        seeds, vegetation = blend(classical, (seeds, vegetation), self.settings.network)
        return unit(seeds), unit(vegetation)

    def answer(self, study: Study) -> Answer:
        """The expected vegetation has the species columns of ``study``, which must include the training plots'."""
        seeds, vegetation = self.embed(study)
        roots = hellinger(self.training.vegetation.reindex(columns=study.seeds.columns, fill_value=0))
        return Answer(seeds, vegetation, expect(seeds, self.known, roots, self.settings.neighbours))

    def attention(self, study: Study) -> pd.DataFrame:
        """The share of the network's attention that each token of each seed bank gets."""
        weights = run_network(self.network, self.encoding(study)[0])[1]
        return pd.DataFrame(weights, study.plots, self.encoding.tokens)
