"""What the labelled sets lack, simulated on and beside real spectra. Arrays are (bands, patches, side, side)."""

import numpy as np
from numpy.random import Generator

WAVELENGTHS_UM = np.array([0.49, 0.56, 0.665, 0.84, 1.61, 2.2], "float32")[:, None, None, None]


def uniform(random: Generator, low: float, high: float, count: int) -> np.ndarray:
    """One value per patch."""
    return random.uniform(low, high, (count, 1, 1)).astype("float32")


def ramp(random: Generator, count: int, side: int) -> np.ndarray:
    """Signed distance in pixels from a random line through each patch."""
    rows, columns = np.mgrid[:side, :side].astype("float32") - (side - 1) / 2
    angle = uniform(random, 0, 2 * np.pi, count)
    return rows * np.sin(angle) + columns * np.cos(angle) + uniform(random, -1.5, 1.5, count)


def _spectra(random: Generator, count: int, ranges: list[tuple[float, float]]) -> np.ndarray:
    """The first range is blue's; each further one is a band's ratio to the band before."""
    return np.cumprod([uniform(random, low, high, count) for low, high in ranges], 0)


def _any_of(random: Generator, count: int, kinds: list[list[tuple[float, float]]]) -> np.ndarray:
    which = random.integers(len(kinds), size=(count, 1, 1))
    return np.choose(which, [_spectra(random, count, kind) for kind in kinds])


def snow(random: Generator, count: int) -> np.ndarray:
    return _spectra(
        random, count, [(0.2, 1), (0.92, 1.15), (0.9, 1.06), (0.55, 0.98), (0.01, 0.14), (0.7, 1.1)]
    )


def cloud(random: Generator, count: int) -> np.ndarray:
    return _spectra(
        random, count, [(0.28, 1), (0.93, 1.01), (0.94, 1.03), (1, 1.15), (0.42, 0.95), (0.6, 0.92)]
    )


def odd_land(random: Generator, count: int) -> np.ndarray:
    """Asphalt and dark rock, burnt ground, bright sand, and wet mud."""
    kinds = [
        [(0.04, 0.16), (1, 1.2), (1, 1.15), (1.05, 1.4), (1.1, 1.45), (0.85, 1.05)],
        [(0.02, 0.05), (1, 1.35), (1, 1.35), (1.15, 1.7), (1.2, 2), (0.9, 1.2)],
        [(0.12, 0.36), (1.18, 1.45), (1.12, 1.4), (1.05, 1.25), (1, 1.3), (0.7, 1)],
        [(0.035, 0.1), (1.3, 1.6), (1.1, 1.6), (1.25, 1.7), (0.7, 1.2), (0.45, 0.8)],
    ]
    return _any_of(random, count, kinds)


def concrete(random: Generator, count: int) -> np.ndarray:
    """Paving and grey roofs, which can be as dark in the near-infrared as muddy water."""
    return _spectra(
        random, count, [(0.09, 0.25), (0.95, 1.25), (0.95, 1.2), (0.65, 1.1), (1.5, 2.4), (0.65, 1)]
    )


def odd_water(random: Generator, count: int) -> np.ndarray:
    """Black water, muddy water, flooded soil, and milky or shallow water."""
    kinds = [
        [(0.003, 0.03), (0.7, 1.6), (0.4, 1.1), (0.3, 1.4), (0.2, 0.9), (0.6, 1)],
        [(0.04, 0.13), (1.3, 1.6), (1, 1.45), (0.35, 1), (0.04, 0.25), (0.6, 0.95)],
        [(0.04, 0.11), (1.25, 1.6), (1, 1.45), (0.8, 1.25), (0.1, 0.5), (0.45, 0.8)],
        [(0.05, 0.17), (1.05, 1.5), (0.35, 0.85), (0.1, 0.45), (0.1, 0.7), (0.6, 1)],
    ]
    return _any_of(random, count, kinds)


def shade(random: Generator, count: int) -> np.ndarray:
    """The share of light left in shadow. Skylight is blue, so the infrared loses most."""
    sky = uniform(random, 0.3, 0.65, count) * (WAVELENGTHS_UM / 0.49) ** -uniform(random, 0.4, 1.2, count)
    return sky + (1 - sky) * uniform(random, 0, 0.6, count) ** 2


def veil(random: Generator, count: int) -> np.ndarray:
    """The spectrum of haze or thin cloud, relative to its brightness in the near-infrared."""
    tilt = (WAVELENGTHS_UM / 0.84) ** -uniform(random, -0.05, 0.6, count)
    # Haze also scatters in the near-infrared of the vegetation around.
    glow = np.where(np.float32(0.84) == WAVELENGTHS_UM, uniform(random, 1, 1.5, count), 1)
    return tilt * glow * np.where(WAVELENGTHS_UM > 1, uniform(random, 0.75, 1.25, count), 1)


def path_radiance(random: Generator, count: int) -> np.ndarray:
    """What a clear atmosphere adds at its top: Rayleigh scattering and some aerosol."""
    relative = WAVELENGTHS_UM / 0.49
    return (
        uniform(random, 0.05, 0.075, count) * relative**-4
        + uniform(random, 0.003, 0.03, count) * relative**-1.3
    )


def terrain(random: Generator, water: np.ndarray, shaded: np.ndarray) -> np.ndarray:
    """Elevation in pixel widths: nearly level under water, often steep in shade."""
    count, side = water.shape[:2]
    wet = water.any((1, 2), keepdims=True)
    steep = np.where(shaded & (random.random((count, 1, 1)) < 0.6), uniform(random, 0.2, 1, count), 0)
    slope = np.maximum(steep, uniform(random, 0, 0.85, count) ** 4)
    # A DEM is coarser and older than the image, so water near a shore often has some slope.
    slope = np.where(wet, uniform(random, 0, 0.8, count) ** 6, slope)
    bank = ~water * wet * uniform(random, 0, 0.6, count) ** 2
    noise = random.standard_normal(water.shape, "float32") * uniform(random, 0, 0.2, count) ** 2
    return slope * ramp(random, count, side) + bank + noise
