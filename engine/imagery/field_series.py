"""Each field's own series, from rasters."""

from collections.abc import Sequence

import numpy as np
from rasterio.windows import Window

from .fields import Fields, FieldSums
from .series import Series
from .unit_series import UnitSeries

# A field that is mostly under cloud is not seen: the rest is often under its unmasked edge.
_LEAST_CLEAR_SHARE = 0.5


class FieldSeries:
    """Gathers the mean of each field's inner pixels, per date and band, while tiles pass by."""

    def __init__(self, fields: Fields, series: Series, bands: Sequence[str]) -> None:
        self._fields, self._dates, self._bands = fields, series.dates, tuple(bands)
        self.sums = FieldSums(fields.core, len(self._dates) * len(bands))

    def add(self, values: np.ndarray, window: Window) -> None:
        """Take what ``Series.read`` gave for a window, without any halo."""
        self.sums.add(values, window)

    def result(self) -> UnitSeries:
        """A unit per field, in the layer's order."""
        means = self.sums.means(_LEAST_CLEAR_SHARE).reshape(len(self._dates), len(self._bands), -1)
        return UnitSeries.of_cube(self._fields.frame, self._bands, self._dates, means)
