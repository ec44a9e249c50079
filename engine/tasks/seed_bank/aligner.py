"""One fitted model: the classical similarity, the network's correction, and the expected vegetation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .features import Communities, Encoding
from .measures import hellinger, unit
from .metrics import Answer
from .similarity import ClassicalSimilarity, Embedding, blend, expect
from .study import Study

# From communities to unit vectors and the attention on each token.
Network = Callable[[Communities], list[np.ndarray]]
_BATCH = 256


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
        embedding = blend(*self._classical(study), self.settings.direct)
        if self.settings.network:
            seeds, vegetation = (run_network(self.network, layer)[0] for layer in self.encoding(study))
            embedding = blend(embedding, (seeds, vegetation), self.settings.network)
        return unit(embedding[0]), unit(embedding[1])

    def answer(self, study: Study) -> Answer:
        """The expected vegetation has the species columns of ``study``, which must include the training plots'."""
        seeds, vegetation = self.embed(study)
        roots = hellinger(self.training.vegetation.reindex(columns=study.seeds.columns, fill_value=0))
        return Answer(seeds, vegetation, expect(seeds, self.known, roots, self.settings.neighbours))

    def attention(self, study: Study) -> pd.DataFrame:
        """The share of the network's attention that each token of each seed bank gets."""
        weights = run_network(self.network, self.encoding(study)[0])[1]
        return pd.DataFrame(weights, study.plots, self.encoding.tokens)
