"""One variable of a source, in a raster or in a table, as monthly values."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from rasterio.windows import Window

from ...imagery.band import Band
from ...imagery.grid import Grid, covering
from ...imagery.reader import Reader
from .features import LEAST_YEARS
from .months import Calendar
from .names import PET, PRECIPITATION, Meaning

if TYPE_CHECKING:
    from .table_sources import Column

_SAMPLE_LINES, _SAMPLE_UNITS, _SAMPLE_DATES = 7, 300, 400


@dataclass(frozen=True, eq=False)
class Variable:
    """It has either bands or a column.

    Attributes:
        title: Its layer, for messages.
        days: The rising date of each band or row, or () for a static variable.
        category: Reads 1 where the variable has this value, and 0 where it has another.
        gain, offset: Bring it to millimetres or degrees Celsius.
        is_anomaly: Whether its values are taken as standard deviations from normal.
    """

    name: str
    source: str
    title: str
    meaning: Meaning
    days: tuple[date, ...] = ()
    bands: tuple[Band, ...] = ()
    column: "Column | None" = None
    category: str | None = None
    gain: float = 1.0
    offset: float = 0.0
    is_anomaly: bool = False

    def __str__(self) -> str:
        return f'"{self.name}" of {self.title}'

    @property
    def role(self) -> str | None:
        return self.meaning.role

    @property
    def is_categorical(self) -> bool:
        return self.meaning.is_categorical or bool(self.column and self.column.texts)

    @cached_property
    def calendar(self) -> Calendar | None:
        return Calendar(self.days) if self.days else None

    @property
    def has_history(self) -> bool:
        return self.calendar is not None and len(self.calendar.months) >= 12 * LEAST_YEARS

    @cached_property
    def grid(self) -> Grid:
        return covering([band.grid for band in self.bands])

    def code_of(self, category: str) -> float:
        """The number that stands for a category, or infinity where there is none."""
        if self.column and self.column.texts:
            texts = [text.casefold() for text in self.column.texts]
            return texts.index(category.casefold()) if category.casefold() in texts else np.inf
        return float(category) if category.lstrip("-").replace(".", "", 1).isdigit() else np.inf

    def converted(self, raw: np.ndarray) -> np.ndarray:
        """Stored numbers as values that can be averaged."""
        # -9999 and its like mean no data, declared or not.
        raw = np.where((raw > -9000) & (raw < 1e19), raw, np.float32("nan"))
        if self.category is not None:
            return np.where(np.isnan(raw), raw, raw == self.code_of(self.category))
        if self.role == PRECIPITATION and not self.meaning.is_anomaly:
            raw[raw < -0.01] = np.nan
        return raw * np.float32(self.gain) + np.float32(self.offset)

    def monthly(self, values: np.ndarray) -> np.ndarray:
        """Converted (rows, units) values by month, or in one row if static."""
        if self.calendar:
            return self.calendar.monthly(
                values, self.role in (PRECIPITATION, PET) and not self.meaning.is_anomaly
            )
        return values

    def read(self, reader: Reader, window: Window) -> np.ndarray:
        """Converted (rows, pixels) values of a raster."""
        return self.converted(reader.read(self.bands, window).reshape(len(self.bands), -1))

    def latest(self, day: date) -> "Variable":
        """A raster as it was on a day, or else as it first was."""
        row = max(0, sum(own <= day for own in self.days) - 1)
        return replace(self, days=(), bands=self.bands[row : row + 1])

    @cached_property
    def sample(self) -> np.ndarray:
        """(months, some units) of the latest dates, to tell units and kinds by."""
        if self.column:
            values = self.column.values
            return self.monthly(self.converted(values[:, :: values.shape[1] // _SAMPLE_UNITS + 1]))
        late = replace(self, days=self.days[-_SAMPLE_DATES:], bands=self.bands[-_SAMPLE_DATES:])
        rows = np.unique(((np.arange(_SAMPLE_LINES) + 0.5) / _SAMPLE_LINES * self.grid.height).astype(int))
        with Reader(self.grid) as reader:
            lines = (late.read(reader, Window(0, int(row), self.grid.width, 1)) for row in rows)
            values = np.concatenate([line[:, :: self.grid.width // _SAMPLE_UNITS + 1] for line in lines], 1)
        return late.monthly(values)

    @property
    def seen_sample(self) -> np.ndarray:
        return self.sample[np.isfinite(self.sample)]


def blank(window: Window) -> dict[str, np.ndarray]:
    """The ``read`` of map_tiles. Each variable has its own months, so a tile reads them as it needs them."""
    return {"": np.empty((window.height, window.width), bool)}
