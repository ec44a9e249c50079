"""Which variable feeds which input of a model, in what unit, and in which months."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....jobs.errors import InputError
from ....jobs.risk import RiskInputs
from ...run import Run
from .features import LEAST_YEARS, History, Input
from .months import month_name
from .names import PET, PRECIPITATION, SOURCE_OF, SURFACE, TEMPERATURE, plain
from .variable import Variable

_GOOD_YEARS = 15
# What standard deviations look like, as a root mean square.
_LEAST_SPREAD, _MOST_SPREAD = 0.3, 3.0


def with_role(variables: Sequence[Variable], role: str) -> Variable | None:
    """The variable that best fits a role. Weather must be dated."""
    found = [v for v in variables if v.role == role and (v.days or role not in SOURCE_OF)]
    found.sort(key=lambda v: (v.meaning.rank, v.meaning.is_anomaly))
    if len(found) > 1 and len({(v.meaning.rank, v.meaning.is_anomaly) for v in found[:2]}) == 1:
        raise InputError(
            f"Both {found[0]} and {found[1]} look like {role}. Remove one, or leave it out in VARIABLES, "
            f"as in {found[1].name}=-"
        )
    return found[0] if found else None


def settled(variable: Variable, run: Run) -> Variable:
    """The variable in millimetres or degrees Celsius, or marked as an anomaly."""
    if variable.is_categorical or not (variable.role in SOURCE_OF or variable.meaning.is_anomaly):
        return variable
    if variable.role == PRECIPITATION and not variable.meaning.is_anomaly:
        raw = replace(variable, meaning=replace(variable.meaning, words="anomaly"))
        below = raw.seen_sample[raw.seen_sample < -0.01]
        # One negative value that recurs is a code for no data.
        variable = raw if len(np.unique(below)) > 3 else variable
    values = variable.seen_sample
    if not len(values):
        return replace(variable, is_anomaly=variable.meaning.is_standardised)
    if variable.meaning.is_anomaly:
        return _settled_anomaly(variable, run)
    if variable.role in (TEMPERATURE, SURFACE) and 150 < np.median(values) < 350:
        run.log(f"{variable} is read as kelvin.")
        return replace(variable, offset=-273.15)
    if variable.role == TEMPERATURE and (
        variable.meaning.says("f|fahrenheit") or 45 < np.median(values) < 100
    ):
        run.log(f"{variable} is read as degrees Fahrenheit.")
        return replace(variable, gain=5 / 9, offset=-160 / 9)
    if variable.role in (PRECIPITATION, PET) and values.mean() < 0.6 and not variable.meaning.says("mm"):
        run.log(f"{variable} is read as metres.")
        return replace(variable, gain=1000)
    return variable


def _settled_anomaly(variable: Variable, run: Run) -> Variable:
    spread = np.sqrt(np.mean(variable.seen_sample**2))
    is_standard = (
        spread < _MOST_SPREAD + 1
        if variable.meaning.is_standardised
        else _LEAST_SPREAD < spread < _MOST_SPREAD
    )
    if variable.has_history and is_standard and _has_seasons(variable.sample):
        run.log(f"{variable} still holds the seasons, so it is measured against its own history.")
        return variable
    return replace(variable, is_anomaly=bool(is_standard))


def _has_seasons(sample: np.ndarray) -> bool:
    """Whether calendar months differ by more than chance would make them."""
    years = len(sample) // 12
    table = np.ma.masked_invalid(sample[: 12 * years].reshape(years, 12, -1))
    return years > 2 and bool(table.mean(0).var(0).mean() > 2.5 / years * table.var((0, 1)).mean())


def match(
    inputs: Sequence[Input], variables: Sequence[Variable], job: RiskInputs, run: Run
) -> list[Variable | None]:
    """The variable of each input. A source may be missing whole, but a trained variable is never guessed."""
    chosen: dict[str, Variable | None] = {}
    for item in inputs:
        if item.name not in chosen:
            named = [v for v in variables if plain(item.name) in (plain(v.name), v.meaning.words)]
            named.sort(key=lambda variable: variable.source != item.source)
            by_role = with_role(variables, item.role) if item.role and item.scales else None
            found = (by_role if not item.level else None) or (named[0] if named else by_role)
            chosen[item.name] = found and _checked(item, settled(found, run), job, run)
    had = ", ".join(dict.fromkeys(variable.name for variable in variables)) or "no variable"
    remedy = f"The sources have: {had}. Add it, or name it in VARIABLES, as in my_column="
    if not any(chosen.values()):
        raise InputError(f"The model needs at least one of: {', '.join(chosen)}. {remedy}{inputs[0].name}.")
    used = {variable.name for variable in chosen.values() if variable}
    for source in dict.fromkeys(item.source for item in inputs):
        own = [item for item in inputs if item.source == source]
        missing = [item for item in own if not chosen[item.name]]
        given = [v for v in variables if v.source == source and v.name not in used]
        # Forgetting a layer is no reason to guess, whereas the weather of a drought model is any subset.
        is_lost = (
            len(missing) < len(own) or given if own[0].level else len(missing) == len(own) and _unknown(given)
        )
        if missing and is_lost:
            wanted = " or ".join(
                dict.fromkeys(item.name for item in (missing[:1] if own[0].level else missing))
            )
            raise InputError(f"The model needs {wanted} in {source.upper()}. {remedy}{missing[-1].name}.")
    run.log("The model reads " + "; ".join(_describe(name, v) for name, v in chosen.items() if v) + ".")
    if absent := [name for name, variable in chosen.items() if not variable]:
        run.log(f"It does without {', '.join(absent)}.")
    if ignored := [variable.name for variable in variables if variable.name not in used]:
        run.log(f"It ignores {', '.join(dict.fromkeys(ignored))}.")
    return [_for(item, chosen[item.name]) for item in inputs]


def _unknown(variables: Sequence[Variable]) -> bool:
    """Whether a source's only content is a monthly series that was not recognised."""
    return len(variables) == 1 and not variables[0].role and bool(variables[0].days)


def _for(item: Input, variable: Variable | None) -> Variable | None:
    return replace(variable, category=item.category) if variable and item.category is not None else variable


def _describe(name: str, variable: Variable) -> str:
    if not variable.calendar:
        return f"{name} from {variable}"
    months, kind = variable.calendar.months, ", as z-scores" if variable.is_anomaly else ""
    return f"{name} from {variable} ({month_name(months[0])} to {month_name(months[-1])}{kind})"


def baseline_of(job: RiskInputs) -> range | None:
    if job.baseline_start is None and job.baseline_end is None:
        return None
    return range(12 * (job.baseline_start or 1800), 12 * ((job.baseline_end or 2200) + 1))


def normal_months(variable: Variable, job: RiskInputs) -> int:
    baseline = baseline_of(job)
    months = variable.calendar.months if variable.calendar else range(0)
    return len(months if baseline is None else set(months) & set(baseline))


def _checked(item: Input, variable: Variable, job: RiskInputs, run: Run) -> Variable:
    if variable.column and variable.column.texts and item.category is None:
        raise InputError(
            f'{variable} holds words such as "{variable.column.texts[0]}", but the model needs numbers.'
        )
    if item.scales and not (variable.is_anomaly and variable.days):
        months = normal_months(variable, job)
        if months < 12 * LEAST_YEARS:
            raise InputError(
                f"The history of {variable} is too short for anomalies: {months} dated months, where "
                f"{12 * LEAST_YEARS} are needed to tell what is normal. Add earlier years, widen the baseline years, "
                f"or give standardised values and say so in VARIABLES, as in {variable.name}={item.name} z-score."
            )
        if months < 12 * _GOOD_YEARS:
            run.warn(f"{variable} has only {months // 12} years to tell what is normal. 15 to 30 are better.")
    if item.scales and not item.level and variable.calendar and variable.calendar.is_yearly:
        raise InputError(f"{variable} has a value a year, but the model needs one a month. Use monthly data.")
    if item.level and item.category is None and len(values := variable.seen_sample):
        share = np.mean(np.abs(values - item.level[0]) > 4 * item.level[1])
        if share > 0.2:
            run.warn(
                f"{share:.0%} of {variable} is unlike the model's training data, where it was about "
                f"{item.level[0]:.3g}. The result may be wrong. Check its unit, or train on this region."
            )
    return variable


def no_shared_place(first: str, second: str) -> InputError:
    return InputError(f"{first} and {second} share no place. Check their extents and coordinate systems.")


def shared_period(variables: Sequence[Variable | None]) -> range | None:
    """The months that every monthly variable covers, or else the yearly ones. None if all are static."""
    dated = [(v, v.calendar) for v in variables if v and v.calendar]
    spans = [(v, c.months) for v, c in dated if not c.is_yearly] or [
        (v, range(c.months.start, c.months.stop + 11)) for v, c in dated
    ]
    if not spans:
        return None
    (late, starts), (early, ends) = max(spans, key=lambda s: s[1].start), min(spans, key=lambda s: s[1].stop)
    if starts.start >= ends.stop:
        raise InputError(
            f"The sources share no period: {early} ends in {month_name(ends[-1])}, and {late} starts in "
            f"{month_name(starts[0])}. Remove one, or extend it."
        )
    return range(starts.start, ends.stop)


def history_of(variable: Variable, values: np.ndarray, job: RiskInputs) -> History:
    if not variable.calendar:
        return History(values)
    is_amount = variable.role == PRECIPITATION and not variable.meaning.is_anomaly
    first, hold = variable.calendar.months.start, variable.calendar.hold
    return History(values, first, variable.is_anomaly, hold, baseline_of(job), is_amount)
