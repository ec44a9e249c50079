"""Reading a series for the crop tasks, the same way for mapping and for training."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from rasterio.windows import Window

from ....jobs.errors import InputError
from ....jobs.shared import SeriesOptions
from ...imagery.series import Series
from ...inference.blocks import trim
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...run import Run

if TYPE_CHECKING:
    from ...imagery.auxiliary import AuxiliaryRasters
    from ...imagery.unit_series import UnitSeries

Result = TypeVar("Result")
LEAST_DATES = 3


def choose_index(source: "Series | UnitSeries", allowed: Sequence[str], run: Run) -> str:
    """The first of the indices that the input has or can give."""
    index = next((name for name in allowed if name in source.bands), None)
    if index is None:
        raise InputError(
            f"INPUTS has {', '.join(source.bands)}, but {run.job.title} needs {' or '.join(allowed).upper()}, or "
            "red and near-infrared. Use such a series, or set BANDS if they have other names."
        )
    unused = [band for band in source.bands if band not in (index, "red", "nir", "evi")]
    run.log(f"The model reads {index.upper()}." + (f" It ignores {', '.join(unused)}." if unused else ""))
    return index


def check_dates(dates: Sequence[date], day: date, usable: Sequence[date], longest_gap: int, run: Run) -> None:
    """Stop unless the ``usable`` ones of a series' dates are enough to say something about ``day``."""
    span = f"The series runs from {dates[0]} to {dates[-1]}"
    if len(dates) < LEAST_DATES:
        raise InputError(
            f"INPUTS has only {len(dates)} date{'s' * (len(dates) > 1)}, and at least {LEAST_DATES} are needed. "
            "Add images from the start of the season."
        )
    earlier = [other for other in dates if other < day]
    if earlier and day not in usable and (gap := (day - earlier[-1]).days) > longest_gap:
        raise InputError(
            f"DATE {day} is {gap} days after the last image before it, and the limit is {longest_gap}. {span}. "
            "Choose an earlier DATE, or add later images."
        )
    if len(usable) < LEAST_DATES:
        raise InputError(
            f"DATE {day} has only {len(usable)} dates to go by, and at least {LEAST_DATES} are needed. {span}. "
            "Choose a later DATE, or add earlier images."
        )
    run.log(f"Answering for {day}, from {len(usable)} of {len(dates)} dates: {usable[0]} to {usable[-1]}.")


def ordinals(dates: Sequence[date]) -> np.ndarray:
    return np.array([day.toordinal() for day in dates])


class RasterPass:
    """One pass over a raster series, which also gathers each field's series and a sample of pixels."""

    def __init__(
        self,
        series: Series,
        bands: Sequence[str],
        job: SeriesOptions,
        run: Run,
        auxiliary: "AuxiliaryRasters | None" = None,
        sampled: int = 2500,
    ) -> None:
        self.series, self._bands, self._run, self._auxiliary = series, list(bands), run, auxiliary
        self._step = max(1, int((series.grid.width * series.grid.height / sampled) ** 0.5))
        self._samples: list[tuple[np.ndarray, np.ndarray]] = []
        self.fields = None
        if job.fields:
            from ...imagery.field_series import FieldSeries
            from ...imagery.fields import Fields, FieldSums

            self.fields = Fields(job.fields, series.grid)
            self._field_series = FieldSeries(self.fields, series, bands)
            self._field_auxiliary = FieldSums(self.fields.core, len(auxiliary.names)) if auxiliary else None

    def tiles(
        self, compute: Callable[[Arrays, Window], Result], halo: int
    ) -> Iterator[tuple[Window, Result]]:
        """Like ``map_tiles``. The arrays are ``values`` and, if there are any, ``auxiliary``."""

        def read(window: Window) -> Arrays:
            arrays = {"values": self.series.read(window, self._bands)}
            return {**arrays, "auxiliary": self._auxiliary.read(window)} if self._auxiliary else arrays

        def work(arrays: Arrays, window: Window) -> tuple[tuple[np.ndarray, np.ndarray], Result]:
            values = trim(arrays["values"], halo)
            if self.fields:
                self._field_series.add(values, window)
                if self._field_auxiliary:
                    self._field_auxiliary.add(trim(arrays["auxiliary"], halo), window)
            return self._sample(values, window), compute(arrays, window)

        grid = self.series.grid
        tiling = Tiling.following(
            self.series.leading_band, grid, len(self.series.dates) * len(self._bands) * 2
        )
        for window, (sample, result) in map_tiles(grid, tiling, read, work, halo, self._run.progress):
            self._samples.append(sample)
            yield window, result

    def sample(self) -> np.ndarray:
        """(dates, bands, pixels) on a lattice, which is the same however the raster is tiled."""
        self._finish()
        places, values = (np.concatenate(parts, -1) for parts in zip(*self._samples, strict=True))
        return values[..., np.argsort(places)]

    def field_series(self) -> "UnitSeries":
        self._finish()
        return self._field_series.result()

    def field_auxiliary(self) -> np.ndarray | None:
        self._finish()
        return self._field_auxiliary.means() if self._field_auxiliary else None

    def _finish(self) -> None:
        """Read the series if no map has asked for it."""
        if not self._samples:
            for _ in self.tiles(lambda arrays, window: None, 0):
                pass

    def _sample(self, values: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = (
            part.ravel()
            for part in np.mgrid[
                -window.row_off % self._step : window.height : self._step,
                -window.col_off % self._step : window.width : self._step,
            ]
        )
        if (inside := self.series.place.inside(window)) is not None:
            rows, columns = (part[inside[rows, columns]] for part in (rows, columns))
        places = (rows + window.row_off) * self.series.grid.width + columns + window.col_off
        return places, values[..., rows, columns]
