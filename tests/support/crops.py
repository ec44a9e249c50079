"""Simulated crop seasons. Only NumPy is needed, so every suite can use them."""

from datetime import date, timedelta

import numpy as np

START = date(2021, 3, 1)
DAYS = np.arange(0, 270, 6)
# The middle of early, development, full canopy and senescence in ``summer_crop``.
STAGE_DAYS = (54, 96, 150, 216)


def day(number, start=START):
    return start + timedelta(int(number))


def summer_crop(days, delay=0):
    """The NDVI of maize that greens up from day 85 and dries from day 175."""
    knots = [70, 85, 105, 125, 175, 200, 225], [0.18, 0.27, 0.6, 0.86, 0.84, 0.55, 0.22]
    return np.interp(np.subtract(days, delay), *knots).astype("float32")


def farmland(days=DAYS, side=40):
    """(dates, side, side) NDVI in four strips: maize, maize sown 24 days later, forest, and water."""
    strips = [summer_crop(days), summer_crop(days, 24), np.full(len(days), 0.85), np.full(len(days), -0.2)]
    ndvi = np.repeat(np.transpose(strips), side // 4, 1)[:, None].repeat(side, 1)
    return (ndvi + np.random.default_rng(0).normal(0, 0.01, ndvi.shape)).astype("float32")


def band_names(days=DAYS, start=START):
    return [f"{day(number, start)} ndvi" for number in days]


def write_table(path, curves, days=DAYS, start=START, column="ndvi", crop=lambda name: "maize"):
    """``curves`` maps an id to its values on ``days``. NaN is left out."""
    rows = [
        f"{name},{crop(name)},{day(number, start)},{value:.4f}"
        for name, values in curves.items()
        for number, value in zip(days, values)  # noqa: B905 - QGIS may bring Python 3.9
        if np.isfinite(value)
    ]
    path.write_text("\n".join([f"id,crop,date,{column}", *rows]))
    return path
