"""Any layout of a dated table as one row per unit and date."""

import json
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ...jobs.shared import TableOptions
from . import columns
from .dates import read_dates, readings, without_date
from .tables import MOST_CELLS, find_column, read_table, require_column, without_geometry

ID_NAMES = ("id", "field_id", "parcel_id", "plot_id", "point_id", "unit_id", "fid")
_DATE_NAMES = ("date", "datetime", "system:time_start", "time", "timestamp", "millis", "month", "imageId")
_ENGINE_INDEX, _ENGINE_GEOMETRY = "system:index", ".geo"
# The column that the bare date columns of a wide table become.
VALUE = "value"


@dataclass(frozen=True)
class LongTable:
    """A table's rows, not yet turned into numbers.

    Attributes:
        ids: Text, per row.
        dates: ``datetime.date`` per row, or None for a static table.
        cells: The other columns. The index is the file's row number, which a wide table repeats.
        units: Indexed by id in order of appearance: the id column, the columns that never vary
            within a unit, and the geometry if there is one.
    """

    title: str
    ids: pd.Series
    dates: pd.Series | None
    cells: pd.DataFrame
    units: pd.DataFrame

    def numbers(self, name: str) -> pd.Series:
        """A column as floats, with -9999 as missing."""
        values = columns.numbers(self.cells[name], self.title)
        return values.where(values > -9000)


def read_long_table(
    layer: Layer, options: TableOptions, date_order: str | None, dated: bool = True
) -> LongTable:
    """Read a long or a wide table. With ``dated`` false, one without dates is accepted too."""
    frame, title = read_table(layer), layer.title
    if frame.empty:
        raise InputError(f"{title} has no rows of data. Check the file, its filter and its selection.")
    wide = [name for name in map(str, frame.columns) if readings(name)]
    date_column = None
    if options.date_field or len(wide) < 2:
        wide, names = [], [options.date_field] if options.date_field else list(_DATE_NAMES)
        date_column = find_column(frame, names) or _dated_index(frame)
        if options.date_field or (dated and not date_column):
            date_column = require_column(frame, names, title, "DATE_FIELD")
    id_column = _id_column(frame, options, title, date_column)
    ids = columns.identifiers(frame[id_column])
    # A note below the table fills one cell. A row of values without an id is a mistake.
    is_note = (frame.iloc[:, 1:] == "").all(axis=1) if frame.shape[1] > 1 and not wide else ids.isna()
    frame, ids = frame[~is_note], ids[~is_note]
    if (ids == "").any():
        raise InputError(
            f'{title}, row {(ids == "").idxmax()}: the column "{id_column}" is empty. Give each row its id.'
        )
    units = _units(frame.drop(columns=[*wide, *filter(None, [date_column])]), ids, id_column)
    if wide:
        return LongTable(title, *_lengthen(frame, ids, wide, title, date_order), units)
    cells = frame.drop(columns=[id_column, *filter(None, [date_column])])
    if not date_column:
        return LongTable(title, ids, None, cells, units)
    days = columns.dates(frame[date_column], title, date_order)
    if days.isna().any():
        raise InputError(
            f'{title}, row {days.isna().idxmax()}: the column "{date_column}" is empty. Give each row its date.'
        )
    return LongTable(title, ids, days, cells, units)


def require_room(dates: int, units: int, title: str) -> None:
    """Refuse a table that is too large once every unit has room for the longest series."""
    if dates * units > MOST_CELLS:
        raise InputError(
            f"{title} has {units:,} ids and {dates:,} dates, and the limit is {MOST_CELLS:,} of both multiplied. "
            "Check ID_FIELD, or split the table."
        )


def _dated_index(frame: pd.DataFrame) -> str | None:
    return _ENGINE_INDEX if _ENGINE_INDEX in frame and readings(str(frame[_ENGINE_INDEX].iloc[0])) else None


def _id_column(frame: pd.DataFrame, options: TableOptions, title: str, date_column: str | None) -> str:
    """The column of ids, which is added to the frame where the table only implies it."""
    if options.id_field:
        return require_column(frame, [options.id_field], title, "ID_FIELD")
    if column := find_column(frame, ID_NAMES):
        return column
    if (
        _ENGINE_INDEX in frame
        and frame[_ENGINE_INDEX].str.fullmatch(r"(.*_)?([0-9a-f]{20}|\d{1,6})(_0)?").all()
    ):
        # Earth Engine joins the image's id and the feature's.
        frame["id"] = (
            frame[_ENGINE_INDEX].str.replace(r"(?<=[0-9a-f]{20})_0$", "", regex=True).str.rpartition("_")[2]
        )
    elif date_column and frame[date_column].is_unique:
        frame["id"] = "1"
    return require_column(frame, ID_NAMES, title, "ID_FIELD")


def _units(frame: pd.DataFrame, ids: pd.Series, id_column: str) -> pd.DataFrame:
    first = ~ids.duplicated()
    rows = pd.Index(ids[first]).get_indexer(ids)
    plain = without_geometry(frame).columns.difference([id_column, _ENGINE_INDEX], sort=False)
    varying = [
        name
        for name in plain
        if (codes := pd.factorize(frame[name])[0]).tolist() != codes[first][rows].tolist()
    ]
    units = frame[first].drop(columns=[*varying, _ENGINE_INDEX, _ENGINE_GEOMETRY], errors="ignore")
    if _ENGINE_GEOMETRY in frame and not hasattr(frame, "crs"):
        import geopandas as gpd
        import shapely

        texts = [
            text if isinstance(text, str) else json.dumps(text) for text in frame[_ENGINE_GEOMETRY][first]
        ]
        shapes = shapely.from_geojson(texts, on_invalid="ignore")
        if (shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)).any():
            units = gpd.GeoDataFrame(units, geometry=shapes, crs=4326)
    return units.set_axis(pd.Index(ids[first].to_numpy()))


def _lengthen(
    frame: pd.DataFrame, ids: pd.Series, wide: list[str], title: str, date_order: str | None
) -> tuple[pd.Series, pd.Series, pd.DataFrame]:
    days = read_dates(wide, date_order, f"The column names of {title}")
    parts: dict[tuple[object, int], dict[str, pd.Series]] = {}
    repeats: Counter[tuple[object, str]] = Counter()
    for name in wide:
        variable = without_date(name) or VALUE
        repeats[days[name], variable] += 1
        part = parts.setdefault((days[name], repeats[days[name], variable]), {})
        part[variable] = columns.numbers(frame[name], title)
    dates = pd.concat([pd.Series(day, frame.index, object) for day, _ in parts])
    return pd.concat([ids] * len(parts)), dates, pd.concat([pd.DataFrame(part) for part in parts.values()])
