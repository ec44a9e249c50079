"""Which dates count, which way the year runs, and whether a place was seen often enough."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from ....jobs.errors import InputError
from ....jobs.fallow import DatedFields, FallowInputs
from ...imagery.dates import describe_dates
from ...imagery.series import Series
from ...run import Run
from .curves import BANDS, MID_MONTHS, YEAR, days_apart, year_days

LEAST_DATES = 4
# A crop can come and go within a longer gap around the middle of May, June, July or August.
_SUMMER_CHECKS, LONGEST_WAIT_DAYS = MID_MONTHS[4:8], 40
_SPRING, _MIDSUMMER = (45, 135), (135, 245)
_YEAR = timedelta(364)


@dataclass(frozen=True)
class Season:
    """The first and the last day, which are at most a year apart."""

    start: date
    end: date

    def __contains__(self, day: date) -> bool:
        return self.start <= day <= self.end

    def __str__(self) -> str:
        return f"{self.start} to {self.end}"

    def local_days(self, south: bool) -> np.ndarray:
        return year_days(np.arange(self.start.toordinal(), self.end.toordinal() + 1), south)

    def first_month(self, south: bool) -> int:
        return int(self.local_days(south)[0] * len(MID_MONTHS) / YEAR)

    def checks(self, south: bool) -> np.ndarray:
        """The days near which land must have been seen. For a winter season, its own mid-months."""
        within = days_apart(MID_MONTHS, self.local_days(south)).min(1) < 1
        summer = within & np.isin(MID_MONTHS, _SUMMER_CHECKS)
        return MID_MONTHS[summer if summer.sum() > 1 else within]


def choose_season(job: FallowInputs, dates: Sequence[date], run: Run) -> Season:
    end = job.season_end or (job.season_start + _YEAR if job.season_start else max(dates))
    season = Season(job.season_start or end - _YEAR, end)
    if not timedelta() <= season.end - season.start <= timedelta(366):
        raise InputError(
            f"The season {season} must run forward and last at most twelve months. "
            "Check SEASON_START and SEASON_END, and map each year by itself."
        )
    inside = [day for day in dates if day in season]
    if not inside:
        raise InputError(
            f"There are no images in the season {season}. The dates found are: {describe_dates(dates)}. "
            "Change SEASON_START and SEASON_END."
        )
    why = "" if job.season_start or job.season_end else " (the last twelve months given)"
    run.log(f"Season: {season}{why}, with {len(inside)} of the {len(dates)} dates.")
    return season


def southern(job: DatedFields, latitudes: np.ndarray | None, count: int, run: Run) -> np.ndarray:
    """Whether each of ``count`` units has its summer in January."""
    if job.hemisphere:
        south, why = np.full(count, job.hemisphere == "south"), "as set"
    elif latitudes is None or np.isnan(latitudes).all():
        raise InputError(
            "The table does not say where it is, and the seasons depend on that. "
            "Set HEMISPHERE to north or south, give FIELDS, or add a lat column."
        )
    elif np.nanmax(np.abs(latitudes)) > 90:
        raise InputError("The lat column has values beyond 90, which are not latitudes. Set HEMISPHERE.")
    else:
        south, why = np.nan_to_num(latitudes, nan=np.nanmedian(latitudes)) < 0, "from the latitude"
    run.log(f"Hemisphere: {'south' if south.all() else 'both' if south.any() else 'north'} ({why}).")
    return south


def is_southern(job: DatedFields, series: Series, run: Run) -> bool:
    """One answer for a whole raster, from its centre."""
    centre = series.grid.latitudes(np.array([series.grid.height / 2]), np.array([series.grid.width / 2]))
    return bool(southern(job, centre, 1, run)[0])


def usable_bands(available: Sequence[str], title: str, run: Run) -> list[str]:
    """The roles that the model reads, NDVI first."""
    if "ndvi" not in available:
        raise InputError(
            f"{title} has neither NDVI nor red and near-infrared (found: {', '.join(available)}). "
            "Use optical images, or set BANDS if they have other names."
        )
    bands = [role for role in BANDS if role in available]
    run.log(f"The model reads {', '.join(bands)}, and no other band.")
    return bands


def check_gaps(days: np.ndarray, season: Season, south: bool, run: Run) -> None:
    """Say what dates on these days of the local year cannot show."""
    if not ((days > _SPRING[0]) & (days < _SPRING[1])).any():
        run.warn("There is no image of spring, so a winter crop harvested before the first one looks fallow.")
    local = season.local_days(south)
    if _MIDSUMMER[0] < local[0] < _MIDSUMMER[1] and (days > local[0]).any() and len(local) > YEAR - 30:
        run.warn(
            f"The season {season} joins the end of one summer to the start of the next, so a field is fallow only "
            "if it was idle in both. To map one year, set SEASON_START and SEASON_END."
        )
    if (days_apart(season.checks(south), days).min(1) > LONGEST_WAIT_DAYS).any():
        raise InputError(
            f"The dates leave a gap in the season {season} that could hide a crop: each month of its growing "
            f"season needs an image within {LONGEST_WAIT_DAYS} days. Add images, or set SEASON_START and "
            "SEASON_END to the part of the year that they cover."
        )


@dataclass(frozen=True)
class Sight:
    """How well a place must have been seen. A model keeps what its training data met.

    Attributes:
        needs_summer: Whether it also needs a clear date near each of the season's checks.
    """

    least_dates: int = LEAST_DATES
    needs_summer: bool = True

    def with_least(self, dates: int | None) -> "Sight":
        return replace(self, least_dates=dates or self.least_dates)

    def enough(self, seen: np.ndarray) -> np.ndarray:
        """From (dates, ...) clear views."""
        return seen.sum(0, dtype=np.uint16) >= self.least_dates

    def watched(self, seen: np.ndarray, days: np.ndarray, checks: np.ndarray) -> np.ndarray:
        """Whether no crop could have grown unseen."""
        watched = np.ones(seen.shape[1:], bool)
        for near in days_apart(checks, days) <= LONGEST_WAIT_DAYS if self.needs_summer else ():
            watched &= seen[near].any(0)
        return watched
