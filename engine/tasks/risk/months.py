"""Any calendar as months: sums stay sums, and means stay means."""

import calendar
import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np

from ....jobs.errors import InputError


def month_of(day: date) -> int:
    return 12 * day.year + day.month - 1


def first_day(month: int) -> date:
    return date(int(month) // 12, int(month) % 12 + 1, 1)


def month_name(month: int) -> str:
    return f"{first_day(month):%B %Y}"


def days_in(months: Sequence[int]) -> np.ndarray:
    return np.array([calendar.monthrange(month // 12, month % 12 + 1)[1] for month in months])


def parse_months(text: str) -> list[int]:
    """The months of the year from 0, in a text such as ``6,7,8`` or ``Nov-Mar``."""
    names = {name.lower(): str(number) for number, name in enumerate(calendar.month_abbr) if name}
    numbered = re.sub("[a-z]+", lambda word: names.get(word[0][:3], "?"), text.lower())
    chosen = set()
    for part in re.split(r"[,; ]+", re.sub(r" ?[-\u2013] ?", "-", " ".join(numbered.split())).strip(",; ")):
        match = re.fullmatch(r"(0?[1-9]|1[0-2])(?:-(0?[1-9]|1[0-2]))?", part)
        if not match:
            raise InputError(f'MONTHS has "{text}". Write months from 1 to 12, such as 6,7,8 or 11-3.')
        first, last = int(match[1]) - 1, int(match[2] or match[1]) - 1
        chosen |= {(first + step) % 12 for step in range((last - first) % 12 + 1)}
    return sorted(chosen)


class Calendar:
    """The rising dates of a variable's rows.

    Attributes:
        step: The usual days between two dates.
    """

    def __init__(self, days: Sequence[date]) -> None:
        self.days = days
        self._rows = np.array([month_of(day) for day in days]) - month_of(days[0])
        self.months = range(month_of(days[0]), month_of(days[-1]) + 1)
        gaps = np.diff(sorted({day.toordinal() for day in days}))
        self.step = float(np.median(gaps)) if len(gaps) else 30.0

    @property
    def is_yearly(self) -> bool:
        return self.step > 300

    @property
    def hold(self) -> int:
        """For how many months a value may stand in for later ones."""
        return max(2, round(self.step / 15))

    @cached_property
    def _steps_per_month(self) -> np.ndarray:
        steps = days_in(self.months) / self.step
        # Pentads and dekads start afresh each month, and the last takes the odd days.
        restarts = len({month_of(day) for day in self.days if day.day == 1}) >= len(self.months) - 1
        return (steps.round() if restarts else steps).astype(np.float32)[:, None]

    def monthly(self, values: np.ndarray, is_total: bool) -> np.ndarray:
        """(rows, units) as (months, units). A total with much of its month missing is unknown."""
        if np.array_equal(self._rows, np.arange(len(self.months))):
            return values
        means, counts = np.zeros((2, len(self.months), values.shape[1]), np.float32)
        for row, own in zip(self._rows, values, strict=True):
            seen = np.isfinite(own)
            means[row] += np.where(seen, own, 0)
            counts[row] += seen
        means /= np.where(counts > 0, counts, np.nan)
        if is_total and self.step < 26:
            return np.where(
                counts >= np.floor(0.8 * self._steps_per_month), means * self._steps_per_month, np.nan
            )
        return means
