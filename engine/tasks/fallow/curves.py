"""Observations on any dates as one smooth year, which is all that the network sees of them.

A network that is given the dates learns to recognise a data set by them. The year here is the
local one: south of the equator it begins in July, so that summer is always in the middle.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np

from ...imagery.sensors import OPTICAL_BANDS

BANDS = ("ndvi", *OPTICAL_BANDS)
MONTHS, YEAR = 12, 365.2425
# Per month: NDVI of its first and second half, each band (0 where there is none), and whether it was seen.
CHANNELS = 2 + len(OPTICAL_BANDS) + 1
_NEW_YEAR = date(2001, 1, 1).toordinal()
_HALF_MONTHS = (np.arange(2 * MONTHS) + 0.5) * YEAR / (2 * MONTHS)
MID_MONTHS = (np.arange(MONTHS) + 0.5) * YEAR / MONTHS
_NDVI_REACH_DAYS, _BAND_REACH_DAYS = 14, 22
_WHITE_LEAST, _WHITE_RATIO = {"blue": 0.2, "green": 0.27}, {"blue": 0.8, "green": 0.9}
_CHUNK = 4096


def year_days(ordinals: np.ndarray, south: bool | np.ndarray) -> np.ndarray:
    """The day of the local year of each ``date.toordinal()``."""
    return (np.asarray(ordinals) - _NEW_YEAR + south * YEAR / 2) % YEAR


def days_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(first, second) distances around the year."""
    return np.abs((first[:, None] - second + YEAR / 2) % YEAR - YEAR / 2)


def hide_white(values: np.ndarray, bands: Sequence[str]) -> None:
    """Blank the NDVI of (dates, bands, ...) where cloud or snow escaped the mask, since it would pass for bare soil."""
    visible = next((role for role in _WHITE_LEAST if role in bands), None)
    if not visible or "red" not in bands:
        return
    for day in values:
        bright = day[bands.index(visible)]
        if (white := bright > _WHITE_LEAST[visible]).any():
            # Bright soil is much redder than it is blue.
            white &= bright > _WHITE_RATIO[visible] * day[bands.index("red")]
            day[bands.index("ndvi")][white] = np.nan


def _kernel(steps: np.ndarray, days: np.ndarray, reach: float) -> np.ndarray:
    # The long tails fill a gap from the observations on both sides of it.
    return (1 / (1 + (days_apart(steps, days) / reach) ** 2) ** 2).astype(np.float32)


class Calendar:
    """Makes curves of observations that share their days of the local year."""

    def __init__(self, days: np.ndarray) -> None:
        self.days = days
        self._halves = _kernel(_HALF_MONTHS, days, _NDVI_REACH_DAYS)
        self._months = _kernel(MID_MONTHS, days, _BAND_REACH_DAYS)

    def curves(self, values: np.ndarray, bands: Sequence[str]) -> np.ndarray:
        """(MONTHS, CHANNELS, units) from (dates, bands, units). A date is seen where its NDVI is not NaN."""
        ndvi = values[:, bands.index("ndvi")]
        seen = (ndvi == ndvi).astype(np.float32)
        curves = np.zeros((MONTHS, CHANNELS, ndvi.shape[1]), np.float32)
        # Haze and shadow only ever lower NDVI, so greener observations count for more.
        weights = np.fmax(ndvi, np.float32(0.05)) * seen
        smooth = self._halves @ (np.fmax(ndvi, np.float32(-1)) * weights)
        smooth /= self._halves @ weights + np.float32(1e-12)
        curves[:, :2] = smooth.reshape(MONTHS, 2, -1)
        clear, usual = ndvi == ndvi, 1 / (self._months @ weights + np.float32(1e-12))
        for channel, role in enumerate(OPTICAL_BANDS, 2):
            if role in bands:
                band, own, scale = values[:, bands.index(role)], weights, usual
                # Only where sensors are mixed does a band lack dates that NDVI has.
                if (lacking := np.isnan(band) & clear).any():
                    own = weights * ~lacking
                    scale = 1 / (self._months @ own + np.float32(1e-12))
                weighted = np.fmax(band, np.float32(0.002))
                weighted *= own
                np.multiply(self._months @ weighted, scale, out=curves[:, channel])
        np.minimum(2.5 * self._months @ seen, 1, out=curves[:, -1])
        return curves


def ndvi_of(curves: Any) -> Any:
    """(MONTHS, ...) monthly NDVI, of an array or a tensor."""
    return (curves[:, 0] + curves[:, 1]) / 2


def summary(curves: np.ndarray) -> np.ndarray:
    """(units, features) to judge familiarity by: monthly NDVI and each band's mean, with NaN where not seen."""
    bands = curves[:, 2:-1].mean(0)
    ndvi = np.where(curves[:, -1] > 0.5, ndvi_of(curves), np.nan)
    return np.concatenate([ndvi, np.where(bands > 0, bands, np.nan)]).T


def liveliest_months(curves: np.ndarray, first_month: int, length: int = 4) -> np.ndarray:
    """The consecutive months, in a season that opens with ``first_month``, over which NDVI changes most."""
    order = (first_month + np.arange(MONTHS)) % MONTHS
    seen = curves[order, -1]
    change = (np.abs(np.diff(ndvi_of(curves)[order], axis=0)) * seen[1:] * seen[:-1]).mean(1)
    start = int(np.convolve(change, np.ones(length - 1), "valid").argmax())
    return order[start : start + length]


def on_shared_days(days: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's own observations on one axis of whole days.

    Args:
        days: (most dates, units) days of the local year, with NaN for none.
        values: (most dates, bands, units).
    """
    rows, units = np.nonzero(np.isfinite(days))
    shared, position = np.unique(days[rows, units].astype(int), return_inverse=True)
    spread = np.full((len(shared), *values.shape[1:]), np.nan, np.float32)
    spread[position, :, units] = values[rows, :, units]
    return shared + 0.5, spread


def chunks(count: int) -> Iterator[slice]:
    """Runs of units that are small enough to spread over every day of a year."""
    return (slice(start, start + _CHUNK) for start in range(0, count, _CHUNK))
