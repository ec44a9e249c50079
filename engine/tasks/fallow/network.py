"""The fallow model at work on arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, product
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from ....jobs.errors import ModelError
from ...inference.blocks import Slices, by_block, trim
from ...inference.familiarity import Familiarity
from ...inference.model_file import Model, damaged
from ...inference.session import Session
from ...outputs.legend import UNOBSERVED, Legend, LegendEntry
from .curves import CHANNELS, MONTHS, Calendar
from .layers import EMBEDDING_SIZE, LAND_KINDS, not_farmland, one_hot
from .season import Sight

NONE, FALLOW, PASTURE, CROPLAND = LEGEND = (
    LegendEntry(0, "None", "#f2f0ea"),
    LegendEntry(1, "Fallow", "#d55e00"),
    LegendEntry(2, "Pasture", "#f0e442"),
    LegendEntry(3, "Cropland", "#009e73"),
)
_OWN_COLOURS = ("#0072b2", "#cc79a7", "#56b4e9", "#332288", "#882255", "#000000")
_CPU_BLOCK_PIXELS, _GPU_BLOCK_PIXELS = 64**2, 512**2


@dataclass(frozen=True)
class Pixels:
    """What the network is shown. Arrays end in (height, width), or in (1, units) for a table.

    Attributes:
        values: (dates, bands, ...), where NDVI is the first band and NaN where not seen.
        land_use: The kind of land, from ``layers``.
    """

    calendar: Calendar
    bands: Sequence[str]
    values: np.ndarray
    land_use: np.ndarray | None = None
    embedding: np.ndarray | None = None

    def curves(self, block: Slices = (slice(None), slice(None))) -> np.ndarray:
        """(MONTHS, CHANNELS, height, width)."""
        values = self.values[..., *block]
        curves = self.calendar.curves(values.reshape(*values.shape[:2], -1), self.bands)
        return curves.reshape(MONTHS, CHANNELS, *values.shape[2:])


class Answer(NamedTuple):
    """Class codes, and the (classes, ...) confidence that each class would have."""

    classes: np.ndarray
    chances: np.ndarray

    def confidence(self) -> np.ndarray:
        chosen = np.minimum(self.classes, len(self.chances) - 1)
        return np.take_along_axis(self.chances, chosen[None], 0)[0]


class FallowNetwork:
    """A fallow model, ready to run.

    Attributes:
        months: Those that it reads. For a model with a window, the caller sets them once for the whole area.
        chip: The side of a Transformer's window, or 0 for the fast network.
        trust: Per class, the share of its confidence that held in regions left out of training.
    """

    def __init__(
        self, model: Model, device: str, log: Callable[[str], None], min_dates: int | None = None
    ) -> None:
        self.model = model
        try:
            card = model.card.networks["fallow"]
            self.familiarity = Familiarity(**card.statistics["familiarity"])
            self.sight = Sight(**card.statistics["sight"]).with_least(min_dates)
            self.trust = np.array(card.statistics["trust"], np.float32).reshape(len(card.classes))
            self.has_window, self.reads_embedding = card.config["window"], card.config["embedding"]
            self._is_gated, self.halo = card.config["land_use"], card.halo
            self.chip = card.config["chip"] * (card.config["encoder"] != "curve")
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(model.path, error) from error
        own = zip(card.classes[len(LEGEND) :], cycle(_OWN_COLOURS))
        self.legend: Legend = LEGEND + tuple(
            LegendEntry(code, *pair) for code, pair in enumerate(own, len(LEGEND))
        )
        self.months = np.arange(4 if self.has_window else MONTHS)
        side = self.chip or 8
        trial = np.random.default_rng(0).uniform(0.1, 0.5, (MONTHS, CHANNELS, 1, side, side))
        log(f"Model: {model.title}.")
        self.session = Session(model, "fallow", device, self._feed(trial.astype(np.float32), None, None), log)

    def classify(self, pixels: Pixels, checks: np.ndarray, window: Window | None = None) -> Answer:
        """For the window of a tile that has the halo around it, or without a window for separate units."""
        seen = ~np.isnan(pixels.values[:, 0])
        enough, halo = self.sight.enough(seen), self.halo if window else 0
        if self.chip and not window:
            raise ModelError(
                f"{self.model.path.name} reads images, not a series per field. Choose a fast MODEL."
            )
        if self.chip and window:
            chances = self._blended(pixels, enough, window)
        else:
            work = partial(
                by_block, lambda b: self._run(pixels, b, not window), enough, len(self.legend), halo
            )
            chances = self.session.in_batches(work, _CPU_BLOCK_PIXELS, _GPU_BLOCK_PIXELS)
        classes = _likeliest(chances)
        chances *= self.trust[:, None, None]
        if pixels.land_use is not None:
            excluded = not_farmland(trim(pixels.land_use, halo)) & (classes < len(LEGEND))
            classes[excluded] = NONE.code
            chances[:, excluded] = np.eye(len(chances), 1)
        classes[~trim(enough & self.sight.watched(seen, pixels.calendar.days, checks), halo)] = UNOBSERVED
        return Answer(classes, chances)

    def _run(self, pixels: Pixels, block: Slices, apart: bool = False) -> np.ndarray:
        """(classes, height, width). Units that are ``apart`` must not see each other as neighbours."""
        curves = pixels.curves(block)
        shape = (curves.shape[3], 1, 1) if apart and self.halo else (1, *curves.shape[2:])
        land_use = None if pixels.land_use is None else one_hot(pixels.land_use[block])
        embedding = None if pixels.embedding is None else pixels.embedding[:, *block]
        layers = [None if part is None else part.reshape(1, -1, *shape) for part in (land_use, embedding)]
        feed = self._feed(curves.reshape(MONTHS, CHANNELS, *shape), *layers)
        return self.session.run(feed)[0].reshape(-1, *curves.shape[2:])

    def _feed(
        self, curves: np.ndarray, land_use: np.ndarray | None, embedding: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        feed = {"curves": curves, "months": self.months.astype(np.int64)}
        blank = curves.shape[2:] if self.chip else (1, 1, 1)
        for name, layer, size, is_read in (
            ("land_use", land_use, LAND_KINDS, self._is_gated),
            ("embedding", embedding, EMBEDDING_SIZE, self.reads_embedding),
        ):
            if is_read:
                feed[name] = np.zeros((1, size, *blank), np.float32) if layer is None else layer
        return feed

    def _blended(self, pixels: Pixels, enough: np.ndarray, window: Window) -> np.ndarray:
        """Overlapping windows on a lattice that is fixed to the grid, so that tiling cannot move them."""
        side, stride = self.chip, self.chip * 3 // 4
        taper = np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1)).astype(np.float32)
        sums = np.zeros((len(self.legend), *enough.shape), np.float32)
        starts = (
            range(1 + (side - offset - 1) % stride, side + length, stride)
            for offset, length in ((window.row_off, window.height), (window.col_off, window.width))
        )
        for top, left in product(*starts):
            block = slice(top, top + side), slice(left, left + side)
            if enough[block].any():
                sums[:, *block] += self._run(pixels, block) * np.outer(taper, taper)
        core = trim(sums, side)
        return core / core.sum(0).clip(1e-9)


def _likeliest(chances: np.ndarray) -> np.ndarray:
    """``argmax(0)``, which NumPy is slow at along a leading axis."""
    best, classes = chances.max(0), np.zeros(chances.shape[1:], np.uint8)
    for code in range(1, len(chances)):
        np.maximum(classes, (chances[code] == best).view(np.uint8) * np.uint8(code), out=classes)
    return classes
