"""The simpler methods that the model must beat. Each learns from Hellinger-transformed training plots."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from .measures import from_hellinger, hellinger, richness, shares, unit
from .metrics import Answer, reciprocal_rank, score
from .similarity import ClassicalSimilarity, canonical_axes, expect
from .study import Study, deal, levels

CHANCE = "Chance (mean community)"
_AXES = (2, 4, 8, 16, 32)
_INNER_FOLDS = 4


class Layer:
    """One layer's principal components, fitted on the training plots."""

    def __init__(self, training: np.ndarray, test: np.ndarray) -> None:
        self.mean = training.mean(0)
        scores, self.spread, self.axes = np.linalg.svd(training - self.mean, full_matrices=False)
        self.training, self.test = scores * self.spread, (test - self.mean) @ self.axes.T

    def restore(self, scores: np.ndarray) -> np.ndarray:
        return from_hellinger(scores @ self.axes[: scores.shape[1]] + self.mean)


# Yields an answer for each of its settings.
Method = Callable[[Layer, Layer], Iterator[Answer]]


def _redundancy(seeds: Layer, vegetation: Layer) -> Iterator[Answer]:
    products = seeds.training.T @ vegetation.training
    for penalty in (0.01, 0.1, 1, 10, 100):
        fitted = seeds.test / (seeds.spread**2 + penalty) @ products
        yield Answer(unit(fitted), unit(vegetation.test), vegetation.restore(fitted))


def _canonical_correlation(seeds: Layer, vegetation: Layer) -> Iterator[Answer]:
    for ridge in (0.1, 1, 10):
        left, right, correlations = canonical_axes(seeds.training, vegetation.training, ridge)
        for count in _AXES:
            a, b = ((weights * correlations)[:, :count] for weights in (left, right))
            fitted = seeds.test @ a @ np.linalg.lstsq(seeds.training @ a, vegetation.training, rcond=1e-8)[0]
            yield Answer(unit(seeds.test @ a), unit(vegetation.test @ b), vegetation.restore(fitted))


def _procrustes(seeds: Layer, vegetation: Layer) -> Iterator[Answer]:
    for count in _AXES:
        a, b = seeds.training[:, :count], vegetation.training[:, :count]
        u, overlap, vt = np.linalg.svd(a.T @ b, full_matrices=False)
        fitted = seeds.test[:, :count] @ u @ vt * overlap.sum() / max((a**2).sum(), 1e-12)
        yield Answer(unit(fitted), unit(vegetation.test[:, :count]), vegetation.restore(fitted))


_METHODS: dict[str, Method] = {
    "Redundancy analysis (RDA)": _redundancy,
    "Canonical correlation": _canonical_correlation,
    "Procrustes": _procrustes,
}


def _layers(training: Study, test: Study) -> tuple[Layer, Layer]:
    return (
        Layer(hellinger(training.seeds), hellinger(test.seeds)),
        Layer(hellinger(training.vegetation), hellinger(test.vegetation)),
    )


def _tuned(training: Study, test: Study) -> dict[str, Answer]:
    """Each method with the setting that ranks best in an inner cross-validation."""
    folds = deal(len(training), _INNER_FOLDS)
    inner = [_layers(training.take(folds != fold), training.take(folds == fold)) for fold in np.unique(folds)]
    outer, answers = _layers(training, test), {}
    for name, method in _METHODS.items():
        ranks = [[reciprocal_rank(answer.similarity).sum() for answer in method(*layers)] for layers in inner]
        answers[name] = list(method(*outer))[int(np.argmax(np.sum(ranks, 0)))]
    return answers


def _label_only(training: Study, test: Study, labels: pd.Series) -> Answer:
    """The mean vegetation of the training plots with the same label. It never sees the seed bank."""
    roots = pd.DataFrame(hellinger(training.vegetation))
    mean, known = roots.mean().to_numpy(), labels.to_numpy(object)
    means = (roots - mean).groupby(known[: len(training)]).mean()
    fitted = means.reindex(known[len(training) :]).fillna(0).to_numpy()
    return Answer(unit(fitted), unit(hellinger(test.vegetation) - mean), from_hellinger(fitted + mean))


def _variables_only(training: Study, test: Study) -> Answer:
    """The model's classical part with the seed bank blanked: what the plots' variables say together."""
    training, test = (replace(study, seeds=0 * study.seeds) for study in (training, test))
    similarity = ClassicalSimilarity(training, 1)
    seeds, vegetation = similarity(test)[0]
    return Answer(
        seeds, vegetation, expect(seeds, similarity(training)[0], hellinger(training.vegetation), 0)
    )


def _answers(training: Study, test: Study) -> dict[str, Answer]:
    shared = (training.seeds.any() & training.vegetation.any()).to_numpy()
    raw = (unit(hellinger(table) * shared) for table in (test.seeds, test.vegetation))
    answers = {
        CHANCE: _label_only(training, test, pd.Series(np.nan, range(len(training) + len(test)))),
        "Raw similarity": Answer(next(raw), next(raw), shares(test.seeds.to_numpy())),
        **_tuned(training, test),
    }
    if training.sites is not None and test.sites is not None:
        answers["Site label only"] = _label_only(training, test, pd.concat([training.sites, test.sites]))
    for name in training.disturbances:
        labels = levels(pd.concat([training.variables[name], test.variables[name]], ignore_index=True))
        answers[f'"{name}" only'] = _label_only(training, test, labels)
    if training.variables.shape[1]:
        answers["Disturbance and environment only"] = _variables_only(training, test)
    return answers


def score_all(training: Study, test: Study, models: dict[str, Answer]) -> pd.DataFrame:
    """Metrics per held-out plot and ``method``, for the given answers and every simpler method.

    Both studies must have the same species columns.
    """
    usual = int(np.median(richness(training.vegetation.to_numpy())))
    scores = [
        score(answer, test.vegetation.to_numpy(), usual).assign(method=name, plot=test.plots)
        for name, answer in {**models, **_answers(training, test)}.items()
    ]
    return pd.concat(scores, ignore_index=True)
