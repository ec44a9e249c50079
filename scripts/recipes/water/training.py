"""Train one network of the bundled water model."""

from dataclasses import dataclass, field

import numpy as np
import torch

from ....engine.inference.familiarity import Familiarity
from ....models.gaarn.config import GaarnConfig
from ....models.gaarn.mppd import MppdWeights
from ....models.gaarn.water import FAST, WaterNetwork
from ....models.gaarn.water_screen import SCREENED_BANDS, Screen, distil_screen
from ....models.gaarn.water_training import fit_water
from ....models.training.calibration import fit_familiarity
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
    rate = 0.01 if network.gaarn.config.width < 64 else 0.002
    fit_water(network, batches, Schedule(10, (steps or STEPS[kind]) // 10, rate), weights=weights)
    return network


@dataclass(frozen=True)
class Trained:
    """A network, and its screen for each number of bands."""

    network: WaterNetwork
    screens: dict[int, Screen] = field(default_factory=dict)


def train_without(kind: str, regions: tuple[str, ...]) -> Trained:
    """One fold, on one core: the network is too small to gain from more."""
    torch.set_num_threads(1)
    sources = [source for source in SOURCES[kind]() if source.region not in regions]
    network, batches = train(kind, sources), BATCHES[kind](sources, np.random.default_rng(1))
    counts = SCREENED_BANDS if kind == "optical" else ()
    return Trained(network, {bands: distil_screen(network, batches, bands) for bands in counts})


def familiarity(kind: str, without: tuple[str, ...] = ()) -> Familiarity:
    """Of what the network was shown, simulated effects included."""
    batches = BATCHES[kind]([s for s in SOURCES[kind]() if s.region not in without], np.random.default_rng(1))
    pixels = np.concatenate([(values := batches().values).reshape(len(values), -1).T[::7] for _ in range(40)])
    return fit_familiarity(pixels[np.isfinite(pixels).all(1)])
