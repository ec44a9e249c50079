"""Train one network of the bundled water model."""

import numpy as np
import torch

from ....models.gaarn.config import GaarnConfig
from ....models.gaarn.mppd import MppdWeights
from ....models.gaarn.water import FAST, WaterNetwork
from ....models.gaarn.water_training import fit_water
from ....models.training.loop import Schedule
from .batches import OpticalBatches, RadarBatches
from .sources import SOURCES, Source

BATCHES: dict[str, type[OpticalBatches | RadarBatches]] = {"optical": OpticalBatches, "radar": RadarBatches}
STEPS = {"optical": 8000, "radar": 1200}


def train(
    kind: str,
    sources: list[Source],
    config: GaarnConfig | None = None,
    weights: MppdWeights | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> WaterNetwork:
    torch.manual_seed(seed)
    network = WaterNetwork(kind, config or FAST[kind])
    batches = BATCHES[kind](sources, np.random.default_rng(seed))
    fit_water(network, batches, Schedule(10, (steps or STEPS[kind]) // 10, 0.01), weights=weights)
    return network


def train_without(kind: str, regions: tuple[str, ...]) -> WaterNetwork:
    """One fold, on one core: the network is too small to gain from more."""
    torch.set_num_threads(1)
    return train(kind, [source for source in SOURCES[kind]() if source.region not in regions])
