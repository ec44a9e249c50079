"""The water model at work on arrays. Every water algorithm goes through it."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from ....jobs.errors import ModelError
from ...imagery.sensors import OPTICAL_BANDS, RADAR_BANDS
from ...inference.blocks import Slices, by_block, trim
from ...inference.familiarity import Familiarity
from ...inference.model_file import Model
from ...inference.session import Feed, Session
from ...outputs.legend import UNOBSERVED
from .screen import UNSETTLED, listed_logits, screen_tile

BANDS = {"optical": OPTICAL_BANDS, "radar": RADAR_BANDS}
NEEDED = {"optical": OPTICAL_BANDS[:4], "radar": RADAR_BANDS[:1]}
CLASSES = ("land", "water", "cloud")
# Whole images go to the device as 16-bit integers in these steps, which are those of the products.
STEPS = {"optical": 1e-4, "radar": 0.01}
_CPU_BLOCK_PIXELS, _GPU_BLOCK_PIXELS, _GPU_SIDE_STEP = 128**2, 1024**2, 64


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
    # A hazy lake splits its probability between water and cloud, so land must beat the two together.
    not_land = np.exp(np.minimum(logits[1:] - logits[0], 1)).sum(0) >= 1
    return not_land * (1 + (logits[2] >= logits[1]) * np.uint8(UNOBSERVED - 1))


def confidence_of(margin: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The probability of each pixel's class if the ground is visible, from the logit of water over land."""
    confidence = 1 / (1 + np.exp(np.where(classes == 1, -margin, margin).clip(-30, 30)))
    return np.where(classes == UNOBSERVED, np.float32("nan"), confidence)


class WaterNetwork:
    """The network of a water model that fits an image's bands.

    Attributes:
        bands: The roles to read, in the order that ``classify`` expects.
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
        count = len(self.bands)
        self._present = (np.arange(len(self.card.inputs)) < count).astype(np.float32)[:, None]
        values = np.random.default_rng(0).uniform(0, 0.3, (count, 32, 32)).astype(np.float32)
        trial = self._feed(values, values[0] >= 0, np.ones((2, 32, 32), np.float32) if with_terrain else None)
        self.session = Session(model, self.kind + "-terrain" * with_terrain, device, trial, log)
        self._quick: list[Session] = []
        if f"{self.kind}-screen-{count}.onnx" in model.members() and not (
            with_terrain or self.session.on_gpu
        ):
            trials: dict[str, Feed] = {
                "screen": {"values": values[None, :, 0]},
                "listed": {"values": values[:, 0], "norm": values[0, 0], "links": np.zeros((9, 1), np.int32)},
            }
            self._quick = [
                Session(model, f"{self.kind}-{name}-{count}", "cpu", feed, lambda text: None)
                for name, feed in trials.items()
            ]

    def classify(
        self, values: np.ndarray, terrain: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Class codes and the logit of water over land, without the halo that the inputs have.

        Args:
            values: (bands, height, width), with NaN where unobserved.
            terrain: What ``Terrain.read`` gives.
        """
        halo, seen = self.card.halo, np.asarray(np.isfinite(values).all(0))
        if not self._quick:
            logits = self._dense_logits(values, seen, terrain)
            return np.where(trim(seen, halo), decide(logits), np.uint8(UNOBSERVED)), logits[1] - logits[0]
        screen, listed = self._quick
        classes, margin = screen_tile(lambda feed: screen.run(feed)[0], trim(values, halo), trim(seen, halo))
        if len(wanted := np.flatnonzero(classes == UNSETTLED)):
            logits = listed_logits(lambda feed: listed.run(feed)[0], values, seen, wanted, halo)
            classes.ravel()[wanted], margin.ravel()[wanted] = decide(logits), logits[1] - logits[0]
        return classes, margin

    def familiarity(self) -> Familiarity:
        """For samples of ``bands``."""
        whole, count = Familiarity(**self.card.statistics), len(self.bands)
        return Familiarity([row[:count] for row in whole.prototypes], whole.spread[:count], whole.radii)

    def _dense_logits(self, values: np.ndarray, seen: np.ndarray, terrain: np.ndarray | None) -> np.ndarray:
        def run(block: Slices) -> np.ndarray:
            feed = self._feed(values[:, *block], seen[block], None if terrain is None else terrain[:, *block])
            height, width = seen[block].shape
            if self.session.on_gpu:
                # CUDA plans its kernels and memory anew for each shape, so there should be few.
                extra = [(0, -side % _GPU_SIDE_STEP) for side in (height, width)]
                feed = {
                    k: np.pad(v, [(0, 0)] * (v.ndim - 2) + extra) if v.ndim > 2 else v
                    for k, v in feed.items()
                }
            return self.session.run(feed)[0][:, 0, :height, :width]

        work = partial(by_block, run, seen, len(self.card.classes), self.card.halo)
        return self.session.in_batches(work, _CPU_BLOCK_PIXELS, _GPU_BLOCK_PIXELS)

    def _feed(self, values: np.ndarray, seen: np.ndarray, terrain: np.ndarray | None) -> Feed:
        numbers = np.zeros((len(self._present), 1, *seen.shape), np.int16)
        # fmax also replaces NaN, whose pixels the network leaves out anyway.
        numbers[: len(values), 0] = np.rint(
            np.fmin(np.fmax(values * np.float32(1 / STEPS[self.kind]), -3e4), 3e4)
        )
        feed: Feed = {"numbers": numbers, "present": self._present, "seen": seen[None].astype(np.float32)}
        return feed if terrain is None else {**feed, "terrain": np.ascontiguousarray(terrain[:, None])}
