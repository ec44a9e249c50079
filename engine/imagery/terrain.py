"""A DEM on the working grid."""

import math
from dataclasses import replace

import numpy as np
from rasterio.enums import Resampling
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ..run import Run
from .band import single_band
from .reader import Reader

_VOID = (-math.inf, -1000.0)


class Terrain:
    """Elevation, interpolated so that a coarse DEM has slopes and not steps."""

    def __init__(self, layer: Layer, reader: Reader, run: Run) -> None:
        band = single_band(layer)
        if not reader.grid.crop(band.grid.bounds_in(reader.grid.crs)):
            raise InputError(f"DEM {layer.title} does not overlap the image. Choose a DEM of the same area.")
        run.outputs.protect(band.files)
        run.log(f"DEM: {layer.title}, read as metres.")
        self._band = replace(band, resampling=Resampling.bilinear, missing=(*band.missing, _VOID))
        self._reader, self._pixel_size_m = reader, reader.grid.pixel_size_m

    def read(self, window: Window) -> np.ndarray:
        """(2, height, width): elevation in pixel widths, and 1 where it is known."""
        elevation = self._reader.read([self._band], window)[0] / np.float32(self._pixel_size_m)
        known = np.isfinite(elevation)
        return np.stack([np.where(known, elevation, 0), known], dtype=np.float32)


def steepest_descent(terrain: np.ndarray, halo: int) -> np.ndarray:
    """The tangent of the steepest way down from each pixel of what ``Terrain.read`` gave, without its halo.

    The way up is ignored, since water often lies at the foot of a bank.
    """
    elevation = np.where(terrain[1], terrain[0], np.float32("nan"))
    height, width = (size - 2 * halo for size in elevation.shape)
    steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    around = [elevation[halo + down :][:height, halo + right :][:, :width] for down, right in steps]
    return np.fmax.reduce(
        [(around[4] - there) / (math.hypot(*s) or 1) for s, there in zip(steps, around, strict=True)]
    )
