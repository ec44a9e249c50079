"""What the held-out scores say, in figures and in words."""

from typing import Any

import pandas as pd
from scipy.special import bdtrc

from .baselines import CHANCE

MODEL = "Alignment model"
HELD_OUT, NEW_SITES, NEW_PLOTS = "held-out plots", "whole sites left out", "these new plots"
FEWEST_PAIRS = 20
Summary = list[dict[str, Any]]


def summarise(scores: pd.DataFrame) -> Summary:
    """A record per method, from ``baselines.score_all``: the model, chance, then the simpler methods."""
    groups = scores.groupby("method", sort=False)
    means = groups.mean(numeric_only=True).round(4)
    return means.assign(plots=groups["plot"].nunique()).reset_index().to_dict("records")


def record(summary: Summary, method: str) -> dict[str, Any]:
    return next(row for row in summary if row["method"] == method)


def best_simpler(summary: Summary, metric: str = "top_1") -> dict[str, Any]:
    return max((row for row in summary if row["method"] != MODEL), key=lambda row: row[metric])


def beats_chance(summary: Summary) -> bool:
    """By a one-sided binomial test at 5%, on top-1 or top-5."""
    model, chance = record(summary, MODEL), record(summary, CHANCE)
    hits = {metric: round(model[metric] * model["plots"]) for metric in ("top_1", "top_5")}
    return any(bdtrc(count - 1, model["plots"], chance[metric]) < 0.025 for metric, count in hits.items())


def is_noise(percentiles: pd.Series) -> bool:
    """Whether enough plots were scored to tell, and their own vegetation ranks no higher than any other's."""
    count = percentiles.count()
    # Three standard errors, since plots that train each other's models are not independent.
    return bool(count >= FEWEST_PAIRS and percentiles.mean() <= 50 + 3 * percentiles.sem())


def verdict(summary: Summary, test: str) -> tuple[str, bool]:
    """The comparison in words, and whether a simpler method does as well."""
    model, rival = record(summary, MODEL), best_simpler(summary)
    text = (
        f"On {test}, the model picked a seed bank's own vegetation in {model['top_1']:.0%} of {model['plots']} cases, "
        f"from about {model['gallery']:.0f} plots each (chance: {record(summary, CHANCE)['top_1']:.1%}). "
    )
    lead = model["top_1"] - rival["top_1"]
    spread = sum(row["top_1"] * (1 - row["top_1"]) for row in (model, rival)) / model["plots"]
    doubt = " A lead this small could be chance." * (0 < abs(lead) < 2 * spread**0.5)
    outcome = (
        "The best simpler method is"
        if lead > 0
        else f"A simpler method {'wins' if lead else 'does as well'}:"
    )
    return f"{text}{outcome} {rival['method']}, with {rival['top_1']:.0%}.{doubt}", lead <= 0
