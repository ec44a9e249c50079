"""Score the design on blocks and sets left out, then train on everything and write the bundled model."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from ....engine.inference.model_file import Card, write_model
from ....engine.tasks.fallow.curves import summary
from ....engine.tasks.fallow.season import Sight
from ....jobs.fallow import CLASSES
from ....jobs.home import RESOURCES
from ....models.agstella.network import AgStella
from ....models.agstella.training import export_stella
from ....models.training.calibration import calibration_error, fit_familiarity, fit_temperature
from . import validation
from .sources import CALIFORNIA, CREDITS, FOLDS, source, sources
from .training import pool, train

METHOD = (
    "F1 on real labels: cross-validated by block, and with each set left out of training. "
    "The design and the simulator were chosen on these same splits."
)
_PER_SET = 1400


def _calibrate(networks: dict[str, AgStella]) -> tuple[float, list[float], dict[str, Any]]:
    """The temperature and each class's trust, from sets that were left out, with as many units of each."""
    random = np.random.default_rng(0)
    picks = {name: random.choice(len(source(name).classes), _PER_SET, replace=False) for name in networks}
    logits = torch.cat(
        [validation.logits(networks[name], source(name).observed[p]) for name, p in picks.items()]
    )
    truth = np.concatenate([source(name).classes[chosen] for name, chosen in picks.items()])
    temperature = fit_temperature(logits, torch.as_tensor(truth))
    confidence, classes = (part.numpy() for part in (logits / temperature).softmax(1).max(1))
    right = classes == truth
    # California's labels are a classifier's, and cannot show that a bare point is not fallow.
    judged = (np.repeat(list(picks), _PER_SET) != CALIFORNIA) | (classes != CLASSES.index("fallow"))
    members = [judged & (classes == code) for code in range(len(CLASSES))]
    trust = [round(float(min(1, right[own].mean() / confidence[own].mean())), 2) for own in members]
    confidence = confidence * np.take(trust, classes)
    report = {
        name: {
            "confidence": round(float(confidence[own].mean()), 3),
            "right": round(float(right[own].mean()), 3),
        }
        for name, own in zip(CLASSES, members, strict=True)
    }
    return (
        temperature,
        trust,
        {**report, "error": round(calibration_error(confidence[judged], right[judged]), 3)},
    )


def _training_features() -> np.ndarray:
    features = summary(pool().views[::12, 0].transpose(1, 2, 0))
    return np.where(np.isnan(features), np.nanmean(features, 0), features)


def main() -> None:
    torch.set_num_threads(1)
    by_fold = [train(fold=fold) for fold in range(FOLDS)]
    without = {real.name: train([real.name]) for real in sources()}
    temperature, trust, calibration = _calibrate(without)
    scores = {
        "method": METHOD,
        "cross-validated": validation.cross_validated(by_fold),
        "left out": validation.left_out(without),
        "changed by thinning": validation.thinning(by_fold),
        "calibration": calibration,
    }
    network = train()
    network.temperature.fill_(temperature)
    statistics = {
        "familiarity": asdict(fit_familiarity(_training_features())),
        "sight": asdict(Sight()),
        "trust": trust,
    }
    networks, members = export_stella(network, CLASSES, statistics)
    write_model(
        RESOURCES / "models" / "fallow.fieldlens",
        Card("fallow", "fallow", "fast", networks, CREDITS, scores),
        members,
    )
    print(json.dumps(scores, indent=1))


if __name__ == "__main__":
    main()
