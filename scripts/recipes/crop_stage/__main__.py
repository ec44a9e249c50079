"""Score the design on left-out sites and farms, then train on everything and write the bundled model."""

import json
from typing import Any

import numpy as np
import torch

from ....engine.inference.model_file import Card, write_model
from ....engine.tasks.crops.run import probability_of
from ....engine.tasks.crops.stages import CLASSES, decide
from ....jobs.home import RESOURCES
from ....models.gaarn.series import SeriesNetwork
from ....models.gaarn.series_export import describe, export_series
from ....models.gaarn.series_training import Samples, answers, joined
from ....models.training.calibration import calibration_error, fit_temperature
from . import validation
from .sources import CREDITS, FOLDS, corn_and_soy, swiss_wheat
from .training import mixed_batch, pretrain, tune

METHOD = "Clusters of sites, and farms, left out of training. The design was chosen on these same folds."


def validate(networks: list[SeriesNetwork]) -> tuple[dict[str, Any], float]:
    """The scores, and the temperature that calibrates the left-out answers."""

    def predict(fold: int, samples: Samples) -> np.ndarray:
        return answers(networks[fold], samples)

    # Users' series are gappy, so confidence is calibrated on a tenth of the daily values.
    cases = [
        (corn_and_soy(), validation.thinned(corn_and_soy(), 0.1)),
        (swiss_wheat(), swiss_wheat().samples()),
    ]
    logits = np.hstack([validation.left_out(source, predict, samples) for source, samples in cases])
    truth = np.concatenate([samples.targets for _, samples in cases])
    temperature, stages = fit_temperature(torch.as_tensor(logits.T), torch.as_tensor(truth)), decide(logits)
    error = calibration_error(probability_of(logits / temperature, stages), stages == truth)
    return {
        "method": METHOD,
        "FieldLens": validation.scores(predict) | validation.on_parcel_graph(networks),
        **validation.baselines(),
        "start dates": validation.start_errors(predict),
        "calibration error": round(error, 3),
    }, temperature


def main() -> None:
    torch.set_num_threads(1)
    start, random = pretrain(), np.random.default_rng(2)
    network = tune(start, None)
    scores, temperature = validate([tune(start, fold) for fold in range(FOLDS)])
    scores["called no crop cycle"] = validation.no_cycle_shares(network)
    network.temperature.fill_(temperature)
    seen = joined([mixed_batch(None, random) for _ in range(30)])
    entry, members = export_series(network, ["ndvi or evi"], CLASSES, describe(seen))
    card = Card("crop-stage", "crop-stage", "fast", {"series": entry}, CREDITS, scores)
    write_model(RESOURCES / "models" / "crop-stage.fieldlens", card, members)
    print(json.dumps(scores, indent=1))


if __name__ == "__main__":
    main()
