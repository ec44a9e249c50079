"""Train the bundled forecast model on the earlier years, and score that same model on the later ones."""

import json
from typing import Any

import numpy as np
import torch

from ....engine.inference.model_file import Card, write_model
from ....jobs.home import RESOURCES
from ....models.gaarn.crop_simulation import simulate
from ....models.gaarn.series import FORECAST, SeriesNetwork
from ....models.gaarn.series_export import describe, export_series
from ....models.gaarn.series_training import Samples, fit_series, joined, with_neighbours
from ....models.training.loop import Schedule
from . import validation
from .sources import CREDITS, LATER_YEARS, cube, real_patch, simulated_batch

METHOD = (
    "The next observation of each pixel. Mato Grosso: from September 2010, after the training years. "
    "Missouri: another place and sensor. The design was chosen with these scores in view."
)
STEPS = 5000


def train(steps: int = STEPS, seed: int = 0) -> tuple[SeriesNetwork, Samples]:
    """The network, and samples like those that it learned from."""
    torch.manual_seed(seed)
    network, random = SeriesNetwork(FORECAST), np.random.default_rng(seed)
    pool, source = simulate(2000, random), cube("mato_grosso_modis")
    last = np.flatnonzero(source.days < LATER_YEARS)[-1]

    def next_batch() -> Samples:
        patches = [real_patch(source, last, 3, random) for _ in range(12)]
        return joined([with_neighbours(simulated_batch(pool, 80, random), random), *patches])

    fit_series(network, next_batch, Schedule(1, steps, 0.008, weight_decay=0.05))
    return network, joined([next_batch() for _ in range(20)])


def validate(network: SeriesNetwork) -> dict[str, Any]:
    brazil, missouri = cube("mato_grosso_modis"), cube("missouri_hls_2023")
    earlier, later = (
        np.flatnonzero(brazil.days < LATER_YEARS)[12:],
        np.flatnonzero(brazil.days >= LATER_YEARS),
    )
    boosting = validation.rmse(validation.targets(brazil, later), validation.boosted(brazil, earlier, later))
    cases = {"Mato Grosso": (brazil, later), "Missouri": (missouri, np.arange(8, len(missouri.days)))}
    scores = {
        name: validation.scores(validation.forecasts(network, *case), *case) for name, case in cases.items()
    }
    scores["Mato Grosso"]["RMSE of gradient boosting"] = boosting
    return {"method": METHOD, **scores}


def main() -> None:
    torch.set_num_threads(1)
    network, samples = train()
    scores = validate(network)
    entry, members = export_series(network, ["ndvi"], [], describe(samples))
    card = Card("ndvi-forecast", "ndvi-forecast", "fast", {"series": entry}, CREDITS, scores)
    write_model(RESOURCES / "models" / "ndvi-forecast.fieldlens", card, members)
    print(json.dumps(scores, indent=1))


if __name__ == "__main__":
    main()
