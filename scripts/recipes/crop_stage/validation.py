"""Scores on left-out sites and farms, for the network and for the baselines."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ....engine.tasks.crops.parcel_graph import parcel_edges
from ....engine.tasks.crops.stage_dates import STEP_DAYS, stage_starts
from ....engine.tasks.crops.stages import CLASSES, FULL_CANOPY, NO_CYCLE, decide
from ....models.gaarn.series import SeriesNetwork
from ....models.gaarn.series_training import Samples, answers, summaries
from ....models.training.splits import macro_f1
from .. import DATA
from .sources import Source, corn_and_soy, swiss_wheat

# Gives (classes, units) logits for samples, from a model that never saw the fold.
Predictor = Callable[[int, Samples], np.ndarray]


def left_out(source: Source, predict: Predictor, samples: Samples) -> np.ndarray:
    """(classes, labels) logits, each label's from the model of its own fold."""
    logits = np.zeros((NO_CYCLE + 1, len(samples)), np.float32)
    for fold in np.unique(source.folds):
        logits[:, source.rated_in(fold)] = predict(fold, samples[source.rated_in(fold)])
    return logits


def score(source: Source, stages: np.ndarray) -> dict[str, float]:
    """An answer of "no crop cycle" is wrong. Wheat has three classes: BBCH under 30, under 60, and the rest."""
    truth = source.rated[2]
    if source.crop_type == "winter-cereal":
        truth, stages = (np.where(a == NO_CYCLE, a, a.clip(max=FULL_CANOPY)) for a in (truth, stages))
    return {
        "accuracy": round(float(np.mean(truth == stages)), 3),
        "macro F1": round(macro_f1(truth, stages), 3),
    }


def thinned(source: Source, share: float) -> Samples:
    """The samples after each curve lost dates at random. A label with no date left counts all the same."""
    kept = np.random.default_rng(0).random(source.daily.shape) < share
    return replace(source, daily=np.where(kept, source.daily, np.float32("nan"))).samples()


def scores(predict: Predictor) -> dict[str, dict[str, float]]:
    corn, wheat = corn_and_soy(), swiss_wheat()
    cases = {
        "corn and soy": (corn, corn.samples()),
        "corn and soy, half the dates": (corn, thinned(corn, 0.5)),
        "corn and soy, a tenth of the dates": (corn, thinned(corn, 0.1)),
        "corn and soy, crop type given": (corn, corn.samples(told=True)),
        "wheat, crop type given": (wheat, wheat.samples(told=True)),
        "wheat": (wheat, wheat.samples()),
        "wheat, half the dates": (wheat, thinned(wheat, 0.5)),
    }
    return {
        name: score(source, decide(left_out(source, predict, samples)))
        for name, (source, samples) in cases.items()
    }


def on_parcel_graph(networks: Sequence[SeriesNetwork]) -> dict[str, dict[str, float]]:
    """As a table is answered: the left-out series of one day of the year are linked to the most similar."""
    found = {}
    for name, source in (("corn and soy", corn_and_soy()), ("wheat", swiss_wheat())):

        def predict(fold: int, samples: Samples, source: Source = source) -> np.ndarray:
            days, summary = source.rated[1, source.rated_in(fold)], summaries(networks[fold], samples).numpy()
            edges = np.hstack([parcel_edges(None, summary, days == day) for day in np.unique(days)])
            return answers(networks[fold], replace(samples, edges=edges))

        found[f"{name}, on the parcel graph"] = score(
            source, decide(left_out(source, predict, source.samples()))
        )
    return found


def start_errors(predict: Predictor) -> dict[str, dict[str, float]]:
    """How far each stage's start, as given 30 days into senescence, lies from the camera's."""
    source = corn_and_soy()
    logits, (curves, days, stages), errors = left_out(source, predict, source.samples()), source.rated, []
    for curve in np.unique(curves):
        truth = np.array([days[(curves == curve) & (stages >= stage)].min() for stage in (1, 2, 3)])
        steps = np.flatnonzero((curves == curve) & (days <= truth[2] + 30))[::-STEP_DAYS][::-1]
        history = logits.T[steps, :, None]
        starts = stage_starts(history, np.ones((len(steps), 1), bool), days[steps], decide(history[-1]))
        errors.append(np.abs(starts[1:, 0] - truth))
    return {
        name: {
            "median error, days": float(np.nanmedian(own)),
            "dated": round(float(np.isfinite(own).mean()), 2),
        }
        for name, own in zip(CLASSES[1:], np.transpose(errors), strict=False)
    }


def no_cycle_shares(network: SeriesNetwork) -> dict[str, float]:
    """The share of each land use called "no crop cycle" after a year of MODIS NDVI. None was trained on."""
    folder = DATA / "fallow" / "mato_grosso_modis"
    rows = pd.read_parquet(folder / "series.parquet").astype({"date": "datetime64[s]"})
    unit, ids = pd.factorize(rows.field_id)
    values = np.full((366, 1, len(ids)), np.nan, np.float32)
    values[(rows.groupby("field_id").date.transform("max") - rows.date).dt.days, 0, unit] = rows.ndvi
    called = (
        decide(answers(network, Samples(values, np.zeros(len(ids)), np.zeros((3, len(ids)))))) == NO_CYCLE
    )
    uses = pd.read_parquet(folder / "fields.parquet").set_index("field_id").code[ids].astype(str)
    return (
        pd.Series(called).groupby(np.where(uses.str.contains("_"), "Crops", uses)).mean().round(2).to_dict()
    )


def baselines() -> dict[str, dict[str, dict[str, float]]]:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    found: dict[str, dict[str, dict[str, float]]] = {"forest with day of year": {}, "day of year alone": {}}
    for name, source in (("corn and soy", corn_and_soy()), ("wheat", swiss_wheat())):
        curves, days, stages = source.rated
        stages = stages if name != "wheat" else stages.clip(max=FULL_CANOPY)
        forest = RandomForestClassifier(100, min_samples_leaf=3, random_state=0)
        tree = DecisionTreeClassifier(max_leaf_nodes=stages.max() + 1)
        inputs = np.column_stack([_recent(source.samples().values[:, 0]), days]), days[:, None]
        for title, model, features in zip(found, (forest, tree), inputs, strict=True):
            answer = cross_val_predict(model, features, stages, cv=PredefinedSplit(source.folds[curves]))
            found[title][name] = score(source, answer)
    return found


def _recent(values: np.ndarray) -> np.ndarray:
    """The latest value at 12 steps of 5 days, three differences, the highest so far and the ratio to it."""
    filled = pd.DataFrame(values).bfill().ffill().to_numpy()
    steps, peak = filled[:60:5], filled.max(0)
    return np.vstack([steps, steps[0] - steps[[1, 3, 6]], peak, steps[0] / peak]).T
