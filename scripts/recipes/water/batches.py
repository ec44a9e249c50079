"""Training batches: real patches and spectra, mixed, shaded, veiled and stripped of bands."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ....models.gaarn.water_training import Patches
from . import simulation
from .simulation import uniform
from .sources import CLOUD, LAND, UNKNOWN, WATER, Source

# The share of water above which a mixed pixel is water, and below which it is land.
WATER_SHARE, LAND_SHARE = 0.58, 0.45
DARKEST_SHADOW = 0.035
_POOL_SIZE = 3000
_ICY = ("snow", "shadowed_snow", "ice")


class Pool:
    """Patches cut from the sources, drawn evenly from each region and class."""

    def __init__(self, sources: list[Source], side: int, random: Generator, shores: bool = True) -> None:
        values, labels, groups = [], [], []
        for source in sources:
            for stratum, where in _strata(source, shores).items():
                if not len(places := np.argwhere(where)):
                    continue
                rows, columns = places[random.integers(len(places), size=_POOL_SIZE)].T[..., None, None]
                if source.cover is None:
                    steps = np.arange(side) - side // 2
                    rows = (rows + steps[:, None]).clip(0, where.shape[0] - 1)
                    columns = (columns + steps).clip(0, where.shape[1] - 1)
                shape = (_POOL_SIZE, side, side)
                values.append(np.broadcast_to(source.values[:, rows, columns], (len(source.values), *shape)))
                labels.append(np.broadcast_to(source.labels[rows, columns], shape))
                groups.append(
                    (source.region, stratum, source.top_of_atmosphere, min(1, len(places) / 200) ** 0.5)
                )
        self.values, self.labels = np.concatenate(values, 1), np.concatenate(labels).astype("uint8")
        regions, self.strata, self.top_of_atmosphere, sizes = map(np.array, zip(*groups, strict=True))
        twins = (regions[:, None] == regions) & (self.strata[:, None] == self.strata)
        self.weights, self.random = sizes / twins.sum(1), random

    def draw(self, stratum: str, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values, labels, and per patch whether it is top-of-atmosphere."""
        weights = self.weights * (self.strata == stratum)
        group = self.random.choice(len(weights), count, p=weights / weights.sum())
        which = group * _POOL_SIZE + self.random.integers(_POOL_SIZE, size=count)
        return self.values[:, which], self.labels[which], self.top_of_atmosphere[group][:, None, None]


def _strata(source: Source, shores: bool) -> dict[str, np.ndarray]:
    land, water = source.labels == LAND, source.labels == WATER
    strata = {"land": land, "water": water, "cloud": source.labels == CLOUD}
    if source.cover is not None:
        icy = np.isin(source.cover, _ICY)[:, None]
        return {**strata, "land": land & ~icy, "snow": icy}
    if shores:
        strata["shore"] = ndimage.binary_dilation(land, iterations=2) & ndimage.binary_dilation(
            water, iterations=2
        )
    return strata


def _mosaic(array: np.ndarray) -> np.ndarray:
    """Lay patches side by side, so that nearly every pixel has 8 neighbours, as in a real image."""
    channels, count, side, _ = array.shape
    return (
        array.reshape(channels, 8, count // 8, side, side).swapaxes(2, 3).reshape(channels, 1, 8 * side, -1)
    )


def _with_terrain(random: Generator, values: np.ndarray, allowed: np.ndarray, shaded: np.ndarray) -> Patches:
    if random.random() < 0.7:
        return Patches(_mosaic(values), _mosaic(allowed))
    elevation = simulation.terrain(random, allowed[WATER], shaded)
    # Patches have unrelated heights, so they are not joined.
    return Patches(values, allowed, np.stack([elevation, np.ones_like(elevation)]))


class OpticalBatches:
    """Draws batches of optical patches."""

    side = 4

    def __init__(self, sources: list[Source], random: Generator) -> None:
        self.pool, self.random = Pool(sources, self.side, random), random

    def _real(self, stratum: str, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values, labels, and the path radiance that was taken out of the values."""
        values, labels, top = self.pool.draw(stratum, count)
        path = simulation.path_radiance(self.random, count) * top
        return (values - path).clip(-0.01), labels, np.minimum(path, values + 0.01)

    def _simulated(self, spectra: np.ndarray, label: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape = (spectra.shape[1], self.side, self.side)
        values = spectra * (1 + 0.02 * self.random.standard_normal(shape, "float32"))
        return values, np.full(shape, label, "uint8"), np.zeros_like(values)

    def _shorelines(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (land, is_land, _), (water, is_water, _) = self._real("land", count), self._real("water", count)
        inward = simulation.ramp(self.random, count, self.side)
        channel = uniform(self.random, 0.5, 1.5, count) - np.abs(inward)
        inward = np.where(self.random.random((count, 1, 1)) < 0.4, channel, inward)
        share = (0.5 + inward * uniform(self.random, 0.2, 1, count)).clip(0, 1)
        labels = np.select([share > WATER_SHARE, share < LAND_SHARE], [WATER, LAND], UNKNOWN).astype("uint8")
        labels[(is_land != LAND) | (is_water != WATER)] = UNKNOWN
        # Sentinel-2's shortwave bands have pixels twice as wide, so they see more of the bank.
        blurred = ndimage.uniform_filter(share, (1, 3, 3), mode="nearest")
        coarse = share + (blurred - share) * uniform(self.random, 0, 1, count)
        shares = np.stack([share] * 4 + [coarse] * 2)
        return shares * water + (1 - shares) * land, labels, np.zeros_like(land)

    def _roofs(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """White specks on land, which only their surroundings tell from cloud."""
        values, labels, path = self._real("land", count)
        roof = self.random.random(labels.shape) < 0.2
        return (
            np.where(roof, simulation.cloud(self.random, count), values),
            np.where(roof, LAND, labels),
            path,
        )

    def __call__(self) -> Patches:
        random = self.random
        parts = {
            "land": self._real("land", 96),
            "concrete": self._simulated(simulation.concrete(random, 8), LAND),
            "water": self._real("water", 104),
            "shore": self._real("shore", 40),
            "mixed": self._shorelines(48),
            "snow": self._real("snow", 20),
            "cloud": self._real("cloud", 20),
            "roofs": self._roofs(8),
            "odd land": self._simulated(simulation.odd_land(random, 24), LAND),
            "odd water": self._simulated(simulation.odd_water(random, 12), WATER),
            "made snow": self._simulated(simulation.snow(random, 12), LAND),
            "made cloud": self._simulated(simulation.cloud(random, 8), CLOUD),
        }
        values, labels, path = (np.concatenate(arrays, -3) for arrays in zip(*parts.values(), strict=True))
        origin = np.repeat(list(parts), [len(part[1]) for part in parts.values()])[:, None, None]
        allowed = labels == np.arange(3)[:, None, None, None]
        count = len(labels)

        def chance(share: float) -> np.ndarray:
            return random.random((count, 1, 1)) < share

        shaded = np.isin(origin, ["land", "made snow"]) & chance(0.35) | (origin == "water") & chance(0.08)
        values = values * np.where(shaded, simulation.shade(random, count), 1)
        # The darkest shadow cannot be told from dark water, so it teaches nothing.
        allowed[LAND] &= ~shaded | (values[3] > DARKEST_SHADOW)
        haze = np.where(chance(0.2), uniform(random, 0, 0.55, count) ** 2, 0)
        haze = np.where(
            (origin == "water") & chance(0.25),
            uniform(random, 0.02, 0.14, count),
            haze,
        )
        haze = np.where(shaded & chance(0.5), uniform(random, 0, 0.03, count), haze)
        values = values * (1 - haze) + haze * simulation.veil(random, count)
        labelled = allowed.any(0)
        allowed[CLOUD] |= labelled & (haze > 0.04)
        allowed[WATER] &= haze < 0.1
        allowed[LAND] &= (haze < 0.22) | np.isin(origin, ["snow", "made snow"])
        values = values + np.where(chance(0.5), path, simulation.path_radiance(random, count) * chance(0.4))
        values = values * uniform(random, 0.85, 1.15, count) * random.normal(1, 0.025, (6, count, 1, 1))
        values += random.normal(0, 0.002, (6, count, 1, 1)) + 0.0015 * random.standard_normal(
            values.shape, "float32"
        )
        four = chance(0.35)
        values[4:] = np.where(four, np.nan, values[4:])
        values[5] = np.where(chance(0.1), np.nan, values[5])
        # Without the shortwave infrared, snow cannot be told from cloud, nor concrete from muddy water.
        allowed[CLOUD] |= labelled & four & np.isin(origin, ["snow", "made snow"])
        allowed &= ~(four & (origin == "concrete"))
        order = random.permutation(count)
        return _with_terrain(random, values[:, order], allowed[:, order], shaded[order])


class RadarBatches:
    """Draws batches of radar patches."""

    def __init__(self, sources: list[Source], random: Generator) -> None:
        self.pool, self.random = Pool(sources, 12, random, shores=False), random

    def __call__(self) -> Patches:
        random, count = self.random, 48
        parts = [self.pool.draw("land", 26), self.pool.draw("water", 22)]
        values, labels, _ = (np.concatenate(arrays, -3) for arrays in zip(*parts, strict=True))
        values = values + random.normal(0, 0.8, (count, 1, 1)) + random.normal(0, 0.5, (2, count, 1, 1))
        # Smooth bare soil is dark in VV, but unlike water it keeps much of its VH.
        bare = (np.arange(count) < 7)[:, None, None] & (labels == LAND)
        values = values - bare * uniform(random, 2, 6, count) * np.array([1, 0.2])[:, None, None, None]
        # Many users filter the speckle first.
        smooth = random.random((count, 1, 1)) < 0.25
        values = np.where(
            smooth, ndimage.uniform_filter(np.nan_to_num(values, nan=-12), (1, 1, 3, 3)), values
        )
        values[1] = np.where(random.random((count, 1, 1)) < 0.15, np.nan, values[1])
        allowed = labels == np.arange(2)[:, None, None, None]
        if random.random() < 0.7:
            return Patches(values, allowed)
        # Radar shadow is as dark as water, and only its slope gives it away.
        shadow = (np.arange(count) >= count - 4)[:, None, None]
        allowed = np.where(shadow, np.stack([allowed.any(0), np.zeros_like(allowed[0])]), allowed)
        elevation = simulation.terrain(random, allowed[WATER], np.zeros_like(shadow))
        elevation += shadow * uniform(random, 0.3, 1, count) * simulation.ramp(random, count, 12)
        return Patches(values, allowed, np.stack([elevation, np.ones_like(elevation)]))
