"""Score the design on left-out regions, then train on everything and write the bundled model."""

import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch

from ....engine.inference.model_file import Card, write_model
from ....engine.tasks.water.network import confidence_of, decide
from ....jobs.home import RESOURCES
from ....models.gaarn.water_screen import export_screens
from ....models.gaarn.water_training import export_water
from ....models.training.calibration import calibration_error, fit_temperature
from . import validation
from .sources import CREDITS, LAND, SOURCES, UNKNOWN, WATER, Source
from .training import Trained, familiarity, train_without

METHOD = "Water IoU on regions left out of training. The design was chosen on these same folds."


def _held_out_logits(
    sources: list[Source], networks: dict[str, Trained]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Land and water logits with their labels, the same number from each source."""
    random, logits, labels = np.random.default_rng(0), [], []
    for source in sources:
        values = validation.logits(networks[source.region].network, source).numpy()
        usable = np.flatnonzero(np.isin(source.labels, (LAND, WATER)) & (decide(values) != UNKNOWN))
        chosen = random.choice(usable, 2000)
        logits.append(values[:2].reshape(2, -1)[:, chosen].T)
        labels.append(source.labels.ravel()[chosen])
    return torch.as_tensor(np.concatenate(logits)), torch.as_tensor(np.concatenate(labels)).long()


def _validate(kind: str, networks: dict[str, Trained]) -> tuple[dict[str, Any], float]:
    """The scores, and the temperature that calibrates the left-out predictions."""
    sources = [source for source in SOURCES[kind]() if source.region in networks]
    fewer = {"optical": ("FieldLens, four bands", 4), "radar": ("FieldLens, VV alone", 1)}[kind]
    mappers = {
        "FieldLens": lambda source: validation.classify(networks[source.region], source),
        fewer[0]: lambda source: validation.classify(networks[source.region], source, fewer[1]),
        **validation.BASELINES[kind],
    }
    scores: dict[str, Any] = {
        name: validation.scores(kind, sources, mapper) for name, mapper in mappers.items()
    }
    logits, labels = _held_out_logits(sources, networks)
    temperature = fit_temperature(logits, labels)
    classes = logits.argmax(1).numpy()
    confidence = confidence_of((logits[:, 1] - logits[:, 0]).numpy() / temperature, classes)
    scores["calibration error"] = round(calibration_error(confidence, classes == labels.numpy()), 3)
    return scores, temperature


def main() -> None:
    card = Card("water", "water", "fast", {}, CREDITS)
    members: dict[str, bytes] = {}
    scores: dict[str, Any] = {"method": METHOD}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        folds = {kind: [*held, ()] for kind, held in validation.FOLDS.items()}
        runs = {
            kind: {held: pool.submit(train_without, kind, held) for held in folds[kind]} for kind in folds
        }
        for kind, futures in runs.items():
            networks = {region: future.result() for held, future in futures.items() for region in held}
            scores[kind], temperature = _validate(kind, networks)
            network, screens = (final := futures[()].result()).network, final.screens
            network.temperature.fill_(temperature)
            card.networks[kind], files = export_water(kind, network, familiarity(kind))
            members |= files | export_screens(network, screens)
    write_model(RESOURCES / "models" / "water.fieldlens", replace(card, scores=scores), members)
    print(json.dumps(scores, indent=1))


if __name__ == "__main__":
    main()
