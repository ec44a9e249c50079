"""The fast network with neighbouring pixels, trained from scratch on the single-date Dakota chips."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import torch
from sklearn.model_selection import GroupKFold

from ....engine.imagery.indices import compute_index
from ....engine.tasks.fallow.curves import BANDS, Calendar
from ....jobs.fallow import CLASSES
from ....models.agstella.config import StellaConfig
from ....models.agstella.network import AgStella
from ....models.agstella.training import Batch, fit_stella, logits_of
from ....models.training.loop import Schedule
from .. import DATA
from .sources import FOLDS
from .validation import new_forest, scores

_FOLDER = DATA / "fallow" / "dakota_landsat_2015"
_SIDE, _CROP, _CROPS, _STEPS, _SEPTEMBER_2 = 128, 24, 6, 900, 244.0
# Every month is the same with one date, so four are enough. Rare fallow counts for more in the loss.
_MONTHS, _WEIGHTS = np.arange(6, 10), np.array([1.2, 2.5, 1.2, 1], np.float32)


def _read() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(BANDS, chips, side, side) values, the classes with -1 for none, and each chip's block."""
    chips, legend = (
        pd.read_csv(_FOLDER / "chips.csv"),
        pd.read_csv(_FOLDER / "classes.csv", keep_default_na=False),
    )
    table = np.full(256, -1)
    table[legend.code] = [CLASSES.index(name) if name in CLASSES else -1 for name in legend.target]
    images, labels = [], []
    for name in chips.iloc[:, 0]:
        with (
            rasterio.open(_FOLDER / f"chips/{name}.tif") as image,
            rasterio.open(_FOLDER / f"chips/{name}.label.tif") as label,
        ):
            images.append(image.read()[1:] / np.float32(1e4))
            labels.append(table[label.read(1)])
    bands = np.stack(images, 1)
    ndvi = compute_index("ndvi", dict(zip(BANDS[1:], bands, strict=True)))
    return np.concatenate([ndvi[None], bands]), np.stack(labels), chips.block.to_numpy()


def _batch(values: np.ndarray, classes: np.ndarray) -> Batch:
    curves = Calendar(np.array([_SEPTEMBER_2])).curves(values.reshape(1, len(BANDS), -1), BANDS)
    targets = (classes == np.arange(len(CLASSES))[:, None, None, None]) * _WEIGHTS[:, None, None, None]
    return Batch(curves.reshape(*curves.shape[:2], *classes.shape), targets)


def _train(values: np.ndarray, classes: np.ndarray, config: StellaConfig) -> AgStella:
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), AgStella(config)

    def next_batch() -> Batch:
        corners = random.integers((len(classes), _SIDE - _CROP + 1, _SIDE - _CROP + 1), size=(_CROPS, 3))
        cuts = [(chip, slice(top, top + _CROP), slice(left, left + _CROP)) for chip, top, left in corners]
        crops = np.stack([values[:, *cut] for cut in cuts], 1), np.stack([classes[cut] for cut in cuts])
        return _batch(*crops)

    fit_stella(network, next_batch, Schedule(1, _STEPS, 0.01), _MONTHS)
    return network


def dakota() -> dict[str, Any]:
    """Cross-validated by block, on every labelled pixel. The forest is scored on every tenth."""
    values, classes, blocks = _read()
    # One date has no transitions.
    config = replace(
        StellaConfig(), context=True, window=True, transitions=False, land_use=False, dice_weight=0.1
    )
    answers, forest = np.zeros_like(classes), np.full_like(classes, -1)
    for used, held in GroupKFold(FOLDS).split(classes, groups=blocks):
        network = _train(values[:, used], classes[used], config)
        for chip in held:
            answers[chip] = logits_of(network, _batch(values[:, [chip]], classes[[chip]]), _MONTHS).argmax(0)[
                0
            ]
        pixels, labels = values[:, used].reshape(len(BANDS), -1).T[::97], classes[used].ravel()[::97]
        trees = new_forest().fit(pixels[labels >= 0], labels[labels >= 0])
        some = values[:, held, :, ::10]
        forest[held, :, ::10] = trees.predict(some.reshape(len(BANDS), -1).T).reshape(some.shape[1:])
    labelled, sampled = classes >= 0, (classes >= 0) & (forest >= 0)
    return {
        "FieldLens": scores(classes[labelled], answers[labelled]),
        "forest": scores(classes[sampled], forest[sampled]),
    }
