"""From monthly values to the network's channels. Training and mapping both come through here.

A month is a whole number, ``12 * year + month - 1``. Values are (months, units), with NaN for gaps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

SOURCES = ("climate", "soil", "vegetation", "crop", "pressure")
STEPS = 12
# Running means of anomalies, in months. Droughts outlast the network's 12 steps.
SCALES = (1, 3, 6, 12, 24, 48)
LEAST_YEARS = 5
_LEAST_OBSERVATIONS, _MOST_DEVIATIONS = 3, 4
_SIMILAR_ZONES = 8


@dataclass(frozen=True)
class Input:
    """One variable that a model reads. Its channels are: seen, age, the level if any, then the scales.

    Attributes:
        role: What it measures, if FieldLens knows, so that it is found under other names.
        category: For a categorical variable, the value whose share this is.
        level: The mean and spread that standardise the value itself, or () for anomalies alone.
        scales: The running means of its anomalies that are read.
        direction: 1 if more of it must never lower the risk, -1 if less must not, else 0.
    """

    name: str
    source: str
    role: str | None = None
    category: str | None = None
    level: Sequence[float] = ()
    scales: Sequence[int] = ()
    direction: int = 0

    @property
    def width(self) -> int:
        return 2 + bool(self.level) + len(self.scales)


@dataclass(frozen=True)
class History:
    """A variable's values at some units.

    Attributes:
        first: The month of the first row, or None for the single row of a static variable.
        is_anomaly: Whether the values are already in standard deviations from normal.
        hold: For how many months a value stands in for later ones that are missing.
        baseline: The months that define normal, or None for all.
        is_rain: Whether the values are amounts of precipitation.
    """

    values: np.ndarray
    first: int | None = None
    is_anomaly: bool = False
    hold: int = 2
    baseline: range | None = None
    is_rain: bool = False

    def of(self, units: slice | np.ndarray) -> "History":
        return replace(self, values=self.values[:, units])

    def reference(self, values: np.ndarray, row: int) -> np.ndarray:
        """The rows of ``values`` in the baseline that share the calendar month of ``row``."""
        rows = np.arange(row % 12, len(values), 12)
        if self.baseline:
            rows = rows[np.isin(rows + (self.first or 0), self.baseline)]
        return values[rows]


def value_channels(inputs: Sequence[Input]) -> list[range]:
    """Where each input's level and scales lie. Its seen and age channels come just before."""
    stops = np.cumsum([item.width for item in inputs]).tolist()
    return [range(stop - item.width + 2, stop) for item, stop in zip(inputs, stops, strict=True)]


def anomalies(history: History) -> np.ndarray:
    """Standard deviations from each unit's own mean for the calendar month."""
    if history.is_anomaly:
        return history.values
    # The root evens out rain's skew.
    values = np.sqrt(history.values.clip(0)) if history.is_rain else history.values
    means, squares, freedom = np.zeros((3, 12, values.shape[1]), np.float32)
    for row in range(12):
        past = history.reference(values, row)
        count = np.isfinite(past).sum(0)
        means[row] = np.where(count >= _LEAST_OBSERVATIONS, np.nansum(past, 0) / count.clip(1), np.nan)
        squares[row], freedom[row] = np.nansum((past - means[row]) ** 2, 0), (count - 1).clip(0)
    pooled = squares.sum(0) / freedom.sum(0).clip(1)
    # A failed wet season matters more than a failed dry one, so rain has one spread for the whole year.
    spread = np.sqrt(
        np.broadcast_to(pooled, means.shape) if history.is_rain else (pooled + squares / freedom.clip(1)) / 2
    )
    calendar = np.arange(len(values)) % 12
    # A series that never varies, rounding aside, says nothing about what is unusual.
    spread = np.where(spread > 1e-5 * np.abs(means), spread, np.nan)
    return (values - means[calendar]) / spread[calendar]


def _held(values: np.ndarray, history: History, months: range) -> tuple[np.ndarray, np.ndarray]:
    """The values in ``months``, each gap filled from before it, and their age in months."""
    if history.first is None:
        return values, np.zeros_like(values)
    wanted = np.arange(months.start, months.stop) - history.first
    rows, seen = wanted.clip(0, len(values) - 1), np.isfinite(values)
    if (seen == seen[0]).all():
        latest, taken = rows[:, None], values[rows]
    else:
        latest = np.maximum.accumulate(seen * np.arange(len(values), dtype=np.int16)[:, None])[rows]
        taken = np.take_along_axis(values, latest, 0)
    age = (wanted[:, None] - latest).astype(np.float32)
    return np.where((age >= 0) & (age <= history.hold), taken, np.float32("nan")), age


def features(inputs: Sequence[Input], histories: Sequence[History | None], months: range) -> np.ndarray:
    """(units, months, channels). Every channel of an input is zero where it is missing."""
    units = next(history for history in histories if history).values.shape[1]
    out = np.zeros((sum(item.width for item in inputs), len(months), units), np.float32)
    for item, history, channels in zip(inputs, histories, value_channels(inputs), strict=True):
        if history is None:
            continue
        planes = []
        if item.scales:
            reach = max(item.scales)
            unusual = anomalies(history).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
            recent, age = _held(unusual, history, range(months.start - reach, months.stop))
            # A month that was not observed counts as normal.
            sums = np.cumsum(np.where(np.isnan(recent), np.float32(0), recent), 0)
            planes = [(sums[reach:] - sums[reach - k : -k]) / np.float32(k**0.75) for k in item.scales]
            seen, age = np.isfinite(recent[reach:]), age[reach:]
        if item.level:
            level, age = _held(history.values, history, months)
            seen = np.isfinite(level)
            planes.insert(0, np.where(seen, (level - item.level[0]) / item.level[1], 0).clip(-5, 5))
        for channel, plane in enumerate([1, np.log1p(age.clip(0)), *planes], channels.start - 2):
            np.multiply(plane, seen, out=out[channel], casting="unsafe")
    return np.ascontiguousarray(out.transpose(2, 1, 0))


def similar_zones(signatures: np.ndarray) -> np.ndarray:
    """(2, edges) from the 8 most similar of (zones, channels), to each zone."""
    from scipy.spatial import KDTree

    # Zones that share a weather series are one point, so that their order does not pick the neighbours.
    points, first, which = np.unique(signatures, axis=0, return_index=True, return_inverse=True)
    count = min(_SIMILAR_ZONES + 1, len(points))
    nearest = KDTree(points).query(points, list(range(min(2, count), count + 1)))[1]
    return np.stack([first[nearest[which]].ravel(), np.arange(len(signatures)).repeat(nearest.shape[1])])
