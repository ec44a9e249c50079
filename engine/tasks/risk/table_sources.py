"""Variables in tables and polygon attributes."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import PurePath

import numpy as np
import pandas as pd

from ....jobs.layer import Layer
from ....jobs.risk import RiskInputs
from ...imagery import columns
from ...imagery.long_table import ID_NAMES, VALUE, LongTable, read_long_table, require_room
from ...imagery.tables import SHEET_SUFFIXES, TEXT_SUFFIXES, find_column, read_table, without_geometry
from .names import SOURCE_OF
from .sources import Namer, layer_name
from .units import Units
from .variable import Variable

_NOT_VARIABLES = {*ID_NAMES, "system:index", ".geo", "year"}


@dataclass(frozen=True, eq=False)
class Column:
    """A table's column, which is parsed only if it is used.

    Attributes:
        rows, owners: For each cell, the position of its date and of its unit.
    """

    cells: pd.Series
    rows: np.ndarray
    owners: np.ndarray
    units: Units

    @cached_property
    def texts(self) -> list[str]:
        """The distinct values of a column of words, which ``values`` numbers; else empty."""
        head = columns.identifiers(self.cells.iloc[:: len(self.cells) // 500 + 1])
        head = head[~head.str.lower().isin(["", "na", "n/a", "nan", "null", "-"])]
        if not len(head) or head.str.fullmatch(r"[-+\u2212\d.,\s'eE]+").mean() > 0.5:
            return []
        return sorted(set(columns.identifiers(self.cells)) - {""})

    @cached_property
    def values(self) -> np.ndarray:
        """(dates, units), with the mean where a cell is repeated."""
        if self.texts:
            codes = {text: code for code, text in enumerate(self.texts)}
            numbers = columns.identifiers(self.cells).map(codes).to_numpy(float)
        else:
            numbers = columns.numbers(self.cells, self.units.layer.title).to_numpy()
        seen, shape = numbers > -9000, (self.rows.max() + 1, len(self.units))
        cell = np.ravel_multi_index((self.rows[seen], self.owners[seen]), shape)
        sums, counts = (np.bincount(cell, weights, shape[0] * shape[1]) for weights in (numbers[seen], None))
        return (sums / np.where(counts > 0, counts, np.nan)).reshape(shape).astype(np.float32)


def read_rows(layer: Layer, job: RiskInputs, year_month: int = 1) -> tuple[LongTable, Units]:
    """A table and its units. Features need no id, and a column of years dates the rows in ``year_month``."""
    frame = (
        None if PurePath(layer.source).suffix.lower() in TEXT_SUFFIXES + SHEET_SUFFIXES else read_table(layer)
    )
    if frame is not None and hasattr(frame, "crs"):
        named = job.id_field and find_column(frame, [job.id_field])
        if not named and not find_column(frame, ID_NAMES):
            return feature_rows(layer, frame, job, year_month)
        has_date = job.date_field and find_column(frame, [job.date_field])
        job = replace(job, id_field=named or None, date_field=has_date or None)
    by_year = (job.date_field or "").casefold() == "year"
    table = read_long_table(
        layer, replace(job, date_field=None) if by_year else job, job.date_order, dated=False
    )
    return _by_year(table, year_month), Units(layer, table.units, table.units.index, job.id_field)


def feature_rows(
    layer: Layer, frame: pd.DataFrame, job: RiskInputs, year_month: int
) -> tuple[LongTable, Units]:
    """Each row as a unit of its own."""
    ids = pd.Series(frame.index.astype(str), frame.index)
    dated = find_column(frame, [job.date_field or "date"])
    dates = columns.dates(frame[dated], layer.title, job.date_order) if dated else None
    kept = dates.notna() if dates is not None else slice(None)
    cells = frame.drop(columns=dated or [])[kept]
    table = LongTable(
        layer.title, ids[kept], dates if dates is None else dates[kept], cells, cells.set_axis(ids[kept])
    )
    return _by_year(table, year_month), Units(layer, table.units, None, None)


def _by_year(table: LongTable, month: int) -> LongTable:
    name = find_column(table.cells, ["year"])
    if table.dates is not None or not name or not (years := table.numbers(name)).between(1800, 2200).all():
        return table
    return replace(table, dates=years.map({year: date(int(year), month, 1) for year in years.unique()}))


def table_variables(layer: Layer, source: str, job: RiskInputs, name_it: Namer) -> list[Variable]:
    table, units = read_rows(layer, job)
    owners = table.units.index.get_indexer(table.ids)
    rows, days = (
        pd.factorize(table.dates, sort=True) if table.dates is not None else (np.zeros_like(owners), [])
    )
    require_room(len(days), len(units), layer.title)
    names = [name for name in without_geometry(table.cells) if str(name).casefold() not in _NOT_VARIABLES]
    variables = []
    for name in names:
        own = layer_name(layer) if name == VALUE else str(name)
        meaning = name_it(own, layer_name(layer) if len(names) == 1 else "")
        # A column that never changes within a unit is static, unless it is weather.
        is_dated = len(days) and (meaning.role in SOURCE_OF or name not in table.units)
        column = Column(table.cells[name], rows * bool(is_dated), owners, units)
        variables.append(
            Variable(own, source, layer.title, meaning, tuple(days) if is_dated else (), column=column)
        )
    return variables
