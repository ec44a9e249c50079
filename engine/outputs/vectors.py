"""Vector layers and tables, with their style and provenance where the format has room."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from ...jobs.errors import OutputError
from ..imagery.tables import without_geometry
from ..run import Run
from .geopackage import is_geopackage

_STYLE_TABLE = """CREATE TABLE IF NOT EXISTS layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256), f_table_schema TEXT(256),
    f_table_name TEXT(256), f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT, styleSLD TEXT,
    useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30), update_time DATETIME)"""


def write_vector(run: Run, name: str, frame: pd.DataFrame, style: str | None = None, **options: Any) -> None:
    """Stage a DataFrame or GeoDataFrame as the output of the parameter ``name``. Options go to pyogrio."""
    target, layer = run.outputs.target(name), run.outputs.layer_name(name)
    provenance, frame = run.provenance(), frame.copy(deep=False)

    def write(path: Path) -> None:
        try:
            if is_geopackage(path):
                _write_layer(path, layer, frame, style, layer_metadata=provenance, **options)
            else:
                _write_file(path, frame, style, **options)
        except (DataSourceError, DataLayerError, sqlite3.Error) as error:
            raise OutputError(
                f"{name.upper()}: writing {target} failed ({error}). Check that the disk is not full."
            ) from error

    if is_geopackage(target):
        run.outputs.add_layer(name, write)
    else:
        write(run.outputs.path(name))


def _write_layer(path: Path, layer: str, frame: pd.DataFrame, style: str | None, **options: Any) -> None:
    # GeoPackage reserves one column for its own row ids, which must not be a user's.
    own = {str(column).lower() for column in frame.columns}
    row_id = next(column for column in ("fid", "fieldlens_fid", "fieldlens_fid_2") if column not in own)
    pyogrio.write_dataframe(frame, path, layer, layer_options={"FID": row_id, "OVERWRITE": "YES"}, **options)
    # A full disk raises no error for the index and the provenance, which GDAL adds on closing.
    written = pyogrio.read_info(path, layer, force_feature_count=True)
    lacks_index = hasattr(frame, "crs") and not written["capabilities"]["fast_spatial_filter"]
    if written["features"] != len(frame) or lacks_index or not written["layer_metadata"]:
        raise DataLayerError("the file is incomplete")
    if style:
        _store_style(path, layer, style)


def _write_file(path: Path, frame: pd.DataFrame, style: str | None, **options: Any) -> None:
    if path.suffix.lower() == ".csv":
        cells = without_geometry(frame)
        for name in cells.select_dtypes(exclude=["number", "bool", "datetime"]):
            cells[name] = cells[name].map(_as_text)
        cells.rename(columns=_as_text).to_csv(path, index=False, encoding="utf-8-sig")
    elif path.suffix.lower() == ".xlsx":
        pyogrio.write_dataframe(without_geometry(frame), path)
    else:
        # FlatGeobuf's index would reorder the rows, and refuses one without a geometry.
        settings = {"SPATIAL_INDEX": "NO"} if path.suffix.lower() == ".fgb" else {}
        pyogrio.write_dataframe(frame, path, layer_options=settings, **options)
        stored = _read_back(path, frame)
        if style:
            # A shapefile cuts the names of columns short.
            for own, short in zip(without_geometry(frame), stored, strict=False):
                style = style.replace(f'attr="{own}"', f'attr="{short}"')
            path.with_suffix(".qml").write_text(style, encoding="utf-8")


def _read_back(path: Path, frame: pd.DataFrame) -> list[str]:
    """The file's columns. GDAL writes its end on closing, where a full disk raises no error."""

    def sizes(rows: pd.DataFrame) -> np.ndarray:
        shapes = (rows.geometry.count_coordinates() > 0).sum() if hasattr(rows, "crs") else 0
        return np.array([*without_geometry(rows).shape, shapes])

    # A file of which only the start is there has no layer to read.
    written = pyogrio.read_dataframe(path) if len(pyogrio.list_layers(path)) else pd.DataFrame()
    if len(frame) and (sizes(written) < sizes(frame)).any():
        raise DataLayerError("the file is incomplete")
    return list(written.columns)


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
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
