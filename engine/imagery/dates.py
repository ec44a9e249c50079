"""Dates as they stand in file names, band names and table cells."""

import calendar
import contextlib
import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from ...jobs.errors import InputError

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NAME = (
    "(?<![a-z])(?P<name>" + "|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)]) + ")(?![a-z])"
)
_YEAR, _MONTH, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_ANY_YEAR = r"(?P<year>(?:19|20)?\d\d)"
_FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}(?P<gap>[-_./ ]){_MONTH}(?P=gap){_DAY}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{6}})?",
        rf"{_YEAR}(?P<yearday>\d{{3}})",
        rf"(?P<first>\d\d?)(?P<gap>[-_./ ])(?P<second>\d\d?)(?P=gap){_YEAR}",
        r"^(?P<first>\d\d?)(?P<gap>[-./])(?P<second>\d\d?)(?P=gap)(?P<year>\d\d)",
        rf"{_YEAR}[-_. ]{_MONTH_NAME}[-_. ]{_DAY}",
        rf"{_DAY}(?:st|nd|rd|th)?[-_./ ]*{_MONTH_NAME}[-_./, ]*{_ANY_YEAR}",
        rf"{_MONTH_NAME}[-_. ]*{_DAY}(?:st|nd|rd|th)?[-_., ]+{_ANY_YEAR}",
        rf"{_YEAR}[-_/](?P<month>\d\d)(?![-_./]\d)",
        rf"{_MONTH_NAME}[-_. ]*{_YEAR}",
    )
]
ORDERS = ("day-first", "month-first")
# A monthly value stands for the middle of its month.
MID_MONTH = 15


def readings(text: str) -> dict[str, date]:
    """The first date in a text, under each order of day and month in which it is valid."""
    for form in _FORMS:
        for match in form.finditer(text.strip()):
            found = {}
            for order in ORDERS:
                with contextlib.suppress(ValueError):
                    found[order] = _build(match.groupdict(), order)
            if found:
                return found
    return {}


def without_date(text: str) -> str:
    """What else a name such as ``NDVI_2021-07-16`` says."""
    form = next((form for form in _FORMS if form.search(text)), None)
    rest = re.sub(r"T?\d\d:\d\d(:\d\d)?|^X(?=\W*$)", "", form.sub("", text) if form else text)
    return re.sub(r"^(T\d{6}\w*_T\w{5}|L[CTE]0\d_\d{6})", "", rest).strip(" _-.()")


def _build(parts: dict[str, str], order: str) -> date:
    year = int(parts["year"])
    year += 0 if year > 99 else 2000 if year < 70 else 1900
    if "yearday" in parts:
        if not 1 <= int(parts["yearday"]) <= 365 + calendar.isleap(year):
            raise ValueError("no such day of the year")
        return date(year, 1, 1) + timedelta(int(parts["yearday"]) - 1)
    if "first" in parts:
        day, month = (parts["first"], parts["second"])[:: 1 if order == "day-first" else -1]
        return date(year, int(month), int(day))
    number = [name[:3] for name in _MONTHS].index(parts["name"][:3].lower()) + 1 if "name" in parts else None
    return date(year, number or int(parts["month"]), int(parts.get("day", MID_MONTH)))


def read_dates(texts: Iterable[str], order: str | None, where: str) -> dict[str, date | None]:
    """The date in each text, or None. One text such as 25/04/2021 settles the order for all."""
    found = {text: readings(text) for text in texts}
    dated = {text: options for text, options in found.items() if options}
    orders = [o for o in ([order] if order else ORDERS) if all(o in options for options in dated.values())]
    if not orders:
        examples = " and ".join(
            f'"{text}"'
            for o in ORDERS
            for text in [t for t, options in dated.items() if o not in options][:1]
        )
        raise InputError(
            f"{where}: no one order of day and month fits {examples}. Check the dates and DATE_ORDER."
        )
    if len(orders) > 1 and (
        unclear := [text for text, options in dated.items() if len(set(options.values())) > 1]
    ):
        first, second = (f"{day.day} {day:%B %Y}" for day in dated[unclear[0]].values())
        raise InputError(
            f'{where}: "{unclear[0]}" could be {first} or {second}. Set DATE_ORDER to day-first or month-first.'
        )
    return {text: options.get(orders[0]) for text, options in found.items()}


def describe_dates(dates: Sequence[date]) -> str:
    if len(dates) > 40:
        return f"{len(dates)} dates from {min(dates)} to {max(dates)}"
    return ", ".join(map(str, dates)) or "no dates"
