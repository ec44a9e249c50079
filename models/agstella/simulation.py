"""Simulated seasons of crops, hay, orchards, pasture, weedy fallow and other land.

No real set has every class, and each has its own sensor, so a network that saw only those would
learn the sets. Days are those of the local year.
"""

from collections.abc import Callable

import numpy as np

from ...engine.tasks.fallow.curves import YEAR
from .views import Observed

NONE, FALLOW, PASTURE, CROPLAND = range(4)
# Blue, green, red, NIR, SWIR1 and SWIR2.
_SOIL, _LEAF = (0.09, 0.13, 0.17, 0.25, 0.31, 0.24), (0.025, 0.055, 0.03, 0.42, 0.17, 0.075)
_WATER, _ROOF = (0.04, 0.05, 0.035, 0.022, 0.012, 0.008), (0.14, 0.16, 0.17, 0.21, 0.21, 0.19)
_HAZE = (1, 0.95, 0.9, 0.9, 0.7, 0.6)


class _Shapes:
    """Random (dates, units) curves."""

    def __init__(self, days: np.ndarray, units: int, random: np.random.Generator) -> None:
        self.days, self.units, self.random = days[:, None], units, random

    def draw(self, low: float, high: float) -> np.ndarray:
        return self.random.uniform(low, high, self.units)

    def chance(self, share: float) -> np.ndarray:
        return self.random.random(self.units) < share

    def pulse(self, start: np.ndarray, end: np.ndarray, slowest: float = 11) -> np.ndarray:
        """From 0 to 1 at ``start`` and back at ``end``, around the year."""
        half = (end - start) / 2
        since = (self.days - start - half + YEAR / 2) % YEAR - YEAR / 2
        rise, fall = (1 + np.tanh((half + side * since) / self.draw(8, 2 * slowest)) for side in (1, -1))
        return rise * fall / 4

    def wobble(self, size: float) -> np.ndarray:
        waves = [np.sin(self.days / self.draw(9, 35) + self.draw(0, 7)) for _ in range(2)]
        return (waves[0] + waves[1]) * self.draw(0, size)

    def weeds(self, share: float) -> np.ndarray:
        """The flush that winter rain brings in a dry-summer climate, gone by late spring."""
        flush = self.pulse(self.draw(-45, 30), self.draw(60, 118))
        return flush * self.draw(0.05, 0.68) * self.chance(share)

    def winter(self, ndvi: np.ndarray, share: float) -> np.ndarray:
        """Frost and patchy snow."""
        cold = self.pulse(self.draw(-60, -5), self.draw(80, 140)) * self.chance(share)
        return ndvi + cold * (self.draw(0.05, 0.45) - ndvi)


def _fallow(s: _Shapes) -> np.ndarray:
    summer_weeds = s.pulse(s.draw(120, 220), s.draw(230, 300)) * s.draw(0, 0.1) * s.chance(0.3)
    # Where weeds grew, their straw lifts the NDVI of the summer.
    weedy = s.chance(0.65)
    ground = np.where(weedy, s.draw(0.12, 0.3), s.draw(0.07, 0.23))
    return ground + s.weeds(1) * weedy + summer_weeds + s.wobble(0.015)


def _summer_crop(s: _Shapes) -> np.ndarray:
    soil, start = s.draw(0.08, 0.3), s.draw(105, 205)
    crop = s.pulse(start, np.minimum(start + s.draw(55, 135), 305)) * (s.draw(0.42, 0.95) - soil)
    return soil + np.maximum(crop, s.weeds(0.25)) + s.wobble(0.02)


def _winter_crop(s: _Shapes) -> np.ndarray:
    soil, end = s.draw(0.08, 0.26), s.draw(128, 205)
    first = s.pulse(end - s.draw(55, 150), end) * (s.draw(0.45, 0.92) - soil)
    second = s.pulse(end + s.draw(35, 60), end + s.draw(100, 140)) * s.draw(0.2, 0.65) * s.chance(0.4)
    return soil + np.maximum(first, second) + s.wobble(0.02)


def _tropical_crops(s: _Shapes) -> np.ndarray:
    soil, start = s.draw(0.2, 0.36), s.draw(115, 175)
    end = start + s.draw(60, 95)
    first = s.pulse(start, end, 7) * (s.draw(0.82, 0.96) - soil)
    second = s.pulse(end + s.draw(20, 45), end + s.draw(95, 165)) * s.draw(0.15, 0.62) * s.chance(0.8)
    return soil + np.maximum(first, second) + s.wobble(0.02)


def _alfalfa(s: _Shapes) -> np.ndarray:
    regrowth = np.minimum(1, (s.days / s.draw(26, 42) + s.draw(0, 1)) % 1 * 1.7)
    cut = s.pulse(s.draw(80, 140), s.draw(270, 320)) * (1 - regrowth) * s.draw(0.4, 0.7)
    return s.winter(s.draw(0.6, 0.92) * (1 - cut), 0.3)


def _orchard(s: _Shapes) -> np.ndarray:
    """Deciduous trees and vines, from young to closed, which fade through a dry summer."""
    leaves = s.pulse(s.draw(60, 130), s.draw(290, 340)) * (0.11 + 0.45 * s.draw(0, 1) ** 1.5)
    fading = 1 - s.draw(0, 0.4) * ((s.days - 130) / 150).clip(0, 1)
    return s.draw(0.11, 0.3) + np.maximum(leaves * fading, 0.5 * s.weeds(0.4)) + s.wobble(0.015)


def _evergreen_orchard(s: _Shapes) -> np.ndarray:
    level = s.draw(0.33, 0.66)
    return (
        level + (0.9 - level) * s.pulse(s.draw(-60, 0), s.draw(50, 120), 20) * s.draw(0, 0.7) + s.wobble(0.02)
    )


def _temperate_pasture(s: _Shapes) -> np.ndarray:
    summer_dip = s.pulse(s.draw(170, 215), s.draw(225, 270)) * s.draw(0, 0.2)
    return s.winter(s.draw(0.5, 0.88) - summer_dip + s.wobble(0.08), 0.9)


def _tropical_pasture(s: _Shapes) -> np.ndarray:
    dry = s.draw(0.25, 0.42)
    rains = s.pulse(s.draw(85, 150), s.draw(310, 360), 25)
    return dry + rains * (s.draw(0.56, 0.78) - dry) + s.wobble(0.035)


def _forest(s: _Shapes) -> np.ndarray:
    bare = s.pulse(s.draw(-80, -50), s.draw(110, 140)) * s.draw(0.25, 0.55) * s.chance(0.4)
    return s.draw(0.78, 0.92) - bare + s.wobble(0.015)


def _water(s: _Shapes) -> np.ndarray:
    return s.draw(-0.5, -0.03) + s.wobble(0.06)


def _built(s: _Shapes) -> np.ndarray:
    return s.draw(-0.02, 0.08) + s.wobble(0.008)


# Each cover with its class, its share, and the range of its brightness.
_COVERS: tuple[tuple[Callable[[_Shapes], np.ndarray], int, float, tuple[float, float]], ...] = (
    (_fallow, FALLOW, 0.21, (0.65, 1.35)),
    (_summer_crop, CROPLAND, 0.11, (0.7, 1.35)),
    (_winter_crop, CROPLAND, 0.08, (0.7, 1.3)),
    (_tropical_crops, CROPLAND, 0.06, (0.8, 1.4)),
    (_alfalfa, CROPLAND, 0.04, (0.9, 1.3)),
    (_orchard, CROPLAND, 0.1, (0.7, 1.3)),
    (_evergreen_orchard, CROPLAND, 0.06, (0.7, 1.1)),
    (_temperate_pasture, PASTURE, 0.19, (0.8, 1.25)),
    (_tropical_pasture, PASTURE, 0.06, (0.8, 1.25)),
    (_forest, NONE, 0.05, (0.55, 0.9)),
    (_water, NONE, 0.025, (0.5, 2)),
    (_built, NONE, 0.015, (0.6, 1.4)),
)


def simulate(units: int, random: np.random.Generator) -> tuple[Observed, np.ndarray]:
    """Units that share one random calendar, and their classes."""
    step = random.choice([8, 10, 16, 20, 30.5])
    days = np.arange(random.uniform(0, step), YEAR, step)
    counts = random.multinomial(units, [cover[2] for cover in _COVERS])
    parts = []
    for (cover, _, _, brightness), count in zip(_COVERS, counts, strict=True):
        shapes = _Shapes(days, count, random)
        ndvi = cover(shapes) + random.normal(0, 1, (len(days), count)) * shapes.draw(0.003, 0.025)
        hazy = random.random(ndvi.shape) < shapes.draw(0, 0.5) * shapes.chance(0.6)
        ground = _WATER if cover is _water else _ROOF if cover is _built else _SOIL
        clean = _with_bands(ndvi.clip(-0.9, 0.96), ground, shapes.draw(*brightness), random)
        parts.append(_under_haze(clean, hazy * random.uniform(0, 0.2, ndvi.shape)))
    observed = Observed(days, np.concatenate(parts, 2).astype(np.float32))
    cloudiness = random.uniform(0, 0.3) + random.uniform(0, 0.7) * (np.abs(days - YEAR / 2) > 100)
    clear = random.random((len(days), units)) > cloudiness[:, None]
    return observed.only(clear), np.repeat([cover[1] for cover in _COVERS], counts)


def _with_bands(
    ndvi: np.ndarray, ground: tuple[float, ...], brightness: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(dates, BANDS, units): leaves over the ground, in the share that gives this NDVI."""
    dates, units = ndvi.shape
    cover = ((ndvi - 0.15) / 0.75).clip(0, 1)[:, None]
    tint = np.exp(random.normal(0, 0.07, (2, 6, units)).cumsum(1))
    tint /= tint[:, 3:4]
    wetness = random.uniform(0.8, 1.1, (dates, 1, units))
    bands = (1 - cover) * np.array(ground)[:, None] * tint[0] * wetness + cover * np.array(_LEAF)[
        :, None
    ] * tint[1]
    bands *= brightness
    red = bands[:, 3] * (1 - ndvi) / (1 + ndvi)
    bands[:, :2] *= (red / bands[:, 2])[:, None] ** 0.8
    bands[:, 2] = red
    return np.concatenate([ndvi[:, None], bands], 1)


def _under_haze(values: np.ndarray, thickness: np.ndarray) -> np.ndarray:
    """Thin cloud of a (dates, units) reflectance, which no mask caught."""
    values[:, 1:] += thickness[:, None] * (1 - values[:, 1:]) * np.array(_HAZE)[:, None]
    values[:, 0] = (values[:, 4] - values[:, 3]) / (values[:, 4] + values[:, 3])
    return values


def simulated_land_use(classes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(kinds, units) one-hot of a land-use map that is often wrong: cultivated, grass, forest, other."""
    chances = np.array(
        [[0.15, 0.15, 0.35, 0.35], [0.7, 0.22, 0.01, 0.07], [0.15, 0.8, 0.03, 0.02], [0.88, 0.08, 0.03, 0.01]]
    )
    kinds = (random.random(len(classes))[:, None] > chances.cumsum(1)[classes, :-1]).sum(1)
    return np.eye(4, dtype=np.float32)[:, kinds]
