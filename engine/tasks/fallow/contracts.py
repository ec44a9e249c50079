"""Each field's contract period, and what its NDVI showed in every month of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from ....jobs.errors import InputError
from ....jobs.fallow import FallowEvidence
from ...imagery import columns
from ...imagery.dates import describe_dates
from ...imagery.tables import require_column
from ...run import Run

STATES = ("", "unobserved", "idle", "green")
OUTSIDE, UNSEEN, IDLE, GREEN = range(len(STATES))
_MOST_MONTHS = 120
_EPOCH = date(1970, 1, 1).toordinal()


def _month_numbers(ordinals: np.ndarray) -> np.ndarray:
    return (ordinals - _EPOCH).astype("datetime64[D]").astype("datetime64[M]").astype(int)


@dataclass(frozen=True)
class Contracts:
    """The first and the last day of each field's contract, as ordinals. Both are 0 where it has no valid one."""

    starts: np.ndarray
    ends: np.ndarray

    @property
    def valid(self) -> np.ndarray:
        return self.starts > 0

    @property
    def span(self) -> tuple[date, date]:
        return date.fromordinal(self.starts[self.valid].min()), date.fromordinal(self.ends.max())

    @property
    def _numbers(self) -> np.ndarray:
        first, last = _month_numbers(np.array([day.toordinal() for day in self.span]))
        return np.arange(first, last + 1)

    @property
    def months(self) -> list[date]:
        """The first day of every month from the earliest start to the latest end."""
        return self._numbers.astype("datetime64[M]").tolist()

    def states(self, days: np.ndarray, seen: np.ndarray, green: np.ndarray) -> np.ndarray:
        """(months, fields) from (dates, fields) views within the contracts. One green date makes a month green."""
        numbers = self._numbers[:, None]
        covered = (
            self.valid & (numbers >= _month_numbers(self.starts)) & (numbers <= _month_numbers(self.ends))
        )
        states = np.where(covered, UNSEEN, OUTSIDE)
        for state, chosen in ((IDLE, seen), (GREEN, seen & green)):
            states[_month_numbers(days[chosen]) - numbers[0], np.nonzero(chosen)[1]] = state
        return states

    def longest_gap(self, days: np.ndarray) -> np.ndarray:
        """Per field, the most days between its (dates, fields) views or the ends of its contract. 0 is no view."""
        return np.diff(np.sort([self.starts, *days.clip(self.starts), self.ends], 0), axis=0).max(0)


def read_contracts(job: FallowEvidence, units: pd.DataFrame, dates: Sequence[date], run: Run) -> Contracts:
    def bound(column: str | None, parameter: str, told: date | None, otherwise: date) -> np.ndarray:
        if not column:
            return np.full(len(units), (told or otherwise).toordinal())
        cells = units[require_column(units, [column], "FIELDS", f"{parameter}_FIELD")]
        own = columns.dates(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), "FIELDS", job.date_order)
        # A blank is not given the dates of the images, which would invent a contract.
        return np.array([chosen.toordinal() if (chosen := day or told) else 0 for day in own])

    starts = bound(job.start_field, "START", job.start, min(dates))
    ends = bound(job.end_field, "END", job.end, max(dates))
    valid = (starts > 0) & (ends >= starts)
    if not valid.any():
        raise InputError(
            "No field has a contract that ends after it starts. Check START, END and their columns. "
            f"The dates of the images are: {describe_dates(dates)}."
        )
    contracts = Contracts(starts * valid, ends * valid)
    first, last = contracts.span
    if len(contracts.months) > _MOST_MONTHS:
        raise InputError(
            f"The contracts run from {first} to {last}, over the limit of {_MOST_MONTHS} months. Check them."
        )
    if not any(first <= day <= last for day in dates):
        raise InputError(
            f"There are no images in the contract period {first} to {last}. "
            f"The dates found are: {describe_dates(dates)}."
        )
    if not valid.all():
        run.warn(
            f"{np.sum(~valid):,} fields have no contract dates, or an end before the start, and are unobserved."
        )
    if not (job.start or job.start_field) or not (job.end or job.end_field):
        run.warn(
            f"The contract period was not fully given, so it is taken from the images: {first} to {last}."
        )
    run.log(f"Contracts run from {first} to {last}.")
    return contracts


def longest_run(flags: np.ndarray) -> np.ndarray:
    """Per field, the most consecutive months that are true."""
    totals = flags.cumsum(0)
    return (totals - np.maximum.accumulate(totals * ~flags)).max(0)
