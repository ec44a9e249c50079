"""What a run of crop stage, NDVI forecast or land cover does besides its own outputs."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ....jobs.crops import CropMapping
from ....jobs.errors import InputError
from ...imagery.inputs import open_inputs
from ...imagery.series import Series
from ...outputs.charts import Line, line_chart
from ...outputs.legend import Legend
from ...outputs.report import Section, Table
from ...run import Run
from .inputs import RasterPass, ordinals
from .network import CropNetwork, extremes

if TYPE_CHECKING:
    from ...imagery.auxiliary import AuxiliaryRasters
    from ...imagery.unit_series import UnitSeries
    from .units import UnitAnswers

_MAPS = ("output", "confidence", "series_output")


def open_source(job: CropMapping, run: Run) -> "Series | UnitSeries":
    """Open INPUTS, and stop if the outputs asked for cannot hold its result."""
    source = open_inputs(job, run)
    maps = [name.upper() for name in _MAPS if run.outputs.wanted(name)]
    if not isinstance(source, Series):
        if not job.fields_output:
            raise InputError(
                "INPUTS is a table, so the result is a row per id and no raster. Set FIELDS_OUTPUT."
            )
        if maps:
            run.log(f"INPUTS is a table, so {' and '.join(maps)} will not be written.")
    elif not job.output and (maps or not (job.fields and job.fields_output)):
        raise InputError(
            f"{maps[0]} needs OUTPUT too." if maps else "Set OUTPUT, or FIELDS and FIELDS_OUTPUT."
        )
    elif job.fields_output and not job.fields:
        run.log("There are no FIELDS, so FIELDS_OUTPUT will not be written.")
    return source


class CropRun:
    """A source and the day asked about, with the answers per field and the report's shared sections.

    Attributes:
        rasters: The pass over the pixels, or None for a table.
    """

    def __init__(
        self,
        source: "Series | UnitSeries",
        bands: Sequence[str],
        network: CropNetwork,
        day: date,
        run: Run,
        auxiliary: "AuxiliaryRasters | None" = None,
    ) -> None:
        assert isinstance(run.job, CropMapping)
        self._source, self._bands, self._network, self._run = source, list(bands), network, run
        self.day = day
        self.rasters = (
            RasterPass(source, bands, run.job, run, auxiliary) if isinstance(source, Series) else None
        )
        self.units: UnitAnswers | None = None

    @cached_property
    def ages(self) -> np.ndarray:
        return self.day.toordinal() - ordinals(self._source.dates)

    def unit_series(self) -> "UnitSeries | None":
        """The series of each field or id. Call it after the map is written, which reads the fields too."""
        if isinstance(self._source, Series):
            return self.rasters.field_series() if self.rasters and self.rasters.fields else None
        from ...imagery.unit_cubes import only_bands

        return only_bands(self._source, self._bands)

    def answer(self, series: "UnitSeries", auxiliary: np.ndarray | None = None) -> "UnitAnswers":
        from .units import answer_units

        fields = self.rasters.fields if self.rasters else None
        self.units = answer_units(series, self._network, self.day.toordinal(), auxiliary, fields, self._run)
        return self.units

    @cached_property
    def sample(self) -> tuple[list[date], np.ndarray]:
        """The dates that the model read, and the (dates, bands, units) values of some fields or pixels."""
        if self.units:
            days, values = self.units.sample()
        else:
            assert self.rasters
            days, values = ordinals(self._source.dates), self.rasters.sample()
        read = self._network.reads(self.day.toordinal() - days)
        values = values[read][..., np.isfinite(values[read]).any((0, 1))]
        return list(map(date.fromordinal, days[read])), np.ascontiguousarray(values)

    def check_familiarity(self) -> None:
        if self.sample[1].size:
            self._network.familiarity.check(extremes(self.sample[1]), self._run)

    def evidence(self, more: Sequence[Line] = ()) -> list[Section]:
        """The series of the first band with ``more`` lines, and the attention that each date got."""
        dates, values = self.sample
        if not values.size:
            return []
        kind, seen = "fields or ids" if self.units else "pixels", np.isfinite(values[:, 0]).any(1)
        low, middle, high = (
            np.nanquantile(values[seen, 0], (0.1, 0.5, 0.9), 1) if seen.any() else np.zeros((3, 0))
        )
        clear = [day for day, is_seen in zip(dates, seen, strict=True) if is_seen]
        lines = [
            Line(f"80% of {kind}", clear, low, "#8fc1e3", upper=high),
            Line("Median", clear, middle),
            *more,
        ]
        shares = self._network.attention(values, self.day.toordinal() - ordinals(dates)).mean(1) * 100
        best = ", ".join(f"{dates[index]} ({shares[index]:.0f}%)" for index in np.argsort(-shares)[:3])
        attention = line_chart([Line("", dates, shares, "#d55e00", "dots")], "Share of attention (%)")
        return [
            Section("The series", pictures=[("Clear views only", line_chart(lines, self._bands[0].upper()))]),
            Section(
                "Which dates the model attended to",
                f"Most attention went to {best}. Attention shows where the model looked, and not what caused its "
                "answer. A cloudy date gets none.",
                pictures=[(f"Mean of {values.shape[2]:,} {kind}", attention)],
            ),
        ]


def count_section(legend: Legend, codes: np.ndarray) -> Section:
    """How many fields or ids are in each class."""
    counts = [int(np.sum(codes == entry.code)) for entry in legend]
    rows = [
        [e.name, f"{count:,}", f"{count / len(codes):.1%}"] for e, count in zip(legend, counts, strict=True)
    ]
    return Section(
        "Fields or ids", table=Table(["Class", "Count", "Share"], rows, [e.colour for e in legend])
    )


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(0))
    return powers / powers.sum(0)


def probability_of(logits: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The softmax of (classes, ...) logits at each unit's code."""
    own = np.take_along_axis(logits, codes[None].clip(max=len(logits) - 1), 0)
    return 1 / np.exp((logits - own).clip(max=30)).sum(0)
