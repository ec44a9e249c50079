"""Scores on years that the scored network never saw, beside LightGBM on the same folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.metrics import cohen_kappa_score

from ....engine.tasks.risk.features import STEPS, value_channels
from ....engine.tasks.risk.network import classify, score_of
from ....models.arfn.training import Samples, fit_cuts, predict
from ....models.training.calibration import calibration_error
from ....models.training.splits import macro_f1
from .data import INPUTS, Region
from .training import Trained, thinned

FOLDS = [range(2000, 2005), *(range(year, year + 3) for year in range(2005, 2017, 3))]
_MOST_SCORED, _BASELINE_ROWS = 20_000, 12_000
# The truth, the class given and the probabilities.
Answers = tuple[np.ndarray, np.ndarray, np.ndarray]


def held_out(region: Region, years: range) -> Samples:
    return thinned(region.samples[np.isin(region.years, years)], _MOST_SCORED)


def answers(
    region: Region, folds: Sequence[Trained], without: Sequence[str] = (), as_zones: bool = True
) -> Answers:
    """``without`` names sources or inputs to remove."""
    kept = np.repeat([not {item.source, item.name} & set(without) for item in INPUTS], INPUTS[0].width)
    values = region.samples.features * kept if without else region.samples.features
    parts = []
    for years, trained in zip(FOLDS, folds, strict=True):
        own = held_out(region, years)
        logits = predict(trained.network, Samples(values, own.units, own.ends, own.labels), as_zones)
        chances = torch.softmax(logits, 1).numpy()
        parts.append((own.labels, classify(chances, trained.cuts), chances))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))  # type: ignore[return-value]


def scores(truth: np.ndarray, given: np.ndarray, chances: np.ndarray) -> dict[str, float]:
    top = chances.shape[1] - 1
    found = {
        "accuracy": np.mean(truth == given),
        "macro F1": macro_f1(truth, given),
        "quadratic kappa": cohen_kappa_score(truth, given, weights="quadratic"),
        "mean absolute error": np.abs(score_of(chances) - truth / top).mean(),
        "top class miss rate": np.mean(given[truth == top] < top),
        "calibration error": calibration_error(chances[np.arange(len(given)), given], truth == given),
    }
    return {name: round(float(value), 3) for name, value in found.items()}


def lightgbm(region: Region) -> dict[str, dict[str, float]]:
    """LightGBM on the network's own features: with its likeliest class, and with cuts like the network's."""
    from lightgbm import LGBMClassifier

    spans = value_channels(INPUTS)

    def table(samples: Samples) -> np.ndarray:
        windows = samples.windows(STEPS)
        return np.hstack([windows[:, -1], *(windows[:, :-1, span.start] for span in spans)])

    parts = []
    for years in FOLDS:
        taught, tested = (
            thinned(region.samples[~np.isin(region.years, years)], _BASELINE_ROWS),
            held_out(region, years),
        )
        model: Any = LGBMClassifier(
            n_estimators=60, num_leaves=15, max_bin=63, reg_lambda=5, n_jobs=1, verbose=-1
        )
        model.fit(table(taught), taught.labels)
        chances, cuts = (
            model.predict_proba(table(tested)),
            fit_cuts(model.predict_proba(table(taught)), taught.labels),
        )
        parts.append((tested.labels, classify(chances, cuts), chances))
    truth, given, chances = map(np.concatenate, zip(*parts, strict=True))
    return {
        "LightGBM": scores(truth, chances.argmax(1), chances),
        "LightGBM, cuts": scores(truth, given, chances),
    }
