"""Labelled pixels with their surroundings, for networks that look beyond one pixel."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ...engine.imagery.grid import padded
from ...engine.tasks.fallow.curves import CHANNELS, MONTHS, liveliest_months
from ...engine.tasks.fallow.images import SeasonImages
from ...engine.tasks.fallow.layers import one_hot
from .config import StellaConfig
from .network import AgStella
from .training import Batch, logits_of
from .tuning import class_weights, with_dropped_layers

_CACHE_BYTES, _FAST_SIDE, _FAST_CHIPS, _PAPER_CHIPS = 1 << 30, 18, 6, 2


class ChipSamples:
    """The same services as UnitSamples. A chip is read when it is first needed.

    Args:
        pixels: With ``row``, ``column``, ``code``, ``group`` and ``correlation``.
    """

    def __init__(self, images: SeasonImages, pixels: pd.DataFrame, config: StellaConfig) -> None:
        self._images, self._correlation = images, pixels.correlation.to_numpy()
        self.classes, self.groups = pixels.code.to_numpy(), pixels.group.to_numpy()
        self._side, self._margin = (config.chip, 0) if config.is_paper else (_FAST_SIDE, config.halo)
        self._count = _PAPER_CHIPS if config.is_paper else _FAST_CHIPS
        corners, inner = np.divmod(pixels[["row", "column"]].to_numpy(), self._side)
        self._corners, self._chip_of = np.unique(corners * self._side, axis=0, return_inverse=True)
        self._places = (inner + self._margin).T
        size = 4 * (MONTHS * CHANNELS + images.values_per_pixel) * (self._side + 2 * self._margin) ** 2
        self._read = lru_cache(_CACHE_BYTES // size)(self._read_chip)

    def window(self, first_month: int) -> np.ndarray:
        return liveliest_months(self.curves_sample(), first_month)

    def curves_sample(self) -> np.ndarray:
        return self._images.sample_curves()

    def logits(self, network: AgStella, chosen: np.ndarray, months: np.ndarray) -> np.ndarray:
        found = np.zeros((len(chosen), network.config.classes), np.float32)
        for chip in np.unique(self._chip_of[chosen]):
            own = self._chip_of[chosen] == chip
            logits = logits_of(network, self._batch(chip, chosen[own], self.classes.max() + 1), months)[
                :, 0
            ].numpy()
            found[own] = logits[:, *self._places[:, chosen[own]]].T
        return found

    def batches(
        self, usable: np.ndarray, class_count: int, base: AgStella | None, random: np.random.Generator
    ) -> Callable[[], Batch]:
        weights = class_weights(self.classes[usable])

        def next_batch() -> Batch:
            chips = self._chip_of[random.choice(usable, self._count, p=weights)]
            parts = [self._batch(chip, usable[self._chip_of[usable] == chip], class_count) for chip in chips]
            return with_dropped_layers(Batch.joined(parts).turned(random), random)

        return next_batch

    def _read_chip(self, chip: int) -> dict[str, np.ndarray]:
        top, left = self._corners[chip].tolist()
        arrays = self._images.read(padded(Window(left, top, self._side, self._side), self._margin))
        parts = {**arrays, "curves": self._images.pixels(arrays).curves()}
        if "land_use" in parts:
            parts["land_use"] = one_hot(parts["land_use"])
        return {name: part[..., None, :, :] for name, part in parts.items() if name != "values"}

    def _batch(self, chip: int, samples: np.ndarray, class_count: int) -> Batch:
        parts = self._read(chip)
        shape, places = parts["curves"].shape[-3:], self._places[:, samples]
        targets, correlation = np.zeros((class_count, *shape), np.float32), np.full(shape, np.nan, np.float32)
        targets[self.classes[samples], 0, *places] = 1
        correlation[0, *places] = self._correlation[samples]
        return Batch(
            targets=targets, correlation=correlation if np.isfinite(correlation).any() else None, **parts
        )
