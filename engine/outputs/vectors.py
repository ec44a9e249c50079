"""Vector layers and tables, with their style and provenance where the format has room."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any

import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from ...jobs.errors import OutputError
from ..imagery.tables import without_geometry
from ..run import Run

_STYLE_TABLE = """CREATE TABLE IF NOT EXISTS layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256), f_table_schema TEXT(256),
    f_table_name TEXT(256), f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT, styleSLD TEXT,
    useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30), update_time DATETIME)"""


def write_vector(run: Run, name: str, frame: pd.DataFrame, style: str | None = None, **options: Any) -> None:
    """Stage a DataFrame or GeoDataFrame as the output of the parameter ``name``. Options go to pyogrio."""
    path, layer = run.outputs.path(name), run.outputs.layer_name(name)
    suffix = path.suffix.lower()
    if suffix in (".csv", ".xlsx"):
        frame = without_geometry(frame)
        options = {}
    try:
        if suffix == ".csv":
            frame.map(_as_text).rename(columns=_as_text).to_csv(path, index=False, encoding="utf-8-sig")
        elif suffix == ".gpkg":
            # GeoPackage reserves one column for its own row ids, which must not be a user's.
            own = {str(column).lower() for column in frame.columns}
            row_id = next(
                column for column in ("fid", "fieldlens_fid", "fieldlens_fid_2") if column not in own
            )
            settings = {"FID": row_id, "OVERWRITE": "YES"}
            pyogrio.write_dataframe(
                frame, path, layer, layer_metadata=run.provenance(), layer_options=settings, **options
            )
            if style:
                _store_style(path, layer, style)
        else:
            pyogrio.write_dataframe(frame, path, **options)
            if style and suffix != ".xlsx":
                path.with_suffix(".qml").write_text(style, encoding="utf-8")
    except (DataSourceError, DataLayerError, sqlite3.Error) as error:
        raise OutputError(
            f"{name.upper()}: writing {run.outputs.target(name)} failed ({error}). Check that the disk is not full."
        ) from error


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula and pd.isna(pd.to_numeric(value, errors="coerce")) else value


def _store_style(path: Path, layer: str, style: str) -> None:
    """Put the style where QGIS keeps a GeoPackage layer's default."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(_STYLE_TABLE)
        database.execute(
            "INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier) "
            "VALUES ('layer_styles', 'attributes', 'layer_styles')"
        )
        database.execute(
            "DELETE FROM layer_styles WHERE f_table_name = ? AND styleName = 'FieldLens'", [layer]
        )
        database.execute("UPDATE layer_styles SET useAsDefault = 0 WHERE f_table_name = ?", [layer])
        database.execute(
            "INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, "
            "styleName, styleQML, useAsDefault) "
            "SELECT '', '', table_name, column_name, 'FieldLens', ?, 1 FROM gpkg_geometry_columns WHERE table_name = ?",
            [style, layer],
        )
