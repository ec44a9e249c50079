"""Which rows of a table to use, and which plot each belongs to."""

import re

import pandas as pd

from ....jobs.errors import InputError
from ...imagery.columns import identifiers
from ...imagery.tables import require_column
from .names import TOTALS, listed, name_key, split_list

PLOT_COLUMNS = ("plot", "plot_id", "plot_name", "plot_code", "plot_no", "releve", "quadrat", "sample", "id")


_DATE = r"\d{4}([-/.]\d\d?){2}|(\d\d?[-/. ]+\w+|[A-Za-z]+ \d\d?)[-/., ]+\d{4}"


def filtered(
    frame: pd.DataFrame, rule: str | None, title: str, parameter: str
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that pass a rule such as ``year=2017,2018; type!=veg``, and the columns that it names."""
    columns, keep = [], pd.Series(True, frame.index)
    for part in filter(str.strip, (rule or "").split(";")):
        match = re.fullmatch(r"([^=!<>]+)(!?=)([^=]+)", part.strip())
        if not match:
            raise InputError(
                f'{parameter}: "{part.strip()}" is not a rule. Write it as year=2021; type!=veg.'
            )
        columns.append(require_column(frame, [match[1].strip(" \"'")], title, parameter))
        cells = identifiers(frame[columns[-1]])
        # A year also picks the dates within it.
        years = cells.str.extract(r"(?<!\d)(\d{4})(?!\d)", expand=False).where(cells.str.match(_DATE))
        hit = pd.Series(False, frame.index)
        for value in (value.strip("\"'") for value in split_list(match[3])):
            found = (cells.str.casefold() == value.casefold()) | (years == value)
            if not found.any():
                raise InputError(
                    f'{parameter}: column "{columns[-1]}" of {title} has no "{value}". It has {listed(cells.unique())}.'
                )
            hit |= found
        keep &= hit if match[2] == "=" else ~hit
    if not keep.any():
        raise InputError(f"{title} has no rows to use. Check the layer, and {parameter}.")
    return frame[keep], columns


def without_totals(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Without rows that have a word such as Total in one of the columns ``keys``."""
    is_total = [identifiers(frame[key]).map(name_key).isin(TOTALS) for key in keys]
    return frame[~pd.concat(is_total, axis=1).any(axis=1)]


def key_columns(frame: pd.DataFrame, plot_fields: str | None, title: str) -> list[str]:
    wanted = [[name] for name in split_list(plot_fields)] or [list(PLOT_COLUMNS)]
    return [require_column(frame, names, title, "PLOT_FIELDS") for names in wanted]


def plot_ids(frame: pd.DataFrame, columns: list[str], title: str) -> pd.Series:
    """The key columns joined by underscores, which no spreadsheet turns into a date."""
    parts = pd.DataFrame({column: identifiers(frame[column]) for column in columns}).astype(str)
    for column in columns:
        if (blank := parts[column] == "").any():
            raise InputError(
                f'{title}, row {blank.idxmax()}, column "{column}" is empty. Give every row its plot.'
            )
    ids = (
        parts[columns[0]].str.cat([parts[column] for column in columns[1:]], "_")
        if columns[1:]
        else parts[columns[0]]
    )
    if (clash := ids[~parts.duplicated()].duplicated()).any():
        row = clash.idxmax()
        raise InputError(f'{title}, row {row}: two plots would both be called "{ids[row]}". Rename one.')
    return ids
