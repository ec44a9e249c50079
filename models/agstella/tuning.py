"""Training on a user's labelled series, of which there may be only a few dozen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ...engine.tasks.fallow.curves import BANDS, CHANNELS, MONTHS, liveliest_months
from ...engine.tasks.fallow.layers import one_hot
from .network import AgStella
from .simulation import simulate
from .training import ALL_MONTHS, Batch, logits_of
from .views import Observed, jittered, thinned

_BATCH, _REPLAYED, _REPLAY_POOL, _REPLAY_WEIGHT = 96, 48, 20, 0.3
_DROPPED_LAYERS = 0.3


def class_weights(classes: np.ndarray) -> np.ndarray:
    """Chances of drawing each sample that lift rare classes half-way, since all the way would inflate their area."""
    weights = np.bincount(classes)[classes] ** -0.5
    return weights / weights.sum()


def with_dropped_layers(batch: Batch, random: np.random.Generator) -> Batch:
    """The model must also work without its optional layers."""
    land_use, embedding = (
        None if random.random() < _DROPPED_LAYERS else layer for layer in (batch.land_use, batch.embedding)
    )
    return replace(batch, land_use=land_use, embedding=embedding)


@dataclass
class UnitSamples:
    """Labelled pixels or rows, each on its own.

    Attributes:
        layers: Any of ``land_use``, ``embedding`` and ``correlation``, with the samples last.
    """

    observed: Observed
    classes: np.ndarray
    groups: np.ndarray
    layers: dict[str, np.ndarray] = field(default_factory=dict)

    def window(self, first_month: int) -> np.ndarray:
        return liveliest_months(self.observed.curves()[..., 0, 0], first_month)

    def curves_sample(self) -> np.ndarray:
        """(MONTHS, CHANNELS, samples)."""
        return self.observed.curves().reshape(MONTHS, CHANNELS, -1)

    def logits(self, network: AgStella, chosen: np.ndarray, months: np.ndarray) -> np.ndarray:
        """(samples, classes)."""
        batch = self._batch(self.observed[chosen], chosen, self.classes.max() + 1)
        return logits_of(network, batch, months)[..., 0, 0].T.numpy()

    def batches(
        self, usable: np.ndarray, class_count: int, base: AgStella | None, random: np.random.Generator
    ) -> Callable[[], Batch]:
        weights = class_weights(self.classes[usable])
        replay = _replay(base, self.observed, self.classes, class_count, random) if base else None

        def next_batch() -> Batch:
            chosen = random.choice(usable, _BATCH, p=weights)
            observed = jittered(self.observed[chosen], random, 0.5)
            batch = with_dropped_layers(self._batch(observed, chosen, class_count), random)
            batch = replace(
                batch, thinned=thinned(observed, random).curves() if random.random() < 0.3 else batch.curves
            )
            return (
                Batch.joined([batch, replay[random.integers(len(replay), size=_REPLAYED)]])
                if replay
                else batch
            )

        return next_batch

    def _batch(self, observed: Observed, chosen: np.ndarray, class_count: int) -> Batch:
        layers = {name: layer[..., chosen, None, None] for name, layer in self.layers.items()}
        if "land_use" in layers:
            layers["land_use"] = one_hot(layers["land_use"])
        targets = np.eye(class_count, dtype=np.float32)[:, self.classes[chosen], None, None]
        return Batch(observed.curves(), targets, **layers)


def _replay(
    base: AgStella, own: Observed, classes: np.ndarray, class_count: int, random: np.random.Generator
) -> Batch | None:
    """Simulated seasons in the user's bands, labelled by the base, so that classes with no labels are not forgotten."""
    if base.config.window or base.config.classes > class_count:
        return None
    bands = tuple(band for band, has in zip(BANDS, np.isfinite(own.values).any((0, 2)), strict=True) if has)
    seasons = (simulate(100, random)[0] for _ in range(_REPLAY_POOL))
    curves = np.concatenate(
        [season.only(np.ones(len(season.days), bool), bands).curves() for season in seasons], 2
    )
    chances = logits_of(base, Batch(curves, curves[0]), ALL_MONTHS).softmax(0).numpy()
    # The user's labels decide the classes that they have.
    weights = np.where(np.isin(chances.argmax(0), classes), _REPLAY_WEIGHT, 1).astype(np.float32)
    targets = np.pad(chances * weights, ((0, class_count - len(chances)), (0, 0), (0, 0), (0, 0)))
    return Batch(curves, targets, curves)
