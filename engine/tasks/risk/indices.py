"""SPI, SPEI, VCI and VHI: the standard drought indices, reported beside the model's classes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ....jobs.risk import RiskZoning
from ...run import Run
from .features import LEAST_YEARS, History
from .months import days_in
from .names import NDVI, PET, PRECIPITATION, SURFACE, TEMPERATURE
from .selection import normal_months, settled, with_role
from .variable import Variable

NAMES = ("spi", "spei", "vci", "vhi")
_LIMIT, _LEAST_VALUES = 3.09, LEAST_YEARS - 1
Ranker = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _by_calendar_month(history: History, values: np.ndarray, months: np.ndarray, rank: Ranker) -> np.ndarray:
    """(months, units): each month ranked among the same month of the other years."""
    rows = months - (history.first or 0)
    result = np.full((len(rows), values.shape[1]), np.nan, np.float32)
    inside = (rows >= 0) & (rows < len(values))
    for row in np.unique(rows[inside] % 12):
        chosen, past = inside & (rows % 12 == row), history.reference(values, row)
        if len(past):
            with np.errstate(all="ignore"):
                ranks = rank(values[rows[chosen]], past)
            result[chosen] = np.where(np.isfinite(past).sum(0) >= _LEAST_VALUES, ranks, np.nan)
    return result


def _totals(values: np.ndarray, scale: int) -> np.ndarray:
    padded = np.pad(values, ((scale - 1, 0), (0, 0)), constant_values=np.nan)
    return np.lib.stride_tricks.sliding_window_view(padded, scale, 0).sum(2, dtype=float)


def _normal(chances: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(chances).clip(-_LIMIT, _LIMIT)


def _gamma(values: np.ndarray, past: np.ndarray) -> np.ndarray:
    """Thom's estimate of the gamma distribution, with dry months as a mass at zero."""
    from scipy.special import gammainc

    wet = past > 0
    count = wet.sum(0)
    mean = np.where(wet, past, 0).sum(0) / count
    a = np.log(mean) - np.log(np.where(wet, past, 1)).sum(0) / count
    shape, dry = (1 + np.sqrt(1 + 4 * a / 3)) / (4 * a), 1 - count / np.isfinite(past).sum(0)
    return _normal(dry + (1 - dry) * gammainc(shape, values * shape / mean))


def _log_logistic(values: np.ndarray, past: np.ndarray) -> np.ndarray:
    """Fitted by unbiased probability-weighted moments (Begueria and others, 2014)."""
    count, rank, ordered = np.isfinite(past).sum(0), np.arange(len(past))[:, None], np.sort(past, 0)
    weights = 1, rank / (count - 1), rank * (rank - 1) / ((count - 1) * (count - 2))
    b0, b1, b2 = (np.nansum(ordered * weight, 0) / count for weight in weights)
    spread = 2 * b1 - b0
    shape = -(6 * b2 - 6 * b1 + b0) / spread
    shape = np.where(np.abs(shape) < 1e-6, 1e-6, shape)
    scale = spread * np.sinc(shape)
    location = b0 - scale * (1 / shape - np.pi / np.sin(shape * np.pi))
    reduced = -np.log((1 - shape * (values - location) / scale).clip(0)) / shape
    return _normal(1 / (1 + np.exp(-reduced)))


def _between_extremes(values: np.ndarray, past: np.ndarray) -> np.ndarray:
    low, high = np.fmin.reduce(past), np.fmax.reduce(past)
    return (100 * (values - low) / (high - low)).clip(0, 100)


def spi(rain: History, scale: int, months: np.ndarray) -> np.ndarray:
    return _by_calendar_month(rain, _totals(rain.values, scale), months, _gamma)


def spei(rain: History, demand: History, scale: int, months: np.ndarray) -> np.ndarray:
    """From precipitation and potential evapotranspiration in millimetres."""
    rows = np.arange(len(rain.values)) + (rain.first or 0) - (demand.first or 0)
    inside = (rows >= 0) & (rows < len(demand.values))
    balance = rain.values - np.where(inside[:, None], demand.values[rows * inside], np.nan)
    return _by_calendar_month(rain, _totals(balance, scale), months, _log_logistic)


def condition(history: History, months: np.ndarray) -> np.ndarray:
    """0 at the lowest value of that calendar month, and 100 at the highest. Of NDVI, this is the VCI."""
    return _by_calendar_month(history, history.values, months, _between_extremes)


def thornthwaite(celsius: History, latitudes: np.ndarray) -> History:
    """Potential evapotranspiration in millimetres a month."""
    months = range(celsius.first or 0, (celsius.first or 0) + len(celsius.values))
    normals = np.stack(
        [np.ma.masked_invalid(celsius.values[row::12]).mean(0).filled(np.nan) for row in range(12)]
    )
    heat = ((normals.clip(0) / 5) ** 1.514).sum(0).clip(1e-6)
    power = np.polyval([6.75e-7, -7.71e-5, 1.792e-2, 0.49239], heat)
    days = days_in(range(12 * 2001, 12 * 2002))
    middles = (days.cumsum() - days + days // 2)[:, None]
    declination = 0.4093 * np.sin(2 * np.pi * middles / 365 - 1.405)
    daylight = 2 / np.pi * np.arccos((-np.tan(np.radians(latitudes)) * np.tan(declination)).clip(-1, 1))
    length = daylight[np.array(months) % 12] * days_in(months)[:, None] / 30
    return replace(celsius, values=16 * length * (10 * celsius.values.clip(0) / heat) ** power)


def ingredients(
    variables: Sequence[Variable], chosen: Sequence[Variable | None], job: RiskZoning, run: Run
) -> dict[str, Variable]:
    """By role, the variables that are long enough and in the right units for an index."""
    found = {}
    for role in (PRECIPITATION, PET, TEMPERATURE, SURFACE, NDVI):
        variable = with_role(variables, role)
        if variable and not variable.is_categorical and normal_months(variable, job) >= 12 * LEAST_YEARS:
            found[role] = next((v for v in chosen if v and v.name == variable.name), None) or settled(
                variable, run
            )
    if PRECIPITATION in found and found[PRECIPITATION].meaning.is_anomaly:
        del found[PRECIPITATION]
    return found


def has_water_balance(found: Mapping[str, Variable]) -> bool:
    """Whether SPEI can be had. Unlike the other indices, it depends on the units."""

    def is_usual(role: str, low: float, high: float) -> bool:
        if role not in found or found[role].meaning.is_anomaly or found[role].meaning.says(r"\w*max\w*|tmmx"):
            return False
        values = found[role].seen_sample
        return bool(len(values)) and low < values.mean() < high

    has_demand = is_usual(PET, 8, 400) if PET in found else is_usual(TEMPERATURE, -30, 40)
    return is_usual(PRECIPITATION, 8, 1000) and has_demand


def drought_indices(
    found: Mapping[str, History],
    latitudes: np.ndarray | None,
    with_spei: bool,
    scale: int,
    months: np.ndarray,
) -> dict[str, np.ndarray]:
    """(months, units) of each index that the variables allow."""
    indices = {}
    if PRECIPITATION in found:
        indices["spi"] = spi(found[PRECIPITATION], scale, months)
    if with_spei and (PET in found or latitudes is not None):
        demand = found.get(PET) or thornthwaite(found[TEMPERATURE], np.asarray(latitudes))
        indices["spei"] = spei(found[PRECIPITATION], demand, scale, months)
    if NDVI in found:
        indices["vci"] = condition(found[NDVI], months)
        if heat := found.get(SURFACE) or found.get(TEMPERATURE):
            indices["vhi"] = (indices["vci"] + 100 - condition(heat, months)) / 2
    return indices
