"""The water model at work on arrays. Every water algorithm goes through it."""

from collections.abc import Callable, Collection

import numpy as np

from ...jobs.errors import ModelError
from ..imagery.sensors import OPTICAL_BANDS, RADAR_BANDS
from ..inference.blocks import Slices, by_block, trim
from ..inference.familiarity import Familiarity
from ..inference.model_file import Model
from ..inference.session import Session
from ..outputs.legend import UNOBSERVED

BANDS = {"optical": OPTICAL_BANDS, "radar": RADAR_BANDS}
NEEDED = {"optical": OPTICAL_BANDS[:4], "radar": RADAR_BANDS[:1]}
CLASSES = ("land", "water", "cloud")
_CPU_BLOCK_PIXELS, _GPU_BLOCK_PIXELS = 128**2, 1024**2


def image_kind(bands: Collection[str]) -> str:
    """``optical`` or ``radar``, for an image with these roles."""
    return "radar" if set(bands) & set(RADAR_BANDS) and "nir" not in bands else "optical"


def usable_bands(kind: str, bands: Collection[str]) -> list[str]:
    """The roles that the network reads. It was not trained on SWIR2 without SWIR1."""
    return [role for role in BANDS[kind] if role in bands and (role != "swir2" or "swir1" in bands)]


def decide(logits: np.ndarray) -> np.ndarray:
    """0 land, 1 water, 255 cloud, from (classes, ...) logits."""
    if len(logits) == 2:
        return (logits[1] > logits[0]).view(np.uint8)
    land, water, cloud = logits
    # A hazy lake splits its probability between water and cloud, so land must beat the two together.
    classes = np.zeros(land.shape, np.uint8)
    doubtful = np.maximum(water, cloud) > land - np.float32(np.log(2))
    land, water, cloud = land[doubtful], water[doubtful], cloud[doubtful]
    classes[doubtful] = np.where(land > np.logaddexp(water, cloud), 0, np.where(water > cloud, 1, UNOBSERVED))
    return classes


def confidence_of(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The probability of each pixel's class given that the ground is visible, and NaN where it is not."""
    margin = (logits[1] - logits[0]).clip(-30, 30)
    confidence = 1 / (1 + np.exp(np.where(classes == 1, -margin, margin)))
    return np.where(classes == UNOBSERVED, np.float32("nan"), confidence)


class WaterNetwork:
    """The network of a water model that fits an image's bands.

    Attributes:
        bands: The roles to read, in the order that ``logits`` expects.
    """

    def __init__(
        self,
        model: Model,
        available: Collection[str],
        with_terrain: bool,
        device: str,
        log: Callable[[str], None],
    ) -> None:
        self.kind = image_kind(available)
        if self.kind not in model.card.networks:
            raise ModelError(
                f"{model.path.name} was not trained for {self.kind} images. Choose another MODEL."
            )
        self.card = model.card.networks[self.kind]
        self.bands = usable_bands(self.kind, available)
        self._rows = [self.card.inputs.index(role) for role in self.bands]
        self._present = np.array([[role in self.bands] for role in self.card.inputs], np.float32)
        values = np.random.default_rng(0).uniform(0, 0.3, (len(self.bands), 32, 32)).astype(np.float32)
        trial = self._feed(
            values, np.ones((32, 32), bool), np.ones((2, 32, 32), np.float32) if with_terrain else None
        )
        self.session = Session(model, self.kind + "-terrain" * with_terrain, device, trial, log)

    def logits(self, values: np.ndarray, terrain: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the observed pixels of a tile, without the halo that the inputs have.

        Args:
            values: (bands, height, width), with NaN where unobserved.
            terrain: What ``Terrain.read`` gives.
        """
        seen = np.isfinite(values).all(0)

        def run(block: Slices) -> np.ndarray:
            feed = self._feed(values[:, *block], seen[block], None if terrain is None else terrain[:, *block])
            return self.session.run(feed)[0][:, 0]

        pixels = _GPU_BLOCK_PIXELS if self.session.on_gpu else _CPU_BLOCK_PIXELS
        return by_block(run, seen, len(self.card.classes), self.card.halo, pixels), trim(seen, self.card.halo)

    def classify(
        self, values: np.ndarray, terrain: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Class codes, and the logits behind them."""
        logits, seen = self.logits(values, terrain)
        classes = decide(logits)
        classes[~seen] = UNOBSERVED
        return classes, logits

    def familiarity(self) -> Familiarity:
        """For samples of ``bands``."""
        whole = Familiarity(**self.card.statistics)
        prototypes, spread = np.array(whole.prototypes)[:, self._rows], np.array(whole.spread)[self._rows]
        return Familiarity(prototypes.tolist(), spread.tolist(), whole.radii)

    def _feed(
        self, values: np.ndarray, seen: np.ndarray, terrain: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        complete = np.zeros((len(self._present), 1, *seen.shape), np.float32)
        complete[self._rows, 0] = values if seen.all() else np.where(seen, values, 0)
        feed = {"values": complete, "present": self._present, "seen": seen[None].astype(np.float32)}
        return feed if terrain is None else {**feed, "terrain": np.ascontiguousarray(terrain[:, None])}
