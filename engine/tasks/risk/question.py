"""A status of one month or a zoning of many, and how the model's monthly answers become one."""

import calendar
import re
from dataclasses import dataclass, replace

import numpy as np

from ....jobs.errors import InputError
from ....jobs.risk import RiskZoning
from ...outputs.legend import UNOBSERVED, Legend, LegendEntry
from ...run import Run
from .features import SOURCES
from .months import month_name, month_of, parse_months
from .network import Monthly, RiskModel, classify, score_of

# ColorBrewer's YlOrRd, which darkens steadily.
_SHADES = ("#ffffcc", "#fed976", "#fd8d3c", "#e31a1c", "#800026")
_LEVELS = ("Very low", "Low", "Moderate", "High", "Very high")
_DRIVER_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#f0e442", "#cc79a7", "#f2f2f2")
DRIVERS: Legend = tuple(
    LegendEntry(code, name.capitalize(), _DRIVER_COLOURS[code])
    for code, name in enumerate((*SOURCES, "none"))
)
# A source that moves the score by less than this drives nothing.
_LEAST_CONTRIBUTION = 0.01


@dataclass(frozen=True)
class Verdict:
    """A result per unit. Unobserved units have the code 255 and NaN elsewhere.

    Attributes:
        chances: (units, classes of the legend).
        contributions: (units, sources that were explained).
    """

    codes: np.ndarray
    score: np.ndarray
    chances: np.ndarray
    contributions: np.ndarray | None

    @property
    def confidence(self) -> np.ndarray:
        return np.take_along_axis(self.chances, self.codes.clip(0, self.chances.shape[1] - 1)[:, None], 1)[
            :, 0
        ]

    def drivers(self, sources: list[str]) -> np.ndarray:
        assert self.contributions is not None
        leading = np.array([SOURCES.index(source) for source in sources])[self.contributions.argmax(1)]
        codes = np.where(self.contributions.max(1) >= _LEAST_CONTRIBUTION, leading, len(SOURCES))
        return np.where(self.codes == UNOBSERVED, UNOBSERVED, codes).astype(np.uint8)


@dataclass(frozen=True)
class Question:
    """What is asked.

    Attributes:
        months: The last input month of each answer. The answer is about ``model.lead`` months later.
        high: The lowest of the model's classes that is high risk.
        breaks: The shares of months between the levels of a zoning. Empty for a status.
    """

    model: RiskModel
    months: np.ndarray
    high: int
    breaks: tuple[float, ...] = ()

    @property
    def as_status(self) -> "Question":
        return replace(self, breaks=())

    @property
    def legend(self) -> Legend:
        names = _LEVELS if self.breaks else self.model.classes
        shades = np.array([list(bytes.fromhex(colour[1:])) for colour in _SHADES])
        places = np.linspace(0, len(shades) - 1, len(names))
        colours = np.array([np.interp(places, range(len(shades)), own) for own in shades.T]).T.astype(
            np.uint8
        )
        return tuple(
            LegendEntry(code, name, f"#{colours[code].tobytes().hex()}") for code, name in enumerate(names)
        )

    @property
    def high_codes(self) -> range:
        return range(_LEVELS.index("High") if self.breaks else self.high, len(self.legend))

    @property
    def trend_months(self) -> int:
        """How far back the trend looks. A model of one season compares it with the year before."""
        return 3 if (self.months[-1] + self.model.lead - 3) % 12 in self.model.calendar else 12

    @property
    def title(self) -> str:
        hazard = self.model.hazard[:1].upper() + self.model.hazard[1:]
        if self.model.steps == 1:
            return f"{hazard} risk"
        first, last = (month_name(month + self.model.lead) for month in self.months[[0, -1]])
        if not self.breaks:
            return f"{hazard} {'outlook' if self.model.lead else 'status'}, {last}"
        chosen = sorted(set((self.months + self.model.lead) % 12))
        only = f" ({', '.join(calendar.month_abbr[m + 1] for m in chosen)})" if len(chosen) < 12 else ""
        return f"{hazard} risk zones, {first} to {last}{only}"

    def answer(self, monthly: Monthly) -> Verdict:
        """A status has a row for each unit and month."""
        if self.breaks:
            return self._zoning(monthly)
        chances, effects = monthly.chances.reshape(-1, len(self.model.classes)), monthly.contributions
        score = score_of(chances)
        effects = None if effects is None else effects.reshape(len(score), -1)
        return Verdict(_observed(classify(chances, self.model.cuts), score), score, chances, effects)

    def _zoning(self, monthly: Monthly) -> Verdict:
        from scipy.special import ndtr

        high = monthly.chances[..., self.high :].sum(2).clip(0, 1)
        count = np.isfinite(high).sum(1).astype(np.float32)
        # A few observed months would pass for the whole period.
        count[count < len(self.months) / 2] = np.nan
        high = np.nan_to_num(high)
        share = high.sum(1) / count
        # The model's errors last for months, so those of one year are taken to go together.
        starts = np.unique(self.months // 12, return_index=True)[1]
        yearly = np.add.reduceat(np.sqrt(high * (1 - high)), starts, 1)
        error = np.linalg.norm(yearly, axis=1) / count + 1e-6
        chances = np.diff(
            ndtr((np.array(self.breaks) - share[:, None]) / error[:, None]), prepend=0, append=1
        )
        effects = monthly.contributions
        if effects is not None:
            # What matters is why the bad months were bad.
            effects = np.einsum("um,ums->us", high, np.nan_to_num(effects)) / (share * count + 1e-9)[:, None]
        return Verdict(
            _observed(np.digitize(share, self.breaks), share), share, chances.astype(np.float32), effects
        )


def _observed(codes: np.ndarray, score: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(score), UNOBSERVED, codes).astype(np.uint8)


def ask(job: RiskZoning, model: RiskModel, period: range | None, run: Run) -> Question:
    """Settle the months, given the ``period`` that the sources share."""
    high = job.high_class or len(model.classes) // 2
    if high >= len(model.classes):
        raise InputError(
            f"HIGH_CLASS is {high}, but the model's classes run from 0 to {len(model.classes) - 1}."
        )
    if model.steps == 1 or period is None:
        if job.date or job.start or job.end or job.months or job.every_date:
            run.warn(
                "The model or its inputs have no time axis, so the dates and months asked for are ignored."
            )
        return Question(model, np.array([period[-1] if period else 0]), high)
    about = np.array(period) + model.lead
    covered = f"The sources allow {month_name(about[0])} to {month_name(about[-1])}."
    if job.date:
        if job.start or job.end or job.months or job.every_date:
            raise InputError(
                "DATE asks for one month, so it cannot go with START, END, MONTHS or EVERY_DATE."
            )
        if month_of(job.date) not in about:
            raise InputError(f"DATE is {job.date}. {covered} Choose a date among those.")
        if job.date.month - 1 not in model.calendar:
            known = ", ".join(calendar.month_name[month + 1] for month in model.calendar)
            raise InputError(f"The model was trained to judge only {known}. Choose a DATE in one of those.")
        if month_of(job.date) - about[0] < model.steps - 1:
            run.warn(f"Fewer than {model.steps} months of data lead up to DATE. The rest count as normal.")
        return Question(model, np.array([month_of(job.date) - model.lead]), high)
    # The first months have no past to be judged by.
    about = about[min(model.steps, len(about)) - 1 :]
    chosen = set(parse_months(job.months) if job.months else range(12)) & set(model.calendar)
    first, last = month_of(job.start) if job.start else 0, month_of(job.end) if job.end else np.inf
    about = about[np.isin(about % 12, list(chosen)) & (about >= first) & (about <= last)]
    if not len(about):
        raise InputError(
            f"No month fits START, END and MONTHS. {covered} The first 11 serve only as history."
        )
    if len(about) == 1:
        run.warn("Only one month can be judged, so this is its status and not a zoning.")
        return Question(model, about - model.lead, high)
    if (years := len(set(about // 12))) < 10:
        run.warn(
            f"The zones rest on {years} calendar year(s), so they show those years more than the lasting risk."
        )
    return Question(model, about - model.lead, high, _breaks(job.breaks))


def _breaks(text: str) -> tuple[float, ...]:
    numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]
    if len(numbers) != len(_LEVELS) - 1 or sorted(set(numbers)) != numbers or numbers[-1] >= 100:
        raise InputError(f'BREAKS is "{text}". Give four rising percentages, such as 10,15,20,25.')
    return tuple(number / 100 for number in numbers)
