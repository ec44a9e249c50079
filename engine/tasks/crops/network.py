"""A series model at work on arrays. Crop stage, NDVI forecast and land cover all go through it."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from ...inference.blocks import Slices, by_block, trim
from ...inference.familiarity import Familiarity
from ...inference.model_file import Model, damaged
from ...inference.session import Feed, Session

NETWORK = "series"
_CPU_BLOCK_PIXELS, _GPU_BLOCK_PIXELS, _PAPER_BLOCK_PIXELS = 80**2, 384**2, (32**2, 128**2)


def extremes(values: np.ndarray) -> np.ndarray:
    """(units, 2 x channels): the lowest and highest of (dates, channels, units) values, skipping NaN."""
    return np.vstack([np.fmin.reduce(values), np.fmax.reduce(values)]).T


class CropNetwork:
    """Answers for the units that have at least ``least_views``, the latest at most ``stale_days`` old.

    Series come as (dates, channels, ...) values with NaN where unseen, and each date's age in days.
    Dates that are in the future or older than the model reads are dropped here, for every caller.
    """

    def __init__(
        self, model: Model, device: str, log: Callable[[str], None], least_views: int, stale_days: int
    ) -> None:
        self.model, self._device = model, device
        self.least_views, self.stale_days = least_views, stale_days
        try:
            self.card = model.card.networks[NETWORK]
            self.lookback_days: int = self.card.config["lookback_days"]
            self.familiarity = Familiarity(**self.card.statistics["familiarity"])
            self._auxiliary: int = self.card.config["gaarn"]["auxiliary"]
            self._newest = int(self.card.config["forecasts"])
        except (KeyError, TypeError) as error:
            raise damaged(model.path, error) from error
        self.outputs = len(self.card.classes) or 3
        values = np.random.default_rng(0).random((6, len(self.card.inputs), 8, 8), np.float32)
        self._trial = {"values": values[..., 0], "age_days": np.arange(1, 60, 10, dtype=np.float32)}
        trial = {**self._trial, "values": values, "seen": np.ones((1, 8, 8), np.float32)}
        log(f"Model: {model.title}.")
        self._pixels = Session(model, "pixels", device, self._with(trial, None, (8, 8)), log)

    def pixels(
        self, values: np.ndarray, age_days: np.ndarray, auxiliary: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(outputs, height, width) and where it holds an answer, without the halo that the inputs have."""
        dated = self._dated(values, age_days)
        seen = self._usable(dated)

        def run(block: Slices) -> np.ndarray:
            feed = {
                "values": np.ascontiguousarray(dated["values"][..., *block]),
                "age_days": dated["age_days"],
                "seen": seen[None, *block].astype(np.float32),
            }
            part = auxiliary if auxiliary is None or auxiliary.ndim == 1 else auxiliary[:, *block]
            return self._pixels.run(self._with(feed, part, seen[block].shape))[0]

        sizes = (
            (_CPU_BLOCK_PIXELS, _GPU_BLOCK_PIXELS)
            if self.model.card.preset == "fast"
            else _PAPER_BLOCK_PIXELS
        )
        work = partial(by_block, run, seen, self.outputs, self.card.halo)
        return self._pixels.in_batches(work, *sizes), trim(seen, self.card.halo)

    def summary(self, values: np.ndarray, age_days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (features, units) that ``parcels`` takes, and which units have enough views."""
        dated = self._dated(values, age_days)
        return self._summary.run(dated)[0], self._usable(dated)

    def parcels(
        self, summary: np.ndarray, edges: np.ndarray | None, auxiliary: np.ndarray | None
    ) -> np.ndarray:
        """(outputs, units). ``edges`` are (2, count) sources and targets."""
        feed = {"summary": summary, "edges": np.zeros((2, 0), np.int64) if edges is None else edges}
        return self._parcels.run(self._with(feed, auxiliary, summary.shape[1:]))[0]

    def attention(self, values: np.ndarray, age_days: np.ndarray) -> np.ndarray:
        """(dates, units) shares, which add up to 1 for a unit that was seen."""
        shares, read = np.zeros(values.shape[::2], np.float32), self.reads(age_days)
        if read.any():
            shares[read] = self._attention.run(self._dated(values, age_days))[0]
        return shares

    def reads(self, age_days: np.ndarray) -> np.ndarray:
        """Which dates the model reads. A forecast never reads its own day."""
        return (age_days >= self._newest) & (age_days <= self.lookback_days)

    def _dated(self, values: np.ndarray, age_days: np.ndarray) -> Feed:
        read = np.flatnonzero(self.reads(age_days))
        if not len(read):
            return {"values": np.full((1, *values.shape[1:]), np.nan, "f4"), "age_days": np.ones(1, "f4")}
        kept = slice(read[0], read[-1] + 1)
        return {"values": values[kept], "age_days": age_days[kept].astype(np.float32)}

    def _usable(self, dated: Feed) -> np.ndarray:
        clear = np.asarray(np.isfinite(dated["values"]).any(1))
        enough = clear.sum(0, dtype=np.int16) >= self.least_views
        return enough & clear[dated["age_days"] <= self.stale_days].any(0)

    def _with(self, feed: Feed, auxiliary: np.ndarray | None, shape: Sequence[int]) -> Feed:
        """Add the auxiliary values: one per unit, one for all of them, or none, which is zero."""
        if not self._auxiliary:
            return feed
        filled = np.zeros((self._auxiliary, *shape), np.float32)
        if auxiliary is not None:
            filled.T[...] = auxiliary.T
        return {**feed, "auxiliary": filled}

    def _session(self, name: str, trial: Feed) -> Session:
        return Session(self.model, name, self._device, trial, lambda text: None)

    @cached_property
    def _summary(self) -> Session:
        return self._session("summary", self._trial)

    @cached_property
    def _attention(self) -> Session:
        return self._session("attention", self._trial)

    @cached_property
    def _parcels(self) -> Session:
        feed = {"summary": self._summary.run(self._trial)[0], "edges": np.array([[0, 1], [1, 0]], np.int64)}
        return self._session("parcels", self._with(feed, None, (8,)))
