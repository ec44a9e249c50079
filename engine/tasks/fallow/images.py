"""The images of a season, read the same way for mapping and for training."""

import numpy as np
from rasterio.windows import Window

from ....jobs.fallow import FallowInputs
from ...imagery.series import Series
from ...inference.tiling import Arrays
from ...run import Run
from .curves import Calendar, hide_white, year_days
from .layers import GridLayers, sample_windows
from .network import Pixels
from .season import choose_season, is_southern, usable_bands


class SeasonImages:
    """The dates of a series that fall in the season, with the optional layers."""

    def __init__(self, job: FallowInputs, series: Series, reads_embedding: bool, run: Run) -> None:
        self.season = choose_season(job, series.dates, run)
        self.series = series.only(self.season.__contains__)
        self.bands = usable_bands(series.bands, series.scenes[0][0].title, run)
        self.south = is_southern(job, series, run)
        self.ordinals = np.array([day.toordinal() for day in self.series.dates])
        self.calendar = Calendar(year_days(self.ordinals, self.south))
        self._layers = GridLayers(job, series.reader, reads_embedding, run)
        self.values_per_pixel = len(self.ordinals) * len(self.bands) + self._layers.planes

    def read(self, window: Window) -> Arrays:
        values = self.series.read(window, self.bands)
        hide_white(values, self.bands)
        return {"values": values, **self._layers.read(window)}

    def pixels(self, arrays: Arrays) -> Pixels:
        return Pixels(self.calendar, self.bands, **arrays)

    def sample_curves(self) -> np.ndarray:
        """(MONTHS, CHANNELS, pixels) from windows spread over the whole area."""
        parts = [
            self.pixels(self.read(window)).curves()[..., ::4, ::4]
            for window in sample_windows(self.series.grid)
        ]
        return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], 2)
