"""Numbers, dates and ids from a table's cells. An unclear cell is an error that names it."""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import pandas as pd

from ...jobs.errors import InputError
from .dates import read_dates

_BLANKS = [
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "-",
    "--",
    ".",
    "nodata",
    "no data",
    "\u2013",
    "\u2014",
]
_GROUPED = {mark: rf"[+-]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+" for mark in ",."}


def _refuse(column: pd.Series, bad: pd.Series, title: str, problem: str) -> None:
    if bad.any():
        row = bad.idxmax()
        raise InputError(f'{title}, row {row}, column "{column.name}": "{column[row]}" {problem}.')


def _by_distinct(column: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert each distinct cell once, under the number of its first row."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    first_rows = column.index[np.unique(codes, return_index=True)[1]]
    converted = convert(pd.Series(distinct, first_rows, name=column.name))
    return pd.Series(converted.to_numpy()[codes], column.index, name=column.name)


def numbers(column: pd.Series, title: str) -> pd.Series:
    """Floats, with NaN for blanks. Decimal commas and grouped thousands are understood."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    comma_is_likely = column.attrs.get("separator") == ";"
    return _by_distinct(column, lambda cells: _numbers(cells, title, comma_is_likely))


def _numbers(cells: pd.Series, title: str, comma_is_likely: bool) -> pd.Series:
    parsed = pd.to_numeric(cells, errors="coerce").astype(float)
    odd = cells[parsed.isna()].fillna("").astype(str).str.strip().str.lower()
    if odd.isin(_BLANKS).all() and not comma_is_likely:
        return parsed.where(np.isfinite(parsed))
    text = cells.fillna("").astype(str).str.strip().str.replace("\u2212", "-")
    text = text.mask(text.str.lower().isin(_BLANKS), "").str.replace(
        r"(?<=\d)[\s'\u00a0\u2019\u202f](?=\d{3})", "", regex=True
    )
    has = {mark: text.str.contains(mark, regex=False) for mark in ",."}
    grouped = {mark: text.str.fullmatch(_GROUPED[mark]) for mark in ",."}
    # A mark is decimal where it comes last and cannot be a grouping.
    decimal = {mark: text.str.contains(rf"\{mark}[^,.]*$") & ~grouped[mark] for mark in ",."}
    if decimal[","].any() and decimal["."].any():
        _refuse(
            cells, decimal[","], title, "has a decimal comma, but other rows have a point. Use one of them"
        )
    if not decimal[","].any() and not decimal["."].any():
        unclear = has[","] | has["."] & comma_is_likely
        _refuse(
            cells,
            unclear,
            title,
            "could be thousands or decimals. Save the numbers without thousands separators",
        )
    point, grouping = (",", ".") if decimal[","].any() else (".", ",")
    _refuse(cells, has[grouping] & ~text.str.match(_GROUPED[grouping]), title, "is not a number")
    parsed = pd.to_numeric(text.str.replace(grouping, "").str.replace(point, "."), errors="coerce").astype(
        float
    )
    _refuse(cells, parsed.isna() & (text != ""), title, "is not a number. Correct it or leave it empty")
    return parsed.where(np.isfinite(parsed))


def dates(column: pd.Series, title: str, order: str | None = None) -> pd.Series:
    """``datetime.date`` values, or None for blanks, from text, epoch times or spreadsheet day numbers."""

    def convert(cells: pd.Series) -> pd.Series:
        text = identifiers(cells).map(_from_count)
        found = text.map(read_dates(text, order, f'{title}, column "{column.name}"'))
        _refuse(
            cells,
            found.isna() & ~text.str.lower().isin(_BLANKS),
            title,
            "is not a date. Write it as 2021-07-16",
        )
        return found.astype(object).where(found.notna(), None)

    return _by_distinct(column, convert)


def _from_count(text: str) -> str:
    """The date that a bare count of days, seconds or milliseconds stands for; other text as it is."""
    try:
        count = float(text.replace(",", "."))
    except ValueError:
        return text
    if 20_000 < count < 80_000:
        return str(date(1899, 12, 30) + timedelta(int(count)))
    for per_day in (86_400, 86_400_000):
        if 1200 < count / per_day < 47_000:
            return str(date(1970, 1, 1) + timedelta(int(count / per_day)))
    return text


def identifiers(column: pd.Series) -> pd.Series:
    """Ids as text, with "" for blanks. 12 and 12.0 are one id."""

    def convert(cells: pd.Series) -> pd.Series:
        text = cells.astype(object).where(cells.notna(), "").map(str).astype(str)
        return text.str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)

    return _by_distinct(column, convert)
