"""Scores of the bundled design on real labels that it never saw, beside the baselines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

from ....engine.tasks.fallow.curves import BANDS
from ....jobs.fallow import CLASSES
from ....models.agstella.network import AgStella
from ....models.agstella.simulation import CROPLAND, FALLOW
from ....models.agstella.training import ALL_MONTHS, Batch, logits_of
from ....models.agstella.views import Observed
from ....models.training.splits import macro_f1
from .sources import ASIA, BRAZIL, CALIFORNIA, CANADA, FOLDS, TULARE, Source, source

# Each set is thinned to the dates and bands of another.
THINNINGS = (
    (CALIFORNIA, TULARE),
    (CALIFORNIA, CANADA),
    (CALIFORNIA, ASIA),
    (TULARE, ASIA),
    (ASIA, TULARE),
    (CANADA, TULARE),
    (CANADA, ASIA),
    (BRAZIL, CANADA),
    (BRAZIL, TULARE),
)
_JUNE, _OCTOBER = 151, 273


def logits(network: AgStella, observed: Observed, months: np.ndarray = ALL_MONTHS) -> torch.Tensor:
    """(units, classes)."""
    curves = observed.curves()
    return logits_of(network, Batch(curves, curves[0]), months)[..., 0, 0].T


def classify(network: AgStella, observed: Observed, months: np.ndarray = ALL_MONTHS) -> np.ndarray:
    return logits(network, observed, months).argmax(1).numpy()


def by_fold(networks: Sequence[AgStella], real: Source, observed: Observed | None = None) -> np.ndarray:
    """Each unit's class, from the network that did not see its fold."""
    answers = np.array([classify(network, observed or real.observed) for network in networks])
    return answers[real.folds, np.arange(len(real.folds))]


def scores(truth: np.ndarray, answers: np.ndarray) -> dict[str, float]:
    found = {CLASSES[code]: f1_score(truth == code, answers == code) for code in np.unique(truth)}
    found |= {"macro": macro_f1(truth, answers), "called fallow": np.mean(answers == FALLOW)}
    return {name: round(float(value), 3) for name, value in found.items()}


def threshold(real: Source) -> np.ndarray:
    """Fallow if NDVI stays under 0.4 from June to September."""
    summer = (real.observed.days >= _JUNE) & (real.observed.days < _OCTOBER)
    return np.where(np.fmax.reduce(real.observed.values[summer, 0]) < 0.4, FALLOW, CROPLAND)


def forest_features(observed: Observed) -> np.ndarray:
    """The same gap-filled curves that the network reads."""
    features = observed.curves()[:, :-1].reshape(-1, observed.values.shape[2]).T
    return features[:, features.any(0)]


def new_forest(leaf: int = 3) -> RandomForestClassifier:
    return RandomForestClassifier(100, min_samples_leaf=leaf, class_weight="balanced", random_state=0)


def forest(real: Source) -> np.ndarray:
    features, answers = forest_features(real.observed), np.zeros_like(real.classes)
    for fold in range(FOLDS):
        held = real.folds == fold
        answers[held] = new_forest().fit(features[~held], real.classes[~held]).predict(features[held])
    return answers


def thinning(networks: Sequence[AgStella]) -> dict[str, float]:
    """The share of classes that change, where each unit keeps only its clear date nearest to each of another set's."""
    changed = {}
    for real, other in ((source(first), source(second)) for first, second in THINNINGS):
        seen = np.isfinite(other.observed.values)
        bands = tuple(band for band, has in zip(BANDS, seen.any((0, 2)), strict=True) if has)
        fewer = real.observed.only(real.observed.nearest(other.observed.days[seen[:, 0].any(1)]), bands)
        share = np.mean(by_fold(networks, real) != by_fold(networks, real, fewer))
        changed[f"{real.name} as {other.name}"] = round(float(share), 3)
    return changed


def left_out(networks: Mapping[str, AgStella]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, network in networks.items():
        real = source(name)
        answers = {"FieldLens": classify(network, real.observed), "threshold": threshold(real)}
        found[name] = {method: scores(real.classes, answer) for method, answer in answers.items()}
        if name in (CALIFORNIA, TULARE):
            found[name]["called fallow"] = {
                cover: {
                    m: round(float(np.mean(a[real.covers == cover] == FALLOW)), 3) for m, a in answers.items()
                }
                for cover in np.unique(real.covers)
            }
    return found


def cross_validated(networks: Sequence[AgStella]) -> dict[str, Any]:
    return {
        real.name: {
            "FieldLens": scores(real.classes, by_fold(networks, real)),
            "forest": scores(real.classes, forest(real)),
        }
        for real in map(source, (TULARE, CANADA, ASIA, BRAZIL))
    }
