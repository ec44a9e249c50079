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
