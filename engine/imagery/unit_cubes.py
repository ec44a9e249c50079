"""Units that each have their own dates, laid out on dates that they share."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .unit_series import UnitSeries

_CHUNK_UNITS = 2048


def cubes(series: UnitSeries, first: int, last: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each run of units, the ordinals of their days in a period, and (days, bands, units) values."""
    for start in range(0, series.days.shape[1], _CHUNK_UNITS):
        days, values = (array[..., start : start + _CHUNK_UNITS] for array in (series.days, series.values))
        row, unit = np.nonzero((days >= max(first, 1)) & (days <= last))
        shared, position = np.unique(days[row, unit], return_inverse=True)
        cube = np.full((len(shared), *values.shape[1:]), np.nan, np.float32)
        cube[position, :, unit] = values[row, :, unit]
        yield shared, cube


def by_age(series: UnitSeries, units: np.ndarray, days: np.ndarray, lookback: int) -> np.ndarray:
    """(lookback + 1, bands, units): row n is what each unit showed n days before its own day, or NaN."""
    ages = days - series.days[:, units]
    row, column = np.nonzero((ages >= 0) & (ages <= lookback))
    values = np.full((lookback + 1, len(series.bands), len(units)), np.nan, np.float32)
    values[ages[row, column], :, column] = series.values[row, :, units[column]]
    return values


def only_bands(series: UnitSeries, bands: list[str]) -> UnitSeries:
    """The series with just these bands. A day on which none of them was seen becomes 0."""
    values = series.select(bands)
    return replace(series, bands=tuple(bands), values=values, days=series.days * np.isfinite(values).any(1))


def some_units(series: UnitSeries, which: np.ndarray) -> UnitSeries:
    return UnitSeries(
        series.units.iloc[which], series.bands, series.days[:, which], series.values[..., which]
    )
