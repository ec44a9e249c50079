"""What each part of ARFN is worth: ``python -m fieldlens.scripts.recipes.risk.ablations``."""

import torch

from ....models.arfn.config import ArfnConfig
from .data import texas
from .training import train_without
from .validation import FOLDS, answers, scores

VARIANTS = {
    "whole": ArfnConfig(),
    "no graphs": ArfnConfig(source_graph=False, zone_graph=False),
    "no temporal module": ArfnConfig(temporal="none"),
    "no AFS": ArfnConfig(adaptive=False, constraint=0),
    "Transformer": ArfnConfig(temporal="transformer"),
    "rain by penalty alone": ArfnConfig(strict_rain=False),
}
_BATCHES = 200

if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, config in VARIANTS.items():
        folds = [train_without(years, config, _BATCHES) for years in FOLDS]
        print(name, scores(*answers(texas(), folds)), flush=True)
