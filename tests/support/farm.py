"""A simulated farm through 2021. It needs only NumPy, and shares no code with the model's own simulator."""

from datetime import date

import numpy as np

from support import CROP, SOIL

DATES = [date(2021, month, 15) for month in range(1, 13)]
NDVI = {
    "fallow": [0.45, 0.6, 0.45, 0.25, 0.19, 0.18, 0.17, 0.17, 0.17, 0.17, 0.2, 0.3],
    "maize": [0.17, 0.17, 0.17, 0.18, 0.25, 0.6, 0.86, 0.84, 0.55, 0.22, 0.17, 0.17],
    "wheat": [0.3, 0.45, 0.72, 0.85, 0.74, 0.3, 0.17, 0.16, 0.16, 0.16, 0.17, 0.2],
    "bare": [0.15] * 12,
}
# Four fields of 30 x 30 pixels, as (left, top, right, bottom).
BOXES = [(0, 0, 30, 30), (30, 0, 60, 30), (0, 30, 30, 60), (30, 30, 60, 60)]
COVERS = ("fallow", "maize", "wheat", "bare")


def farm(covers=COVERS, seed=0):
    """(12, 6, 60, 60) reflectance."""
    ndvi = np.zeros((12, 1, 60, 60), "float32")
    for (left, top, right, bottom), cover in zip(BOXES, covers):  # noqa: B905 - also runs in QGIS's Python
        ndvi[:, 0, top:bottom, left:right] = np.array(NDVI[cover])[:, None, None]
    leaves = ((ndvi - 0.15) / 0.72).clip(0, 1)
    values = leaves * np.array(CROP)[:, None, None] + (1 - leaves) * np.array(SOIL)[:, None, None]
    values[:, 2] = values[:, 3] * (1 - ndvi[:, 0]) / (1 + ndvi[:, 0])
    return (values * np.random.default_rng(seed).normal(1, 0.01, values.shape)).astype("float32")
