"""Real NDVI series, and simulated ones, as forecasting samples."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import numpy as np
import rasterio

from ....models.gaarn.crop_simulation import DAYS, Curves, observe, past
from ....models.gaarn.series import FORECAST
from ....models.gaarn.series_training import Samples, grid_edges
from .. import DATA
from ..crop_stage.sources import SIMULATED

# Composites from this day on are only ever scored.
LATER_YEARS = date(2010, 9, 1).toordinal()
LOOKBACK = FORECAST.lookback_days
CREDITS = [
    {
        "name": "Mato Grosso, MODIS NDVI, 2007 to 2010",
        "labels": "real: the next observation",
        "credit": "Victor Maus and co-authors (dtwSat), NASA MODIS",
        "licence": "GPL-2.0-or-later",
    },
    SIMULATED,
]


@dataclass(frozen=True)
class Cube:
    """(dates, height, width) NDVI, and the ordinal of each date."""

    ndvi: np.ndarray
    days: np.ndarray

    def samples(self, index: int, rows: slice = slice(None), columns: slice = slice(None)) -> Samples:
        """The pixels of a window, with their neighbours, just before one date. An unseen target is NaN."""
        ndvi, ages = self.ndvi[:, rows, columns], self.days[index] - self.days
        flat, used = ndvi.reshape(len(ndvi), -1), (ages > 0) & (ages <= LOOKBACK)
        values = np.full((LOOKBACK + 1, 1, flat.shape[1]), np.nan, np.float32)
        values[ages[used], 0] = flat[used]
        return Samples(values, flat[index], np.zeros((0, flat.shape[1])), grid_edges(*ndvi.shape[1:]))


@cache
def cube(name: str) -> Cube:
    with rasterio.open(DATA / "crop_stage" / name / "ndvi.tif") as dataset:
        days = np.array([date.fromisoformat(text[:10]).toordinal() for text in dataset.descriptions])
        ndvi = dataset.read()
    days, first = np.unique(days, return_index=True)
    return Cube(ndvi[first], days)


def real_patch(source: Cube, last: int, side: int, random: np.random.Generator) -> Samples:
    """A square of pixels before a random date up to ``last``, with its history sometimes cut or thinned."""
    top, left = (random.integers(size - side + 1) for size in source.ndvi.shape[1:])
    patch = source.samples(
        int(random.integers(4, last + 1)), slice(top, top + side), slice(left, left + side)
    )
    if random.random() < 0.2:
        patch.values[random.integers(70, LOOKBACK) :] = np.nan
    if random.random() < 0.15:
        patch.values[random.random(LOOKBACK + 1) < 0.3] = np.nan
    if np.isnan(patch.targets).any():
        return patch[np.isfinite(patch.targets)]
    gain = np.float32(random.normal(1, 0.02))
    patch = replace(patch, values=patch.values * gain, targets=patch.targets * gain)
    return patch if random.random() < 0.75 else patch[:]


def simulated_batch(pool: Curves, count: int, random: np.random.Generator) -> Samples:
    curves, days = random.integers(len(pool.ndvi), size=count), random.integers(LOOKBACK, DAYS, size=count)
    clean = past(pool.ndvi, curves, days, LOOKBACK)
    values = observe(clean, random, newest=random.choice([1, 3, 5, 8, 10, 16, 30], count), longest_wait=66)
    # The target is an observation too, and about as noisy as the earlier ones.
    errors = (values - clean)[np.isfinite(values).argmax(0), np.arange(count)]
    spread = np.sqrt(np.nanmean((values - clean) ** 2, 0))
    targets = clean[0] + (random.permutation(errors) / 2 + random.standard_normal(count) * spread / 2)
    return Samples(values[:, None], targets.astype(np.float32), np.zeros((0, count)))
