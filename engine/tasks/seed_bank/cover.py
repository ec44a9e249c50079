"""Abundances from cells: plain numbers, or the classes of a cover scale."""

import re

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ...imagery.columns import numbers
from ...run import Run

# Percent cover for each class.
SCALES = {
    "braun-blanquet": "r=0.1; +=0.5; 1=2.5; 2=15; 2m=4; 2a=8.75; 2b=18.75; 3=37.5; 4=62.5; 5=87.5",
    "domin": "+=0.1; 1=0.5; 2=1.5; 3=3; 4=7; 5=18; 6=29.5; 7=42; 8=63; 9=83; 10=95.5",
    "daubenmire": "1=2.5; 2=15; 3=37.5; 4=62.5; 5=85; 6=97.5",
    "carolina": "1=0.1; 2=0.5; 3=1.5; 4=3.5; 5=7.5; 6=17.5; 7=37.5; 8=62.5; 9=85; 10=97.5",
}
BRAUN_BLANQUET_MARKS = ("r", "+", "2m", "2a", "2b")
_ABSENT = ("0", "-", ".", "\u2013", "\u2014")
_BLANK = ("", "na", "n/a", "nan")
# This many records with nothing but 1 to 10 are unlikely to be percentages.
_ENOUGH_TO_SUSPECT = 30


def refuse(cells: pd.DataFrame, bad: pd.Series, title: str, problem: str) -> None:
    """Name the first bad one of ``cells``, which have a ``row``, a ``column`` and a ``text``."""
    if bad.any():
        cell = cells[bad].iloc[0]
        others = f" {bad.sum() - 1} more cells are like it." if bad.sum() > 1 else ""
        raise InputError(
            f'{title}, row {cell["row"]}, column "{cell["column"]}": "{cell["text"]}" {problem}.{others}'
        )


def abundances(run: Run, cells: pd.DataFrame, title: str, scale: str | None, parameter: str) -> pd.Series:
    """A number for each of ``cells``, and NaN for a blank. ``parameter`` is the one that gave ``scale``."""
    codes = cells["text"].str.casefold()
    if scale is None and codes.isin(BRAUN_BLANQUET_MARKS).any():
        scale = "braun-blanquet"
        mark = cells[codes.isin(BRAUN_BLANQUET_MARKS)].iloc[0]
        title = f'{title} (which has the Braun-Blanquet code "{mark["text"]}" in row {mark["row"]})'
    if scale and scale.casefold() != "none":
        classes = _classes(scale, parameter)
        run.log(f"{title} is read as cover classes: {'; '.join(f'{k}={v:g}%' for k, v in classes.items())}.")
        values = codes.str.replace(r"[.,]0+$", "", regex=True).map({**dict.fromkeys(_ABSENT, 0.0), **classes})
        problem = f"is not a class of that scale. Correct it, or set {parameter}"
        refuse(cells, values.isna() & ~codes.isin(_BLANK), title, problem)
        return values.astype(float)
    values = _numbers(cells, title).mask(codes.isin(_ABSENT), 0.0)
    refuse(cells, values < 0, title, "is negative. Correct it, or write 0 for a species that is absent")
    refuse(cells, codes.str.fullmatch(r"[+-]?inf(inity)?"), title, "is not a number. Correct it")
    if scale is None and parameter == "COVER_SCALE":
        _check_not_classes(cells, values, title)
    return values


def _classes(scale: str, parameter: str) -> dict[str, float]:
    text = SCALES.get(re.sub(r"[\s_]+", "-", scale.strip().casefold()), scale)
    try:
        pairs = [item.split("=") for item in text.split(";" if ";" in text else ",") if item.strip()]
        classes = {
            code.strip().casefold(): float(cover.strip(" %").replace(",", ".")) for code, cover in pairs
        }
    except ValueError:
        classes = {}
    if not classes or not all(0 <= cover < np.inf for cover in classes.values()):
        raise InputError(
            f'{parameter}: "{scale}" is not a scale. Write {", ".join(SCALES)}, none, or classes such as 1=0.5; 2=3.'
        )
    return classes


def _numbers(cells: pd.DataFrame, title: str) -> pd.Series:
    text = cells["text"].str.removesuffix("%")
    text.attrs = cells.attrs
    try:
        # All columns together, since one species seldom shows whether a comma is the decimal mark.
        return numbers(text, title)
    except InputError:
        # Again by column, for a message that names the cell.
        for column, part in text.groupby(cells["column"], sort=False):
            part.attrs = cells.attrs
            numbers(part.set_axis(cells["row"][part.index]).rename(column), title)
        refuse(
            cells,
            text.str.contains(","),
            title,
            "has a decimal comma, but other columns have points. Use one",
        )
        raise


def _check_not_classes(cells: pd.DataFrame, values: pd.Series, title: str) -> None:
    found = values[values > 0]
    says_unit = cells["text"].str.endswith("%").any() or all(
        re.search("%|percent|pct|count|individuals", column, re.IGNORECASE)
        for column in cells["column"].unique()
    )
    if (
        len(found) >= _ENOUGH_TO_SUSPECT
        and 1 < found.max() <= 10
        and (found % 1 == 0).all()
        and not says_unit
    ):
        raise InputError(
            f"{title} has only whole numbers from 1 to {found.max():g}, which look like cover classes. Set COVER_SCALE "
            f"to their scale ({', '.join(SCALES)}, or such as 1=0.5; 2=3), or to none if they are percent or counts."
        )
