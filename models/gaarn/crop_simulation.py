"""Simulated greenness of crops and other land, and what a satellite would see of a daily curve."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...engine.tasks.crops.stages import DEVELOPMENT, EARLY, FULL_CANOPY, NO_CYCLE, SENESCENT
from .series import STAGE
from .series_training import Samples

DAYS = 1130
# (day, share of full cover, the stage that begins there or None)
Knot = tuple[float, float, int | None]
Uniform = Callable[[float, float], float]


@dataclass(frozen=True)
class Curves:
    """Daily (curves, days) arrays. ``kinds`` names the land of each curve."""

    ndvi: np.ndarray
    evi: np.ndarray
    stages: np.ndarray
    kinds: np.ndarray


def _summer_crop(u: Uniform, day: float, pace: float = 1) -> list[Knot]:
    """Maize or soybean, with the stage boundaries of ground cameras."""
    closed = day + u(14, 29) * pace
    turning = closed + u(45, 70) * pace
    top, drying = u(0.74, 0.97), u(28, 60) * pace
    return [
        (day - u(15, 25) * pace, 0, None),
        (day, u(0.04, 0.16), DEVELOPMENT),
        (closed, u(0.28, 0.58), FULL_CANOPY),
        (closed + 18 * pace, u(0.72, 0.95), None),
        (closed + (turning - closed) * u(0.55, 0.7), 1, None),
        (turning, top, SENESCENT),
        (turning + drying / 2, top * u(0.4, 0.7), None),
        (turning + drying, 0.04, None),
    ]


def _slow_crop(u: Uniform, day: float) -> list[Knot]:
    """Cotton, beet or a spring cereal, in development until the canopy has closed."""
    closed = day + u(45, 70)
    turning = closed + u(30, 75)
    return [
        (day - u(20, 35), 0, None),
        (day, u(0.12, 0.3), DEVELOPMENT),
        (closed - 12, u(0.85, 1), None),
        (closed, 1, FULL_CANOPY),
        (turning, u(0.7, 0.9), SENESCENT),
        (turning + u(20, 55), 0.04, None),
    ]


def _winter_cereal(u: Uniform, day: float) -> list[Knot]:
    """Tillers through winter, and is in development from stem elongation (``day``) to flowering."""
    winter, flowering, spring = u(0.05, 0.62) ** 2, day + u(40, 56), day - u(28, 46)
    ripening, emergence = flowering + u(16, 30), spring - u(30, 130)
    return [
        (emergence, 0, EARLY),
        (min(emergence + 45, spring - 5), winter * u(0.7, 1.2), None),
        (spring, winter, None),
        (day, min(0.9, winter + u(0.42, 0.6)), DEVELOPMENT),
        (day + u(12, 26), 1, None),
        (flowering, u(0.88, 1), FULL_CANOPY),
        (ripening, u(0.6, 0.85), SENESCENT),
        (ripening + u(16, 30), 0.03, None),
    ]


def _hay(u: Uniform, day: float) -> list[Knot]:
    """Cut three to five times. A cut sward is early again until it regrows."""
    knots: list[Knot] = [(day - 20, u(0.15, 0.4), None), (day, 0.45, DEVELOPMENT)]
    for _ in range(int(u(3, 6))):
        closed = day + u(12, 22)
        cut, stubble = closed + u(8, 25), u(0.1, 0.35)
        day = cut + u(7, 12)
        knots += [(closed, 0.85, FULL_CANOPY), (cut - 1, u(0.9, 1), None), (cut, stubble, EARLY)]
        knots += [(day, stubble + 0.15, DEVELOPMENT)]
    return [*knots, (day + 25, 0.7, FULL_CANOPY), (day + 45, 0.6, SENESCENT), (day + 80, 0.25, None)]


def _year(kind: str, u: Uniform, day: float) -> list[Knot]:
    if kind == "double":
        first = _summer_crop(u, day, u(0.7, 1))
        return first + _summer_crop(u, first[-1][0] + u(20, 40), u(0.8, 1.2))
    if kind == "cereal and summer":
        first = _winter_cereal(u, day - 60)
        return first + _summer_crop(u, first[-1][0] + u(25, 40), u(0.75, 0.95))
    if kind == "covered":  # Weeds or a cover crop, ended before sowing.
        ended = day - u(15, 45)
        weeds: list[Knot] = [
            (ended - 130, 0.08, None),
            (ended - u(10, 45), u(0.1, 0.55), None),
            (ended, 0.04, None),
        ]
        return weeds + _summer_crop(u, day)
    if kind == "summer":
        return _summer_crop(u, day)
    if kind == "slow":
        return _slow_crop(u, day - 30)
    return _hay(u, day - 40) if kind == "hay" else _winter_cereal(u, day - 60)


def _cropland(kind: str, u: Uniform) -> tuple[np.ndarray, np.ndarray]:
    knots: list[Knot] = []
    for year in range(-1, 4):
        more = _year(kind, u, 365 * year + 150 + u(-18, 18))
        knots += [knot for knot in more if not knots or knot[0] > knots[-1][0]]
    days, stages = np.arange(DAYS), np.zeros(DAYS, np.int8)
    for day, _, stage in knots:
        if stage is not None:
            stages[days >= day] = stage
        if stage == SENESCENT:  # Months after harvest, the field is waiting for its next crop.
            stages[days >= day + 150] = EARLY
    cover = np.interp(days, [knot[0] for knot in knots], [knot[1] for knot in knots])
    return gaussian_filter1d(cover, 1 if kind == "hay" else 3.5), stages


def _other_land(u: Uniform) -> np.ndarray:
    """The NDVI of water, bare or built land, evergreen cover, or deciduous forest."""
    days, draw = np.arange(DAYS), u(0, 1)
    wave = np.sin(days * 2 * np.pi / 365)
    if draw < 0.15:
        return u(-0.5, 0) + u(0, 0.08) * wave
    if draw < 0.45:
        return u(0.02, 0.4) + u(0, 0.05) * wave
    if draw < 0.85:
        return u(0.4, 0.9) + u(0, 0.07) * wave
    low, summer = u(0.38, 0.55), u(150, 200)
    shape = np.interp(days % 365, [100, 125, 90 + summer, 135 + summer], [0, 1, 0.85, 0])
    return low + (u(0.82, 0.92) - low) * gaussian_filter1d(shape, 4)


def ndvi_to_evi(ndvi: np.ndarray) -> np.ndarray:
    """A typical relation: NDVI saturates where EVI still rises."""
    return np.interp(ndvi, *_RELATION).astype(np.float32)


def evi_to_ndvi(evi: np.ndarray) -> np.ndarray:
    return np.interp(evi, *_RELATION[::-1]).astype(np.float32)


_RELATION = ((-1, 0, 0.2, 0.5, 0.7, 0.82, 0.9, 0.95), (-0.2, 0, 0.12, 0.31, 0.47, 0.62, 0.76, 0.95))
_KINDS = {
    "summer": 0.12, "covered": 0.11, "slow": 0.06, "cereal": 0.33, "double": 0.09, "cereal and summer": 0.04,
    "hay": 0.09, "other": 0.16,
}  # fmt: skip


def simulate(count: int, random: np.random.Generator, kind: str | None = None) -> Curves:
    """Three years of each of ``count`` places, of one kind of land or a mix."""
    u, curves = random.uniform, []
    for own in (
        random.choice(list(_KINDS), count, p=list(_KINDS.values())) if kind is None else [kind] * count
    ):
        if own == "other":
            ndvi, stages = _other_land(u), np.full(DAYS, NO_CYCLE, np.int8)
            evi = ndvi_to_evi(ndvi) * u(0.7, 1)
        else:
            (cover, stages), soil, vigour = _cropland(own, u), u(0.1, 0.3), 1 - u(0, 0.7) ** 2
            bend = u(1, 2.6) * vigour
            ndvi = soil + (u(0.86, 0.95) * vigour**0.5 - soil) * np.expm1(-bend * cover) / np.expm1(-bend)
            evi = soil * 0.58 + (u(0.66, 0.92) * vigour - soil * 0.58) * cover
        drift = gaussian_filter1d(random.standard_normal(DAYS), 8) * u(0, 0.12)
        curves.append(((ndvi + drift).astype(np.float32), (evi + drift).astype(np.float32), stages, own))
    return Curves(*map(np.stack, zip(*curves, strict=True)))


def past(daily: np.ndarray, curves: np.ndarray, days: np.ndarray, lookback: int) -> np.ndarray:
    """(lookback + 1, units): each curve counted back from its own day, with NaN before it starts."""
    earlier = days - np.arange(lookback + 1)[:, None]
    return np.where(earlier >= 0, daily[curves, earlier.clip(0)], np.float32("nan"))


def observe(
    clean: np.ndarray,
    random: np.random.Generator,
    noisy: float = 1,
    newest: np.ndarray | int = 0,
    longest_wait: int = 64,
    oldest: np.ndarray | None = None,
) -> np.ndarray:
    """Keep a satellite's dates of (ages, units) values, with a late start, gaps, noise and missed cloud.

    Args:
        noisy: Scales the noise, for values that have some already.
        newest, longest_wait: The least and the most age of a unit's latest observation.
        oldest: The age at which each series starts. By default it is random.
    """
    ages, count = np.arange(len(clean), dtype=np.int16)[:, None], clean.shape[1]
    step = random.choice([1, 1, 2, 3, 5, 5, 5, 8, 10, 16, 30], count)
    wait = np.where(random.random(count) < 0.1, longest_wait, step + 8)
    last = newest + np.where(random.random(count) < 0.6, 0, random.integers(0, wait))
    starts = random.integers(15, int(len(clean) * 1.3), count) if oldest is None else oldest
    first = np.maximum(last + 2 * step, starts)
    cloudy = random.uniform(-0.3, 0.7, count) * np.where(step > 10, 0.4, 1)
    age, unit = np.nonzero(
        (ages >= last) & (ages <= first) & ((ages - last.astype("i2")) % step.astype("i2") == 0)
    )
    clear = (random.random(len(age)) > cloudy[unit]) | (age == last[unit])
    age, unit = age[clear], unit[clear]
    noise, haze = (np.maximum(random.uniform(-top / 3, top, count), 0) * noisy for top in (0.035, 0.1))
    dips = (random.random(len(age)) < haze[unit]) * random.uniform(0.1, 0.8, len(age))
    values = np.full_like(clean, np.nan)
    values[age, unit] = clean[age, unit] * (1 - dips) + random.standard_normal(len(age)) * noise[unit]
    return values


def stage_samples(pool: Curves, count: int, random: np.random.Generator) -> Samples:
    """Simulated series on random days, as NDVI or as EVI."""
    curves, days = random.integers(len(pool.ndvi), size=count), random.integers(400, DAYS, size=count)
    is_evi, clean = random.random(count) < 0.35, np.empty((STAGE.lookback_days + 1, count), np.float32)
    for daily, own in ((pool.evi, is_evi), (pool.ndvi, ~is_evi)):
        clean[:, own] = past(daily, curves[own], days[own], STAGE.lookback_days)
    stages = past(pool.stages, curves, days, STAGE.lookback_days)
    # Most users start a series some weeks before the crop emerges. The rest start it at any time.
    began = ((stages[:-1] == DEVELOPMENT) & (stages[1:] != DEVELOPMENT)).argmax(0)
    in_season = np.isin(stages[0], (DEVELOPMENT, FULL_CANOPY, SENESCENT))
    # A winter crop is usually followed from the end of winter, when the snow and the cloud lift.
    kinds = pool.kinds[curves]
    lead = random.integers(15, np.where(kinds == "cereal", 60, 100))
    usual = np.where(in_season, began + lead, random.integers(5, 110, count))
    is_usual = (random.random(count) < 0.5) & (stages[0] != NO_CYCLE)
    values = observe(clean, random, oldest=np.where(is_usual, usual, random.integers(60, 600, count)))
    told = random.random(count) < 0.3
    hints = [is_evi, told & (kinds == "cereal"), told & np.isin(kinds, ("summer", "covered", "double"))]
    return Samples(values[:, None], stages[0].astype(int), np.array(hints, np.float32))
