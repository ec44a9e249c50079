"""One season as other sensors, skies and years would have shown it."""

from dataclasses import dataclass

import numpy as np

from ...engine.tasks.fallow.curves import BANDS, MID_MONTHS, Calendar, days_apart

_SENSORS = (
    ("ndvi",),
    ("ndvi", "red", "nir"),
    ("ndvi", "blue", "green", "red", "nir"),
    ("ndvi", "green", "red", "nir", "swir1", "swir2"),
    ("ndvi", "nir", "swir2"),
    BANDS,
)
_SENSOR_SHARES = (0.35, 0.05, 0.15, 0.15, 0.05, 0.25)
_FEWEST_DATES = 4


@dataclass(frozen=True)
class Observed:
    """(dates, BANDS, units) values on days of the local year, with NaN where not seen."""

    days: np.ndarray
    values: np.ndarray

    def __getitem__(self, units: np.ndarray) -> "Observed":
        values = self.values[..., units]
        used = np.isfinite(values[:, 0]).any(1)
        return Observed(self.days[used], values[used])

    def curves(self) -> np.ndarray:
        """(MONTHS, CHANNELS, units, 1, 1)."""
        return Calendar(self.days).curves(self.values, BANDS)[..., None, None]

    def only(self, dates: np.ndarray, bands: tuple[str, ...] = BANDS) -> "Observed":
        """Fewer dates and bands. A unit that would be left with too few dates keeps its own."""
        seen = np.isfinite(self.values[:, 0])
        kept = dates.reshape(len(seen), -1) | ((seen & dates.reshape(len(seen), -1)).sum(0) < _FEWEST_DATES)
        usable = kept[:, None] & np.isin(BANDS, bands)[:, None]
        return Observed(self.days, np.where(usable, self.values, np.float32("nan")))

    def nearest(self, days: np.ndarray) -> np.ndarray:
        """Per date and unit, whether it is that unit's closest clear date to one of ``days``."""
        distances = np.where(np.isfinite(self.values[:, 0]), days_apart(days, self.days)[..., None], np.inf)
        chosen = np.zeros(distances.shape[1:], bool)
        np.put_along_axis(chosen, distances.argmin(1), True, 0)
        return chosen


def jittered(observed: Observed, random: np.random.Generator, strength: float = 1.0) -> Observed:
    """An earlier or later year, through a slightly different sensor and atmosphere."""
    units = observed.values.shape[2]
    gains = random.normal(1, 0.04 * strength, (len(BANDS), units)) * random.normal(1, 0.03 * strength, units)
    values = observed.values * gains.astype(np.float32)
    values[:, 0] += random.normal(0, 0.012 * strength, values[:, 0].shape)
    return Observed(observed.days + random.normal(0, 5 * strength), values)


def thinned(observed: Observed, random: np.random.Generator) -> Observed:
    """Fewer bands, and fewer dates: at random, about one in a month or two, or none in winter."""
    kind = random.random()
    if kind < 0.2:
        dates = random.random(observed.values[:, 0].shape) < random.uniform(0.5, 1)
    elif kind < 0.5:
        dates = observed.nearest(random.choice(MID_MONTHS[1:-2], random.integers(6, 9), replace=False))
    elif kind < 0.88:
        step = random.uniform(1, 1.9)
        months = np.arange(random.uniform(0, step), len(MID_MONTHS), step)
        wanted = (months + random.uniform(-0.3, 0.3, len(months))) * MID_MONTHS[0] * 2
        dates = observed.nearest(wanted[wanted < random.uniform(275, 400)])
    else:
        dates = (observed.days > random.uniform(50, 125)) & (observed.days < random.uniform(255, 330))
    return observed.only(dates, _SENSORS[random.choice(len(_SENSORS), p=_SENSOR_SHARES)])
