"""Vegetation indices from reflectance."""

from collections.abc import Mapping

import numpy as np

INGREDIENTS = {"ndvi": ("red", "nir"), "evi": ("blue", "red", "nir")}


def compute_index(name: str, bands: Mapping[str, np.ndarray]) -> np.ndarray:
    """NDVI or EVI between -1 and 1, with NaN where a band is NaN."""
    # Surface reflectance can be slightly negative, which would flip or blow up a ratio.
    red, nir = np.maximum(bands["red"], 1e-4), np.maximum(bands["nir"], 1e-4)
    if name == "ndvi":
        return (nir - red) / (nir + red)
    return (2.5 * (nir - red) / np.maximum(nir + 6 * red - 7.5 * bands["blue"] + 1, 0.1)).clip(-1, 1)
