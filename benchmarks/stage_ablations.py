"""What each part of the stage network is worth: ``python -m fieldlens.benchmarks.stage_ablations [VARIANT...]``.

Every variant gets the same batches and folds, and the same short schedule.
"""

import copy
import sys
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..models.gaarn.crop_simulation import stage_samples
from ..models.gaarn.mppd import MppdWeights
from ..models.gaarn.series import STAGE, SeriesConfig
from ..models.gaarn.series_training import Samples, answers
from ..models.training.loop import Schedule, fit
from ..scripts.recipes.crop_stage import validation
from ..scripts.recipes.crop_stage.sources import FOLDS
from ..scripts.recipes.crop_stage.training import mixed_batch, pretrain, simulated, tune

FIRST_STEPS, LATER_STEPS = 500, 150
Scores = dict[str, dict[str, float]]
COLUMNS = ("corn and soy", "corn and soy, on the parcel graph", "wheat", "wheat, crop type given")


class TempCnn(nn.Module):
    """Three convolutions over a regular series and a dense layer, after Pelletier, Webb and Petitjean (2019)."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        blocks = [
            nn.Sequential(nn.Conv1d(size, width, 5, padding=2), nn.BatchNorm1d(width), nn.ReLU())
            for size in (5, width, width)
        ]
        self.layers = nn.Sequential(
            *blocks, nn.Flatten(), nn.Dropout(0.2), nn.Linear(61 * width, 64), nn.ReLU(), nn.Linear(64, 5)
        )

    def forward(self, samples: Samples) -> Tensor:
        """It reads means of 6 days with the gaps interpolated, where the gaps were, and the same hints."""
        values = samples.values[:, 0].T.reshape(len(samples), 61, 6)
        counts, steps = np.isfinite(values).sum(2), np.arange(61)
        means = np.nansum(values, 2) / counts.clip(1)
        filled = [
            np.interp(steps, steps[n > 0], m[n > 0]) if n.any() else m
            for m, n in zip(means, counts, strict=True)
        ]
        hints = np.repeat(samples.auxiliary[..., None], 61, 2)
        return self.layers(torch.as_tensor(np.stack([filled, counts > 0, *hints], 1)).float())


def temp_cnn() -> Scores:
    def trained(network: TempCnn, next_batch: Callable[[], Samples], steps: int, rate: float) -> TempCnn:
        def next_loss() -> Tensor:
            batch = next_batch()
            return nn.functional.cross_entropy(network(batch), torch.as_tensor(batch.targets))

        fit(network, next_loss, Schedule(1, steps, rate))
        return network

    torch.manual_seed(0)
    random = np.random.default_rng(0)
    start = trained(TempCnn(), lambda: stage_samples(simulated(), 200, random), FIRST_STEPS, 0.004)
    folds = [
        trained(copy.deepcopy(start), partial(mixed_batch, f, random), LATER_STEPS, 0.002)
        for f in range(FOLDS)
    ]
    return validation.scores(lambda fold, samples: folds[fold](samples).detach().numpy().T)


def gaarn(config: SeriesConfig = STAGE, weights: MppdWeights | None = None) -> Scores:
    start = pretrain(config, weights, FIRST_STEPS)
    folds = [tune(start, fold, weights, LATER_STEPS) for fold in range(FOLDS)]
    scores = validation.scores(lambda fold, samples: answers(folds[fold], samples))
    return scores | validation.on_parcel_graph(folds)


def _without(**switches: Any) -> SeriesConfig:
    return replace(STAGE, gaarn=replace(STAGE.gaarn, **switches))


VARIANTS: dict[str, Callable[[], Scores]] = {
    "fast": gaarn,
    "no-graph": partial(gaarn, _without(layers=0)),
    "no-gates": partial(gaarn, _without(gates=False)),
    "no-mppd": partial(gaarn, STAGE, MppdWeights(*[0] * len(fields(MppdWeights)))),
    "tempcnn": temp_cnn,
    "paper": partial(gaarn, STAGE.with_preset("paper")),
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    print(f"| Accuracy / macro F1 | {' | '.join(COLUMNS)} |\n|---|{'---|' * len(COLUMNS)}")
    for name in sys.argv[1:] or VARIANTS:
        found = VARIANTS[name]()
        cells = [" / ".join(f"{value:.3f}" for value in found.get(column, {}).values()) for column in COLUMNS]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
