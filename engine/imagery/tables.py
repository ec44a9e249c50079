"""The one reader of tables and vector layers, as people really save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...jobs.archives import ARCHIVE_ERRORS, TooLarge
from ...jobs.errors import InputError
from ...jobs.layer import HANDOVER_ID, Layer
from .sheet_size import require_small_workbook

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
MOST_TABLE_BYTES, MOST_COLUMNS, MOST_CELLS = 2 << 30, 40_000, 200_000_000
_HEAD_ROWS = 60


def read_table(layer: Layer) -> pd.DataFrame:
    """A DataFrame, or a GeoDataFrame where there is geometry.

    Cells of a text file or a sheet stay text, so that an id such as 007 survives: convert columns
    with ``columns.numbers``. Their index is the row number that the user sees.
    """
    path = Path(layer.source)
    if not path.exists() and not layer.source.startswith("/vsi"):
        raise InputError(f"{layer.title}: the file {path} does not exist. Check the layer's path.")
    if path.suffix.lower() not in TEXT_SUFFIXES + SHEET_SUFFIXES:
        return _read_vector(layer)
    if path.stat().st_size > MOST_TABLE_BYTES:
        raise InputError(
            f"{layer.title} is over the limit of {MOST_TABLE_BYTES >> 30} GB for a table. Split it."
        )
    cells = _read_text(layer) if path.suffix.lower() in TEXT_SUFFIXES else _read_sheet(layer)
    return _below_header(cells, layer.title)


def read_features(layer: Layer) -> Any:
    """A GeoDataFrame that has a coordinate system."""
    frame = read_table(layer)
    if not hasattr(frame, "crs"):
        raise InputError(f"{layer.title} has no geometry. Choose a layer of polygons or points.")
    if frame.crs is None:
        raise InputError(f"{layer.title} has no coordinate system. Assign one in the layer's properties.")
    return frame


def read_polygons(layer: Layer, crs: Any) -> np.ndarray:
    """The valid, non-empty shapely polygons of a layer, in ``crs``."""
    import shapely

    shapes = read_features(layer).to_crs(crs).geometry.to_numpy()
    shapes = shapes[np.isfinite(shapely.bounds(shapes)).all(1)]
    shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    if not (shapely.area(shapes) > 0).any():
        raise InputError(f"{layer.title} has no polygons. Check the layer, its filter and its selection.")
    return shapes[shapely.area(shapes) > 0]


def without_geometry(frame: pd.DataFrame) -> pd.DataFrame:
    # By name, since pandas knows the type only once GeoPandas has been imported.
    return pd.DataFrame(frame.loc[:, [dtype.name != "geometry" for dtype in frame.dtypes]])


def row_names(frame: pd.DataFrame) -> list[str]:
    """What to call each row in a report: its name or id, or else its number."""
    column = find_column(frame, ("name", "id", "field_id", "zone", "fid"))
    return list(map(str, frame[column] if column else range(1, len(frame) + 1)))


def find_column(frame: pd.DataFrame, names: Iterable[str]) -> str | None:
    """The first of ``names`` that is a column, whatever its case and spacing."""
    columns = {_plain(str(column)): column for column in reversed(frame.columns)}
    return next(
        (name if name in frame else columns[_plain(name)] for name in names if _plain(name) in columns), None
    )


def require_column(frame: pd.DataFrame, names: Sequence[str], title: str, parameter: str) -> str:
    column = find_column(frame, names)
    if column is None:
        found = ", ".join(map(str, frame.columns[:30]))
        raise InputError(f'{title} has no column "{names[0]}". Set {parameter} to one of: {found}.')
    return column


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _read_vector(layer: Layer) -> pd.DataFrame:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        names = [name for name, _ in pyogrio.list_layers(layer.source) if name != "layer_styles"]
        if not layer.sublayer and len(names) != 1:
            raise InputError(
                f"{layer.title} has the layers {', '.join(names)}. Add |layername= and one name to its path."
            )
        name = layer.sublayer or names[0]
        row_id = pyogrio.read_info(layer.source, layer=name)["fid_column"]
        frame = pyogrio.read_dataframe(layer.source, layer=name, fid_as_index=True, on_invalid="fix")
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"{layer.title} cannot be read as a table or a vector layer ({error}).") from error
    # QGIS shows a GeoPackage's row id as a column, so users join by it.
    if row_id and row_id != HANDOVER_ID and row_id not in frame:
        frame.insert(0, row_id, frame.index)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame.set_crs(layer.crs, allow_override=True) if layer.crs and hasattr(frame, "crs") else frame


def _read_text(layer: Layer) -> pd.DataFrame:
    import charset_normalizer

    decoded = charset_normalizer.from_path(
        layer.source, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    # The apostrophe is what our own CSV files put before text that a spreadsheet would run.
    text = re.sub(r"""'(?=[=+@-])(?<![^,"\n]')""", "", str(decoded or "").lstrip("\ufeff"))

    def widths(separator: str) -> list[int]:
        rows = csv.reader(io.StringIO(text[:1_000_000], None), delimiter=separator, skipinitialspace=True)
        return [len(row) for row in islice(rows, _HEAD_ROWS)]

    def evenness(separator: str) -> int:
        return max(Counter(width for width in widths(separator) if width > 1).values(), default=0)

    try:
        csv.field_size_limit(1_000_001)
        # Commas come last, since decimal commas can make even columns too.
        separator = max("\t;|,", key=evenness)
        width, height = max(widths(separator), default=1), max(map(text.count, "\r\n"))
        if width > MOST_COLUMNS or width * height > MOST_CELLS:
            raise InputError(
                f"{layer.title} has {height:,} rows of {width:,} columns. The limits are {MOST_COLUMNS:,} columns "
                f"and {MOST_CELLS:,} cells. Split it, or check its separators."
            )
        cells = pd.read_csv(
            io.StringIO(text, None),
            sep=separator,
            names=range(width + 1),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            index_col=False,
        )
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{layer.title} is not a table with even columns ({error}). Check its separators."
        ) from error
    cells.attrs["separator"] = separator
    return cells


def _read_sheet(layer: Layer) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        if not layer.source.lower().endswith(".xls"):
            require_small_workbook(layer.source)
        sheets = pd.read_excel(
            layer.source,
            [layer.sublayer] if layer.sublayer else None,
            header=None,
            dtype=str,
            na_filter=False,
            engine="calamine",
        )
    except TooLarge as error:
        raise InputError(f"{layer.title} {error}. Delete stray cells, or save it as CSV.") from error
    except (CalamineError, *ARCHIVE_ERRORS) as error:
        raise InputError(f"{layer.title} cannot be read as a spreadsheet ({error}).") from error
    tables = {name: sheet for name, sheet in sheets.items() if min(sheet.shape) > 1} or sheets
    if len(tables) > 1:
        raise InputError(
            f"{layer.title} has the sheets {', '.join(tables)}. Add |layername= and one name to its path."
        )
    return next(iter(tables.values()))


def _below_header(cells: pd.DataFrame, title: str) -> pd.DataFrame:
    """Drop titles, empty rows and empty columns, and name the columns."""
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    filled = pd.DataFrame({column: cells[column].str.strip() for column in cells}, cells.index).fillna("")
    used = filled != ""
    filled = filled.loc[used.any(axis=1), used.any(axis=0)]
    if len(filled) < 2:
        raise InputError(f"{title} has no rows of data. Check the file.")
    # The header is the first row as full as a usual one. Only its first cell may be blank.
    used = (filled.head(_HEAD_ROWS) != "").to_numpy()
    counts = used.sum(1) + (~used[:, 0] & used[:, 1:].all(1))
    start = int(np.argmax(counts >= np.median(counts)))
    header, rows = list(filled.iloc[start]), filled.iloc[start + 1 :]
    if "" in header[1:]:
        stray = rows.iloc[:, header.index("", 1)]
        row = stray.ne("").idxmax()
        raise InputError(
            f'{title}, row {row}: "{stray[row]}" stands in a column with no heading. '
            "Name the column, or put quotes around values that hold the separator."
        )
    if twice := [name for name, count in Counter(header).items() if count > 1]:
        raise InputError(f'{title} has two columns called "{twice[0]}". Rename one.')
    suspects = rows[rows.iloc[:, -1] == header[-1]]
    rows = rows.drop(suspects.index[(suspects == header).all(axis=1)])
    rows.columns = pd.Index([header[0] or "id", *header[1:]])
    rows.attrs = cells.attrs
    return rows
