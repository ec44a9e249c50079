"""Scores on regions that a network never saw, beside the usual indices."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage

from ....engine.tasks.water.network import decide
from ....engine.tasks.water.screen import UNSETTLED, settle
from ....models.gaarn.water import WaterNetwork
from ....models.gaarn.water_training import Patches, patch_logits
from .sources import UNKNOWN, WATER, Source
from .training import Trained

IMAGE_SETS = ("Spain", "Boadella", "Trombetas", "Tucurui", "Leipzig", "Kyushu")
FOLDS = {
    "optical": [
        ("Spain", "Gulkana"),
        ("Boadella", "Wolverine"),
        ("Trombetas", "Tucurui", "SouthCascade"),
        ("Kyushu", "Leipzig", "Lake Superior"),
    ],
    "radar": [("Spain", "Ghana"), ("Pakistan", "Somalia"), ("USA", "Bolivia", "Mekong")],
}
Mapper = Callable[[Source], np.ndarray]


def logits(network: WaterNetwork, source: Source, bands: int | None = None) -> torch.Tensor:
    """(classes, height, width). Each row of a table is treated as a uniform patch."""
    values = source.values.copy()
    values[bands or len(values) :] = np.nan
    if source.cover is None:
        return patch_logits(network, Patches(values[:, None], values[:, None] > 0))[:, 0]
    patches = np.broadcast_to(values[..., None], (*values.shape[:2], 5, 5))
    return patch_logits(network, Patches(patches, patches > 0))[:, :, 2, 2:3]


def classify(trained: Trained, source: Source, bands: int | None = None) -> np.ndarray:
    """Classes as the product decides them, with 255 for unobserved."""
    classes = decide(logits(trained.network, source, bands).numpy())
    values = source.values[: min(bands or 6, np.isfinite(source.values).any((1, 2)).sum())]
    if screen := trained.screens.get(len(values)):
        with torch.no_grad():
            quick = settle(*screen(torch.as_tensor(np.fmax(values, 0)).float().flatten(1)[None])[0].numpy())
        classes = np.where(quick == UNSETTLED, classes.ravel(), quick).reshape(classes.shape)
    return classes


def _difference(source: Source, band: int) -> np.ndarray:
    return source.values[1].clip(1e-4) > source.values[band].clip(1e-4)


def _awei(source: Source) -> np.ndarray:
    blue, green, _, nir, swir1, swir2 = np.nan_to_num(source.values)
    return blue + 2.5 * green - 1.5 * (nir + swir1) - 0.25 * swir2 > 0


BASELINES: dict[str, dict[str, Mapper]] = {
    "optical": {
        "NDWI > 0": lambda source: _difference(source, 3),
        "MNDWI > 0": lambda source: _difference(source, 4),
        "AWEIsh > 0": _awei,
    },
    "radar": {"VH < -22 dB": lambda source: ndimage.uniform_filter(np.nan_to_num(source.values[1]), 5) < -22},
}


def scores(kind: str, sources: list[Source], mapper: Mapper) -> dict[str, float]:
    """Water IoU by region, and the summary figures. Water called cloud counts as missed."""
    truth: dict[str, list[np.ndarray]] = {}
    icy_called_water, clear_called_cloud = [], []
    for source in sources:
        classes, labelled = mapper(source), source.labels != UNKNOWN
        pair = np.stack([source.labels == WATER, classes == WATER])[:, labelled]
        for name in [source.region, *["pooled"] * (kind == "radar")]:
            truth.setdefault(name, []).append(pair)
        if source.cover is not None:
            icy_called_water.append(
                classes[np.isin(source.cover, ("snow", "shadowed_snow", "ice")), 0] == WATER
            )
        else:
            clear_called_cloud.append(np.mean(classes[labelled] == UNKNOWN))
    pairs = {name: np.concatenate(parts, 1) for name, parts in truth.items()}
    result = {name: pair.all(0).sum() / pair.any(0).sum() for name, pair in pairs.items() if pair[0].any()}
    if kind == "optical":
        result["mean of image sets"] = np.mean([result[name] for name in IMAGE_SETS if name in result])
        result["snow and ice called water"] = np.concatenate(icy_called_water).mean()
        result["clear called cloud"] = np.mean(clear_called_cloud)
    return {name: round(float(value), 3) for name, value in result.items()}
