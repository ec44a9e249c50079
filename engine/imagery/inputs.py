"""A series input, which is either rasters or tables."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ...jobs.shared import SeriesOptions
from ..run import Run
from .series import Series, open_series

if TYPE_CHECKING:
    from .unit_series import UnitSeries

_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".xlsx",
    ".xls",
    ".ods",
    ".shp",
    ".geojson",
    ".fgb",
    ".dbf",
    ".kml",
)


def is_table(layer: Layer) -> bool:
    """Whether a layer is a table or a vector layer, and not a raster."""
    path = Path(layer.source)
    if path.suffix.lower() == ".gpkg" and path.exists():
        import pyogrio
        from pyogrio.errors import DataSourceError

        try:
            return len(pyogrio.list_layers(path)) > 0
        except DataSourceError:
            return False
    return path.suffix.lower() in _TABLE_SUFFIXES and not path.name.endswith("_MTL.txt")


def open_inputs(options: SeriesOptions, run: Run) -> "Series | UnitSeries":
    """Open INPUTS. A table is joined to FIELDS when they are given."""
    tables = [layer for layer in options.inputs if is_table(layer)]
    if not tables:
        return open_series(options.inputs, options, run)
    if len(tables) < len(options.inputs):
        raise InputError(
            f"INPUTS mixes rasters with the table {tables[0].title}. Give one kind or the other."
        )
    # These import pandas, which a raster run can do without.
    from .long_table import ID_NAMES
    from .tables import read_table, require_column
    from .unit_series import join_fields, read_unit_series

    if ignored := [name.upper() for name in ("extent", "area", "mask") if getattr(options, name)]:
        run.warn(f"{' and '.join(ignored)} cannot limit a table, and will be ignored.")
    series = read_unit_series(tables, options, run)
    if not options.fields:
        return series
    fields = read_table(options.fields)
    names = [options.id_field] if options.id_field else ID_NAMES
    return join_fields(
        series, fields, require_column(fields, names, f"FIELDS {options.fields.title}", "ID_FIELD"), run
    )
