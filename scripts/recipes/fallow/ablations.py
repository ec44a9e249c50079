"""What each component is worth: on the real sets where they can show it, and otherwise on simulated data."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ....engine.tasks.fallow.curves import liveliest_months
from ....models.agstella.network import EMBEDDING_SIZE, AgStella
from ....models.agstella.simulation import FALLOW, simulate, simulated_land_use
from ....models.agstella.training import ALL_MONTHS, Batch, fit_stella, logits_of
from ....models.training.loop import Schedule
from ....models.training.splits import macro_f1
from .sources import ASIA, BRAZIL, CANADA, TULARE, source
from .training import DESIGN, pool, train
from .validation import classify

_STEPS, _LABELS = 600, 60
_CHANGES: dict[str, dict[str, Any]] = {
    "whole design": {},
    "no transition features": {"transitions": False},
    "no skips": {"skips": False},
    "no ordered curve": {"whole_curve": False},
    "four-month window": {"window": True},
    "no Dice loss": {"dice_weight": 0},
    "no transition loss": {"transition_weight": 0},
    "no consistency loss": {"consistency_weight": 0},
}


def on_real_sets() -> dict[str, Any]:
    """Macro F1 on the first fold of each set, after a short training run on the other folds."""
    window, found = liveliest_months(pool().views[::50, 0].transpose(1, 2, 0), 0), {}
    for name, change in _CHANGES.items():
        months = window if "window" in change else ALL_MONTHS
        network = train(fold=0, config=replace(DESIGN, **change), steps=_STEPS, months=months)
        scores = {
            real.name: macro_f1(real.classes[held], classify(network, real.observed[held], months))
            for real in map(source, (TULARE, CANADA, ASIA, BRAZIL))
            for held in [np.flatnonzero(real.folds == 0)]
        }
        found[name] = {
            key: round(float(value), 3)
            for key, value in {**scores, "mean": sum(scores.values()) / len(scores)}.items()
        }
    return found


def _simulated(seasons: int, directions: np.ndarray, random: np.random.Generator) -> Batch:
    """Seasons with a land-use map, an embedding and a rain correlation that each say something of the class."""
    parts = [simulate(50, random) for _ in range(seasons)]
    classes = np.concatenate([part[1] for part in parts])
    embedding = 0.25 * directions[:, classes] + random.normal(size=(EMBEDDING_SIZE, len(classes)))
    correlation = np.tanh(random.normal(np.where(classes == FALLOW, 0.8, -0.3), 0.5))
    layers = (np.eye(4)[:, classes], simulated_land_use(classes, random), embedding, correlation)
    targets, land_use, embedding, correlation = (
        layer[..., None, None].astype(np.float32) for layer in layers
    )
    return Batch(
        np.concatenate([part[0].curves() for part in parts], 2),
        targets,
        None,
        land_use,
        embedding,
        correlation,
    )


def on_simulated_data() -> dict[str, Any]:
    """Mean macro F1 of three runs on few simulated labels, with each optional input by itself."""
    found: dict[str, list[float]] = {}
    for seed in range(3):
        random = np.random.default_rng(seed)
        directions = random.normal(size=(EMBEDDING_SIZE, 4))
        given, tested = (_simulated(seasons, directions, random) for seasons in (10, 40))
        given = replace(
            given, targets=given.targets * (random.random((len(given), 1, 1)) < _LABELS / len(given))
        )
        for name in ("imagery alone", "land_use", "embedding", "correlation"):
            torch.manual_seed(seed)
            dropped: dict[str, Any] = {
                layer: None for layer in ("land_use", "embedding", "correlation") if layer != name
            }
            network, batch = AgStella(replace(DESIGN, embedding=True)), replace(given, **dropped)
            fit_stella(network, lambda batch=batch: batch, Schedule(1, 120, 0.008))  # type: ignore[misc]
            answers = logits_of(network, replace(tested, **dropped)).argmax(0).numpy().ravel()
            found.setdefault(name, []).append(macro_f1(tested.targets.argmax(0).ravel(), answers))
    return {name: round(float(np.mean(scores)), 3) for name, scores in found.items()}
