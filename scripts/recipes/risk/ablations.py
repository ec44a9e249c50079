"""What each part of ARFN is worth: ``python -m fieldlens.scripts.recipes.risk.ablations``."""

import numpy as np
import torch

from ....models.arfn.config import ArfnConfig
from .data import texas
from .training import train_without
from .validation import FOLDS, Answers, answers, held_out, scores

VARIANTS = {
    "whole": ArfnConfig(),
    "no graphs": ArfnConfig(source_graph=False, zone_graph=False),
    "no temporal module": ArfnConfig(temporal="none"),
    "no AFS": ArfnConfig(adaptive=False, constraint=0),
    "Transformer": ArfnConfig(temporal="transformer"),
    "rain by penalty alone": ArfnConfig(strict_rain=False),
}
_BATCHES, _HIGH = 150, 3


def zoning(found: Answers) -> dict[str, float]:
    """How often each county is in severe drought, as expected from left-out years and as observed."""
    units = np.concatenate([held_out(texas(), years).units for years in FOLDS])
    observed, expected = (
        np.bincount(units, high) / np.bincount(units)
        for high in (found[0] >= _HIGH, found[2][:, _HIGH:].sum(1))
    )
    return {
        "zoning correlation": round(float(np.corrcoef(observed, expected)[0, 1]), 2),
        "spread observed": round(float(observed.std()), 3),
        "spread expected": round(float(expected.std()), 3),
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, config in VARIANTS.items():
        folds = [train_without(years, config, _BATCHES) for years in FOLDS]
        found = answers(texas(), folds)
        print(name, scores(*found) | zoning(found), flush=True)
