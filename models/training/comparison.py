"""The new model beside its base, on the same held-out labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine.run import Run
from .splits import macro_f1

_DRAWS = 300


def compare(
    run: Run,
    truth: np.ndarray,
    groups: np.ndarray,
    new: np.ndarray | None,
    base: np.ndarray | None,
    metric: Callable[[np.ndarray, np.ndarray], float] = macro_f1,
    name: str = "macro F1",
    grouping: str = "places",
) -> dict[str, Any]:
    """The results of a training job, with 95% intervals from resampling whole groups. Higher scores are better."""
    answers = {key: answer for key, answer in (("SCORE", new), ("BASE_SCORE", base)) if answer is not None}
    members = np.split(
        np.argsort(groups, kind="stable"), np.cumsum(np.unique(groups, return_counts=True)[1])[:-1]
    )
    picks = np.random.default_rng(0).integers(len(members), size=(_DRAWS, len(members)))
    draws = (np.concatenate([members[index] for index in pick]) for pick in picks)
    scores = np.array([[metric(truth[draw], answer[draw]) for answer in answers.values()] for draw in draws])
    results: dict[str, Any] = {"METRIC": name}
    for (key, answer), title, drawn in zip(answers.items(), ("New", "Base"), scores.T, strict=False):
        low, high = np.nanquantile(drawn, (0.025, 0.975)).round(4).tolist()
        if low == high == 1:
            # Resampling a perfect score shows no doubt, so this is the binomial bound.
            low = round(0.025 ** (1 / len(members)), 4)
        results |= {key: round(float(metric(truth, answer)), 4), f"{key}_LOW": low, f"{key}_HIGH": high}
        run.log(
            f"{title} model: {name} {results[key]:.3f} ({low:.3f} to {high:.3f}) on {len(members)} held-out {grouping}."
        )
    if base is None:
        results["VERDICT"] = "There is no base model to compare with."
    elif results["SCORE"] <= results["BASE_SCORE"]:
        results["VERDICT"] = "The new model is not better than the base model on the held-out labels."
        run.warn(results["VERDICT"])
        return results
    elif np.nanquantile(scores[:, 0] - scores[:, 1], 0.025) > 0:
        results["VERDICT"] = "The new model is better than the base model."
    else:
        results["VERDICT"] = "The new model scores higher, but that could be chance. More labels would tell."
    run.log(results["VERDICT"])
    return results
