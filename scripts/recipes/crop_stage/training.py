"""Train the stage network: on simulated curves first, then on those together with the real labels."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from ....engine.tasks.crops.stages import stage_hints
from ....models.gaarn.crop_simulation import (
    Curves,
    evi_to_ndvi,
    ndvi_to_evi,
    observe,
    simulate,
    stage_samples,
)
from ....models.gaarn.mppd import MppdWeights
from ....models.gaarn.series import STAGE, SeriesConfig, SeriesNetwork
from ....models.gaarn.series_training import Samples, fit_series, joined, with_neighbours
from ....models.training.loop import Schedule
from .sources import Source, corn_and_soy, swiss_wheat

FIRST_STEPS, LATER_STEPS = 4500, 1800


@cache
def simulated() -> Curves:
    return simulate(4000, np.random.default_rng(0))


def _real_batch(source: Source, fold: int | None, count: int, random: np.random.Generator) -> Samples:
    """Labels outside a fold, with their curves stretched, scaled, thinned and sometimes as the other index."""
    curves, days = np.nonzero((source.stages >= 0) & (source.folds != fold)[:, None])
    chosen = random.integers(len(curves), size=count)
    curves, days = curves[chosen], days[chosen]
    earlier = days - (np.arange(366)[:, None] * random.uniform(0.88, 1.12, count)).round().astype(int)
    clean = np.where(earlier >= 0, source.daily[curves, earlier.clip(0)], np.float32("nan"))
    swapped = random.random(count) < 0.08
    clean[:, swapped] = (evi_to_ndvi if source.index == "evi" else ndvi_to_evi)(clean[:, swapped])
    clean = (clean * random.normal(1, 0.05, count) + random.normal(0, 0.015, count)).astype(np.float32)
    if source.index == "evi":  # These are daily and smooth, so they need a satellite's dates and noise.
        clean = np.where(
            random.random(count) < 0.45,
            clean,
            observe(clean, random, 0.6, longest_wait=20, oldest=random.integers(100, 900, count)),
        )
    else:
        clean[random.random(clean.shape) < random.uniform(-0.3, 0.5, count)] = np.nan
    hints = stage_hints(source.index, source.crop_type)[:, None] * (random.random(count) < 0.3)
    hints[0] = swapped != (source.index == "evi")
    return Samples(clean[:, None], source.stages[curves, days], hints)


def mixed_batch(fold: int | None, random: np.random.Generator) -> Samples:
    parts = [_real_batch(corn_and_soy(), fold, 80, random), _real_batch(swiss_wheat(), fold, 32, random)]
    batch = joined([*parts, stage_samples(simulated(), 96, random)])
    return batch[random.permutation(len(batch))]


def pretrain(
    config: SeriesConfig = STAGE, weights: MppdWeights | None = None, steps: int = FIRST_STEPS
) -> SeriesNetwork:
    torch.manual_seed(0)
    network, random = SeriesNetwork(config), np.random.default_rng(0)

    def next_batch() -> Samples:
        return with_neighbours(stage_samples(simulated(), 200, random), random)

    fit_series(network, next_batch, _schedule(config, steps), weights=weights)
    return network


def tune(
    start: SeriesNetwork, fold: int | None, weights: MppdWeights | None = None, steps: int = LATER_STEPS
) -> SeriesNetwork:
    """A copy of ``start`` that has learned from every real label outside ``fold``."""
    torch.manual_seed(1)
    network, random = copy.deepcopy(start), np.random.default_rng(1)
    schedule = _schedule(start.config, steps)
    schedule = replace(schedule, learning_rate=schedule.learning_rate / 2)
    fit_series(network, lambda: with_neighbours(mixed_batch(fold, random), random), schedule, weights=weights)
    return network


def _schedule(config: SeriesConfig, steps: int) -> Schedule:
    return Schedule(1, steps, 0.012 if config.preset == "fast" else 0.002, weight_decay=0.01)
