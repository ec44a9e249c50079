"""Train the drought network with some years left out."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch

from ....engine.tasks.risk.features import STEPS
from ....models.arfn.config import ArfnConfig
from ....models.arfn.network import Arfn
from ....models.arfn.training import Batch, Samples, batches, fit_arfn, fit_cuts, predict
from ....models.training.loop import Schedule
from .data import CLASSES, INPUTS, texas, united_states

BATCHES = 1200


@dataclass(frozen=True)
class Trained:
    network: Arfn
    cuts: list[float]


def thinned(samples: Samples, most: int) -> Samples:
    return samples[np.random.default_rng(0).permutation(len(samples.labels))[:most]]


def train_without(years: Collection[int], config: ArfnConfig | None = None, count: int = BATCHES) -> Trained:
    """Texas has every source and the whole country has more droughts, so batches alternate between them."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    network = Arfn(INPUTS, len(CLASSES), STEPS, config or ArfnConfig())
    kept = [region.samples[~np.isin(region.years, list(years))] for region in (texas(), united_states())]
    draws = [batches(samples, network, random) for samples in kept]

    def next_batch() -> Batch:
        draws.reverse()
        return draws[0]()

    fit_arfn(network, next_batch, Schedule(10, count // 10, 0.01, weight_decay=0.05))
    parts = [thinned(samples, 10_000) for samples in kept]
    chances = torch.cat([predict(network, part) for part in parts]).softmax(1).numpy()
    return Trained(network, fit_cuts(chances, np.concatenate([part.labels for part in parts])))
