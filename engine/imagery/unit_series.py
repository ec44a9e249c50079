"""Series of bands or indices per field or point, from tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ...jobs.shared import SeriesOptions
from ..run import Run
from . import columns, scaling
from .dates import describe_dates
from .indices import INGREDIENTS, compute_index
from .long_table import VALUE, LongTable, read_long_table, require_room
from .masks import MASKS
from .products import split_file_name
from .sensors import ROLES, Sensor, sensor_called, sensor_in, sensor_with, split_band_name
from .tables import find_column

_STATISTIC = re.compile(r"[\W_]*(mean|median|avg|average|first|value|sr|nbart?)?[\W_]*", re.IGNORECASE)
_UNNAMED = ("mean", "median", VALUE, "first")
_MISSING_16_BIT, _WIDE_NDVI = 65535, 0.25


@dataclass(frozen=True)
class UnitSeries:
    """Each unit's own observations, packed from the first row in order of date.

    Attributes:
        units: A row per unit, indexed by its id as text, with the user's columns that describe it.
        days: (most dates, units) ``date.toordinal()``, and 0 below a unit's last observation.
        values: (most dates, bands, units) float32 reflectance, index or dB, and NaN where not seen.
        mixed_ids: Those whose rows in a table seem to come from several fields.
    """

    units: pd.DataFrame
    bands: tuple[str, ...]
    days: np.ndarray
    values: np.ndarray
    mixed_ids: tuple[str, ...] = ()

    @classmethod
    def of_cube(
        cls, units: pd.DataFrame, bands: tuple[str, ...], dates: Sequence[date], cube: np.ndarray
    ) -> "UnitSeries":
        """From (dates, bands, units) values on shared dates, with NaN where not seen."""
        unseen = np.isnan(cube).all(1)
        order = np.argsort(unseen, 0, kind="stable")[: max(1, (~unseen).sum(0).max(initial=0))]
        days = np.array([day.toordinal() for day in dates], np.int32)[order] * ~np.take_along_axis(
            unseen, order, 0
        )
        return cls(units, bands, days, np.take_along_axis(cube, order[:, None], 0).astype(np.float32))

    @property
    def dates(self) -> list[date]:
        return [date.fromordinal(day) for day in np.unique(self.days[self.days > 0])]

    def select(self, bands: Sequence[str]) -> np.ndarray:
        """``values`` for these roles, with NaN for those that the table lacks."""
        missing = np.full_like(self.values[:, 0], np.nan)
        return np.stack(
            [self.values[:, self.bands.index(b)] if b in self.bands else missing for b in bands], 1
        )

    def latitudes(self) -> np.ndarray | None:
        """Per unit, from its geometry or a ``lat`` column."""
        if getattr(self.units, "crs", None):
            return self.units.to_crs(4326).bounds[["miny", "maxy"]].mean(axis=1).to_numpy()
        column = find_column(self.units, ("lat", "latitude"))
        return columns.numbers(self.units[column], "The table").to_numpy() if column else None


def read_unit_series(layers: Sequence[Layer], options: SeriesOptions, run: Run) -> UnitSeries:
    """Read and merge tables. Rows of one unit and day are averaged."""
    tables = [read_long_table(layer, options, options.date_order) for layer in layers]
    rows = pd.concat(
        [_observations(table, layer, options, run) for table, layer in zip(tables, layers, strict=True)]
    )
    units = pd.concat([table.units for table in tables])
    units = units[~units.index.duplicated()]
    mixed = _mixed_ids(rows)
    if len(mixed):
        run.warn(
            f"{len(mixed):,} ids have rows of one day that differ widely, and are averaged: {_some(mixed)}. "
            "If they are different fields, set ID_FIELD to a column that tells them apart."
        )
    rows["unit"] = units.index.get_indexer(rows.pop("id"))
    merged = rows.groupby(["unit", "day"]).mean().dropna(how="all")
    if merged.empty:
        raise InputError(f"{layers[0].title} has no clear values. Check its value columns.")
    for index, parts in INGREDIENTS.items():
        if set(parts) <= set(merged):
            derived = pd.Series(compute_index(index, merged), merged.index)
            merged[index] = merged[index].fillna(derived) if index in merged else derived
    bands = tuple(role for role in ROLES if role in merged)
    unit, day = (merged.index.get_level_values(level).to_numpy() for level in ("unit", "day"))
    position = merged.groupby("unit").cumcount().to_numpy()
    require_room(int(position.max()) + 1, len(units), layers[0].title)
    days = np.zeros((position.max() + 1, len(units)), np.int32)
    values = np.full((len(days), len(bands), len(units)), np.nan, np.float32)
    days[position, unit], values[position, :, unit] = day, merged[list(bands)].to_numpy()
    series = UnitSeries(units, bands, days, values, tuple(mixed))
    run.log(
        f"{len(units):,} units with {len(merged):,} clear observations. Dates: {describe_dates(series.dates)}."
    )
    return series


def _mixed_ids(rows: pd.DataFrame) -> pd.Index:
    """Ids that seem to name several fields. Two tiles or sensors agree on most days."""
    repeated = rows[rows.duplicated(["id", "day"], keep=False)]
    if repeated.empty or not ("ndvi" in rows or set(INGREDIENTS["ndvi"]) <= set(rows)):
        return pd.Index([])
    ndvi = np.asarray(repeated["ndvi"] if "ndvi" in rows else compute_index("ndvi", repeated))
    by_day = repeated.assign(ndvi=ndvi).groupby(["id", "day"]).ndvi
    days_apart = (by_day.max() - by_day.min() > _WIDE_NDVI).groupby("id").agg(["sum", "mean"])
    return days_apart.index[(days_apart["sum"] > 1) & (days_apart["mean"] > 0.15)]


def _observations(table: LongTable, layer: Layer, options: SeriesOptions, run: Run) -> pd.DataFrame:
    named, sensor = _name_columns(table, layer, options, run)
    roles = {role: named[name] for role, name in sensor.assign(named).items()}
    mask = next((name for name in MASKS if name in named), None)
    listed = ", ".join(f'{role} = "{column}"' for role, column in roles.items())
    run.log(f"Columns of {table.title}: {listed}. Cloud mask: {MASKS[mask].title if mask else 'none'}.")
    values = pd.DataFrame({role: table.numbers(column).to_numpy() for role, column in roles.items()})
    values = values.mask(values == _MISSING_16_BIT)
    if mask:
        values[MASKS[mask].hidden(table.numbers(named[mask]).to_numpy().round(), snow=True)] = np.nan
    assert table.dates is not None
    codes, distinct = pd.factorize(table.dates)
    days = np.array([day.toordinal() for day in distinct])[codes]
    for kind in dict.fromkeys(map(scaling.family, roles)):
        family = [role for role in roles if scaling.family(role) == kind]
        if kind != "index":
            values.loc[(values[family] == 0).all(axis=1), family] = np.nan
        told = kind == "optical" or not any(scaling.family(role) == "optical" for role in roles)
        # Sentinel-2's offset began on one day, in the middle of many series.
        for era in np.unique(late := (days >= scaling.OFFSET_BEGAN.toordinal()) & (kind == "optical")):
            part = values.loc[late == era, family]
            values.loc[late == era, family] = _scaled(
                part, sensor, options if told else None, table.title, run
            )
    return values.assign(id=table.ids.to_numpy(), day=days)


def _scaled(
    numbers: pd.DataFrame, sensor: Sensor, options: SeriesOptions | None, title: str, run: Run
) -> pd.DataFrame:
    complete = numbers.dropna(axis=1, how="all").dropna()
    if complete.empty:
        return numbers * np.nan
    samples = {role: column.to_numpy()[:: len(complete) // 50_000 + 1] for role, column in complete.items()}
    found = scaling.infer_scaling(samples, sensor.key)
    if options and (options.scale is not None or options.offset is not None):
        found = scaling.told_scaling(samples, options.scale, options.offset, found)
    if found.doubt:
        raise InputError(f"{title} {found.doubt}.")
    run.log(
        f"Scale {found.scale:.4g} and offset {found.offset:.4g} for {', '.join(samples)}: {found.reason}."
    )
    values = numbers * found.scale + found.offset
    if found.is_power:
        return 10 * np.log10(values.where(values > 0))
    if scaling.family(next(iter(samples))) != "index":
        return values
    # Exports write 0 under cloud, which would pass for bare ground.
    if zeros := int((numbers == 0).to_numpy().sum()):
        run.warn(f"{title}: {zeros:,} index values are exactly 0, and are read as missing.")
    values = values.mask(numbers.isin([0, scaling.MODIS_INDEX_FILL]))
    if wild := int((values.abs() > 1).to_numpy().sum()):
        run.warn(f"{title}: {wild:,} index values lie outside -1 to 1, and are read as missing.")
    return values.where(values.abs() <= 1)


def _name_columns(
    table: LongTable, layer: Layer, options: SeriesOptions, run: Run
) -> tuple[dict[str, str], Sensor]:
    """The column of each band name, and the sensor that gives the names their roles."""
    named: dict[str, str] = {}
    for column in table.cells.columns:
        name, rest = split_band_name(str(column))
        if name and _STATISTIC.fullmatch(rest):
            if name in named and not rest:
                named.pop(name)
            named.setdefault(name, column)
    sensor = sensor_called(options.bands or "")
    setting = "" if sensor else options.bands or ""
    for entry in setting.split(",") if "=" in setting else []:
        name, _, column = (part.strip() for part in entry.partition("="))
        if not (found := find_column(table.cells, [column])) or not (band := split_band_name(name)[0]):
            raise InputError(f'BANDS has "{entry}", which is not a band and a column of {table.title}.')
        named[band] = found
    if not set(named) - set(MASKS) and (unnamed := find_column(table.cells, _UNNAMED)):
        name = split_band_name(setting)[0] or split_file_name(layer.source)[0]
        if not name:
            run.warn(
                f'{table.title} does not say what "{unnamed}" is, so it is read as NDVI. If not, set BANDS, as in evi.'
            )
        named[name or "ndvi"] = unnamed
    sensor = (
        sensor
        or sensor_in(" ".join(map(str, named.values())))
        or sensor_with(named)
        or sensor_in(table.title)
    )
    if not sensor or not sensor.assign(named):
        raise InputError(
            f"The columns of {table.title} ({', '.join(map(str, table.cells.columns[:30]))}) do not say which bands "
            "they are. Set BANDS to the sensor, such as landsat-8, or name them, as in ndvi=my_column."
        )
    return named, sensor


def join_fields(series: UnitSeries, fields: pd.DataFrame, id_column: str, run: Run) -> UnitSeries:
    """The series in the order of ``fields``, which become its units. A field without rows has no observations."""
    ids, known = columns.identifiers(fields[id_column]), series.units.index
    position = match_ids(ids, known)
    if (position < 0).all():
        raise InputError(
            f'No id in the column "{id_column}" of FIELDS ({_some(ids)}) is in the table ({_some(known)}). '
            "Check ID_FIELD."
        )
    if len(shared := ids[(position >= 0) & ids.duplicated()].unique()):
        problem = f'FIELDS has several rows for these ids in "{id_column}": {_some(shared)}.'
        if known[position[(position >= 0) & ids.duplicated()]].isin(series.mixed_ids).any():
            raise InputError(f"{problem} So has the table, and they differ. Set ID_FIELD to a unique column.")
        run.warn(f"{problem} The rows of one id get the same answer, as parts of one field.")
    if (position < 0).any():
        run.warn(f"{(position < 0).sum():,} fields have no rows in the table: {_some(ids[position < 0])}.")
    if len(unused := known.delete(position[position >= 0])):
        run.warn(f"{len(unused):,} ids of the table are not in FIELDS: {_some(unused)}.")
    days = np.where(position >= 0, series.days[:, position], 0)
    values = np.where(position >= 0, series.values[..., position], np.float32("nan"))
    return replace(series, units=fields.set_axis(pd.Index(ids.to_numpy())), days=days, values=values)


def match_ids(ids: pd.Series, known: pd.Index) -> np.ndarray:
    """The position of each id in ``known``, or -1."""
    # A spreadsheet drops the leading zeros that a layer keeps, or the other way round.
    bare = [pd.Index(side).str.replace(r"^0+(?=\d+$)", "", regex=True) for side in (ids, known)]
    if bare[1].is_unique and bare[0].nunique() == ids.nunique():
        return bare[1].get_indexer(bare[0])
    return known.get_indexer(ids)


def _some(ids: Sequence[str], most: int = 50) -> str:
    return ", ".join(list(ids[:most])) + (", ..." if len(ids) > most else "")
