"""Training the bundled design on simulated seasons and any part of the real ones."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch

from ....engine.tasks.fallow.curves import ndvi_of
from ....models.agstella.config import StellaConfig
from ....models.agstella.network import AgStella
from ....models.agstella.simulation import FALLOW, simulate, simulated_land_use
from ....models.agstella.training import ALL_MONTHS, Batch, fit_stella
from ....models.agstella.views import jittered, thinned
from ....models.training.loop import Schedule
from .sources import ASIA, BRAZIL, CALIFORNIA, CANADA, TULARE, Source, source

SIMULATED = "simulated"
SHARES = {SIMULATED: 0.35, TULARE: 0.17, CALIFORNIA: 0.1, CANADA: 0.11, ASIA: 0.12, BRAZIL: 0.15}
STEPS, _BATCH, _POOL, _CHUNK = 2200, 256, 180_000, 96
# Classes are drawn in proportion to this power of their size.
_BALANCE = 0.7
_BARE = 0.24
DESIGN = StellaConfig()


@dataclass(frozen=True)
class Pool:
    """Pairs of views, made once for every training run.

    Attributes:
        views: (pairs, 2, MONTHS, CHANNELS), so that a pair is read in one piece.
    """

    views: np.ndarray
    classes: np.ndarray
    sets: np.ndarray
    folds: np.ndarray


def _for_training(name: str) -> Source:
    """California's labels are a classifier's, so a point that is bare all summer is taught as fallow.

    It is still scored as the crop that its label says.
    """
    real = source(name)
    is_bare = ndvi_of(real.observed.curves())[3:9, :, 0, 0].max(0) < _BARE
    return replace(real, classes=np.where(is_bare, FALLOW, real.classes)) if name == CALIFORNIA else real


@cache
def pool() -> Pool:
    random = np.random.default_rng(0)
    parts = []
    for number, (name, share) in enumerate(SHARES.items()):
        real = None if name == SIMULATED else _for_training(name)
        weights = np.bincount(real.classes)[real.classes] ** (_BALANCE - 1) if real else np.ones(1)
        for _ in range(int(share * _POOL / _CHUNK)):
            if not real:
                (observed, classes), folds = simulate(_CHUNK, random), np.full(_CHUNK, -1)
            else:
                units = random.choice(len(weights), _CHUNK, p=weights / weights.sum())
                observed, classes, folds = real.observed[units], real.classes[units], real.folds[units]
            if name == CALIFORNIA and random.random() < 0.9:
                # With next to one class, its bands would teach that real western soil means cropland.
                observed = observed.only(np.ones(len(observed.days), bool), ("ndvi",))
            observed = jittered(observed, random, random.random() ** 2)
            views = np.stack([observed.curves(), thinned(observed, random).curves()])[..., 0, 0]
            parts.append((views.transpose(3, 0, 1, 2), classes, np.full(_CHUNK, number), folds))
    views, *others = map(np.concatenate, zip(*parts, strict=True))
    return Pool(np.ascontiguousarray(views), *others)


def train(
    without: Collection[str] = (),
    fold: int | None = None,
    config: StellaConfig = DESIGN,
    steps: int = STEPS,
    months: np.ndarray = ALL_MONTHS,
) -> AgStella:
    """Leave out whole sets, or one fold of every set."""
    torch.manual_seed(0)
    random, pairs = np.random.default_rng(0), pool()
    left_out = [number for number, name in enumerate(SHARES) if name in without]
    usable = np.flatnonzero(~np.isin(pairs.sets, left_out) & (pairs.folds != fold))
    one_hot = np.eye(config.classes, dtype=np.float32)

    def next_batch() -> Batch:
        chosen = usable[random.integers(len(usable), size=_BATCH)]
        whole, fewer = pairs.views[chosen].transpose(1, 2, 3, 0)[..., None, None]
        classes = pairs.classes[chosen]
        batch = Batch(whole, one_hot[:, classes, None, None], fewer)
        if random.random() > 0.15:
            return batch
        return replace(batch, land_use=simulated_land_use(classes, random)[..., None, None])

    network = AgStella(config)
    fit_stella(network, next_batch, Schedule(1, steps, 0.008, 0.02), months)
    return network
