"""Helpers for every suite. This module needs only NumPy, since QGIS's environment has no rasterio."""

import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build" / "bin"
DATA = Path(os.environ.get("FIELDLENS_DATA") or ROOT.parent / "shared" / "data")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data is not in this checkout")

BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
WATER = (0.03, 0.045, 0.025, 0.012, 0.006, 0.004)
CROP = (0.03, 0.06, 0.04, 0.38, 0.17, 0.08)
SOIL = (0.09, 0.13, 0.17, 0.25, 0.33, 0.27)
# The upper left corner of simulated images, in UTM zone 33 north.
WEST, NORTH = 500_000, 5_000_000


def lake(height=120, width=160, seed=0):
    """Simulated reflectance of a lake between a crop and bare soil, and where the lake is."""
    rows, columns = np.mgrid[:height, :width]
    wet = np.hypot(rows / height - 0.5, columns / width - 0.5) < 0.3
    spectra = np.array([CROP, SOIL, WATER], "float32").T
    values = spectra[:, np.where(wet, 2, columns > width / 2)]
    return values * np.random.default_rng(seed).normal(1, 0.03, values.shape).astype("float32"), wet
