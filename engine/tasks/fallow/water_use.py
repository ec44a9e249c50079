"""Evapotranspiration and precipitation over the season, from dated rasters or tables."""

import calendar
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ....jobs.errors import InputError
from ....jobs.fallow import FallowInputs
from ....jobs.layer import Layer
from ...imagery.band import Band, list_bands, require_georeferencing
from ...imagery.columns import identifiers
from ...imagery.dates import describe_dates, read_dates, readings
from ...imagery.fields import Fields, FieldSums
from ...imagery.inputs import is_table
from ...imagery.long_table import ID_NAMES, VALUE, read_long_table
from ...imagery.reader import Reader
from ...imagery.tables import find_column, require_column
from ...imagery.unit_series import match_ids
from ...inference.tiling import Tiling, map_tiles
from ...run import Run
from .layers import covering_part, values_at
from .season import Season

_COLUMNS = {
    "ET": ("et", "et_ensemble_mad", "et_mm", "eta", "evapotranspiration", "mean", VALUE),
    "PRECIPITATION": ("precipitation", "precip", "pr", "ppt", "rain", "rainfall", "mean", VALUE),
}
_M3_PER_ACRE_FOOT, _MM_PER_INCH = 1233.48184, 25.4
_LEAST_KNOWN_SHARE, _MOST_MM_A_DAY, _LEAST_MM_A_MONTH, _LEAST_MONTHS = 0.9, 15, 15, 4


@dataclass(frozen=True)
class _Steps:
    """The periods that dated values stand for.

    Attributes:
        lengths: In days.
        overlaps: (12, steps) days of each period that lie in the season, by calendar month.
    """

    lengths: np.ndarray
    overlaps: np.ndarray

    @classmethod
    def of(cls, dates: Sequence[date], season: Season, name: str) -> "_Steps":
        days = np.array([day.toordinal() for day in dates])
        spacing = int(np.median(np.diff(days))) if len(days) > 1 else 0
        if not 0 < spacing <= 31:
            raise InputError(
                f"{name} has the dates {describe_dates(dates)}. It needs a value for each day, week or month."
            )
        lengths = np.minimum(np.diff(days, append=days[-1] + spacing), spacing * 3 // 2)
        if len({(day.year, day.month) for day in dates}) == len(dates) and spacing >= 28:
            days = np.array([day.replace(day=1).toordinal() for day in dates])
            lengths = np.array([calendar.monthrange(day.year, day.month)[1] for day in dates])
        every = np.arange(season.start.toordinal(), season.end.toordinal() + 1)
        months = np.array([date.fromordinal(day).month for day in every.tolist()])
        inside = (every[:, None] >= days) & (every[:, None] < days + lengths)
        if not inside.any():
            raise InputError(
                f"{name} has no values in the season {season}. Its dates: {describe_dates(dates)}."
            )
        return cls(lengths, (np.arange(1, 13)[:, None] == months).astype(float) @ inside)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """From (steps, ...) amounts. A short gap counts as the mean of the rest, and a long one gives NaN."""
        days = self.overlaps.sum(0)
        known = np.tensordot(days / days.sum(), np.isfinite(values), 1)
        sums = np.tensordot(days / self.lengths, np.nan_to_num(values), 1)
        return np.where(known >= _LEAST_KNOWN_SHARE, sums / known.clip(1e-9), np.nan)

    def monthly_rates(self, values: np.ndarray, per_day: bool) -> np.ndarray:
        """(12, units) amounts per day, with NaN for a month that has none."""
        days = self.overlaps @ np.isfinite(values)
        sums = self.overlaps / (1 if per_day else self.lengths) @ np.nan_to_num(values)
        return np.where(days > 0, sums / days.clip(1), np.nan)


def _dated_bands(layers: Sequence[Layer], job: FallowInputs, name: str, run: Run) -> dict[date, Band]:
    bands = [band for layer in layers for band in list_bands(layer)]
    run.outputs.protect({path for band in bands for path in band.files})
    texts = [
        next(filter(readings, (b.label, b.when, b.tagged_date, Path(b.source).name, b.title)), "")
        for b in bands
    ]
    dates = read_dates(texts, job.date_order, name)
    found: dict[date, Band] = {}
    for band, day in zip(bands, map(dates.get, texts), strict=True):
        require_georeferencing(band)
        if not day or day in found:
            raise InputError(
                f"{name} {band.title} has {'a second band for ' + str(day) if day else 'a band with no date'}. "
                "Give one band per day or month, with a date such as 2021-07-01 in its name or its file's."
            )
        found[day] = band
    return dict(sorted(found.items()))


def _by_unit(
    layers: Sequence[Layer], name: str, job: FallowInputs, units: pd.DataFrame, run: Run
) -> tuple[list[date], np.ndarray]:
    """Dates, and (dates, units) values: a table's by id, or a raster's at a point in each unit."""
    if not any(map(is_table, layers)):
        bands = _dated_bands(layers, job, name, run)
        run.log(f"{name} is read at one point in each unit.")
        return list(bands), values_at(list(bands.values()), units)
    parts = []
    for table in (read_long_table(layer, job, job.date_order) for layer in layers):
        if not (column := find_column(table.cells, _COLUMNS[name])):
            raise InputError(
                f'{name} {table.title} has no column "{_COLUMNS[name][0]}". Give its values that name.'
            )
        cells = {"id": table.ids, "date": table.dates, "value": table.numbers(column)}
        parts.append(pd.DataFrame({key: np.asarray(part) for key, part in cells.items()}))
    wide = pd.concat(parts).groupby(["date", "id"]).value.mean().unstack()
    ids = units.index.to_series()
    if not pd.api.types.is_string_dtype(ids):
        names = [job.id_field] if job.id_field else ID_NAMES
        ids = identifiers(units[require_column(units, names, "The field layer", "ID_FIELD")])
    position = match_ids(ids, wide.columns)
    if (position < 0).all():
        raise InputError(f"No id of the {name} table is among those of the fields. Check ID_FIELD.")
    return list(wide.index), np.where(position >= 0, wide.to_numpy(float)[:, position], np.nan)


def _from_rasters(job: FallowInputs, season: Season, fields: Fields, run: Run) -> tuple[_Steps, np.ndarray]:
    """The steps, and each field's mean of them as (steps, fields)."""
    dated = _dated_bands(job.et, job, "ET", run)
    steps, bands = _Steps.of(list(dated), season, "ET"), list(dated.values())
    covering_part(bands[0], fields.grid)
    used = np.flatnonzero(steps.overlaps.any(0))
    sums = FieldSums(fields.core, len(used))
    with Reader(fields.grid) as reader:

        def read(window: Window) -> dict[str, np.ndarray]:
            return {"et": reader.read([bands[index] for index in used], window)}

        tiling = Tiling.following(bands[0], fields.grid, len(used))
        for _ in map_tiles(fields.grid, tiling, read, lambda arrays, window: sums.add(arrays["et"], window)):
            pass
    return _Steps(steps.lengths[used], steps.overlaps[:, used]), sums.means(0.5)


def water_use_columns(
    job: FallowInputs,
    season: Season,
    units: pd.DataFrame,
    areas_m2: np.ndarray | None,
    fields: Fields | None,
    run: Run,
) -> dict[str, np.ndarray]:
    """Each unit's ET over the season as a depth and, where it has an area, as a volume."""
    if fields and not any(map(is_table, job.et)):
        steps, values = _from_rasters(job, season, fields, run)
    else:
        dates, values = _by_unit(job.et, "ET", job, units, run)
        steps = _Steps.of(dates, season, "ET")
    # Condensation can make a value slightly negative. One far below zero is a fill value.
    values = np.where(values > -10, values, np.nan)
    values *= {"mm/day": steps.lengths[:, None], "inches": _MM_PER_INCH}.get(job.et_unit or "mm", 1)
    depths, days = steps.totals(values), int(steps.overlaps.sum())
    _check_unit(job, values, steps, depths)
    run.log(f"ET is read as {job.et_unit or 'mm'}, in steps of {np.median(steps.lengths):.0f} days.")
    if days < _LEAST_KNOWN_SHARE * (whole := (season.end - season.start).days + 1):
        run.warn(f"ET covers {days} of the season's {whole} days, and water use is the total of those alone.")
    if np.isnan(depths).any():
        run.warn(f"{np.isnan(depths).sum():,} fields have too little ET data for a total.")
    columns = {"et_mm": depths.round(1), "et_days": np.full(len(depths), days, np.int32)}
    if areas_m2 is None:
        return columns
    volumes = depths * areas_m2 / 1000
    return columns | {"et_m3": volumes.round(), "et_acre_ft": (volumes / _M3_PER_ACRE_FOOT).round(2)}


def _check_unit(job: FallowInputs, values: np.ndarray, steps: _Steps, depths: np.ndarray) -> None:
    if np.isnan(depths).all():
        raise InputError("ET has too many gaps to give any field a total. Check its dates and its extent.")
    if (rate := np.nanquantile(depths, 0.9) / steps.overlaps.sum()) > _MOST_MM_A_DAY:
        raise InputError(
            f"ET comes to {rate:,.0f} mm a day, which no field evaporates. Check ET_UNIT, "
            "or convert scaled integers to mm with the raster calculator."
        )
    if not job.et_unit and steps.lengths.min() > 1 and np.nanmax(values) < _LEAST_MM_A_MONTH:
        raise InputError(
            f"ET never exceeds {np.nanmax(values):.1f} in a step of several days, so it may be in inches or "
            "mm/day. Set ET_UNIT."
        )


def rain_correlation(
    job: FallowInputs, precipitation: Sequence[Layer], season: Season, units: pd.DataFrame, run: Run
) -> np.ndarray:
    """Per unit, Pearson's r between monthly ET and precipitation, or NaN with too few months of both."""
    rates = []
    for name, layers in (("ET", job.et), ("PRECIPITATION", precipitation)):
        dates, values = _by_unit(layers, name, job, units, run)
        per_day = name == "ET" and job.et_unit == "mm/day"
        rates.append(pd.DataFrame(_Steps.of(dates, season, name).monthly_rates(values, per_day)))
    with np.errstate(invalid="ignore", divide="ignore"):
        both = rates[0].notna() & rates[1].notna()
        first, second = (rate[both] - rate[both].mean() for rate in rates)
        found = (first * second).sum() / np.sqrt((first**2).sum() * (second**2).sum())
    return found.where(both.sum() >= _LEAST_MONTHS).to_numpy(np.float32)
