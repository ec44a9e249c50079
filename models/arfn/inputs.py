"""The inputs of a new risk model, from whatever variables the user gave."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...engine.run import Run
from ...engine.tasks.risk.features import LEAST_YEARS, SCALES, Input
from ...engine.tasks.risk.names import parse_pairs, plain
from ...engine.tasks.risk.selection import normal_months, settled
from ...engine.tasks.risk.variable import Variable
from ...jobs.errors import InputError
from ...jobs.risk import TrainRisk

_MOST_CATEGORIES, _MOST_INPUTS = 40, 300
_DIRECTIONS = {"more": 1, "+": 1, "less": -1, "-": -1}


def design_inputs(
    variables: Sequence[Variable],
    read: Callable[[Variable], np.ndarray],
    is_dated: bool,
    job: TrainRisk,
    run: Run,
) -> tuple[list[Input], list[Variable | None]]:
    """An input for each variable that varies among the labels, and for each value of a categorical one."""
    directions = _directions(variables, job)
    pairs: list[tuple[Input, Variable]] = []
    for variable in (settled(variable, run) for variable in variables):
        if any(item.name == variable.name for item, _ in pairs):
            raise InputError(
                f'Two sources have a variable called "{variable.name}". Rename one, or remove it.'
            )
        item = Input(
            variable.name, variable.source, variable.role, direction=directions.get(variable.name, 0)
        )
        if variable.calendar and not is_dated:
            run.warn(
                f"The labels have no dates, so {variable} is read in its last month only. Add a date or year "
                "column to the labels, or give a summary of the series, such as its mean."
            )
        own = (
            _categories(item, variable, read)
            if variable.is_categorical
            else _number(item, variable, read, job)
        )
        if not own:
            run.log(f"{variable} is ignored: it is a name, or it does not vary among the labels.")
        pairs += own if is_dated else [(replace(item, scales=()), variable) for item, variable in own]
    if not 0 < len(pairs) <= _MOST_INPUTS:
        raise InputError(
            f"The sources give {len(pairs)} usable inputs at the labels, and a model needs 1 to {_MOST_INPUTS}. "
            "Check that the labels lie on the sources, or leave some variables out in VARIABLES."
        )
    run.log(
        f"The model reads {', '.join(dict.fromkeys(f'{item.name} ({item.source})' for item, _ in pairs))}."
    )
    return [item for item, _ in pairs], [variable for _, variable in pairs]


def _number(
    item: Input, variable: Variable, read: Callable[[Variable], np.ndarray], job: TrainRisk
) -> list[tuple[Input, Variable]]:
    values = read(variable)
    values = values[np.isfinite(values)]
    if not len(values) or not np.ptp(values):
        return []
    # A few outliers would otherwise squeeze every other value into nothing.
    inner = values.clip(*np.quantile(values, (0.005, 0.995)))
    level = float(inner.mean()), float(inner.std() or values.std())
    has_normal = variable.days and (variable.is_anomaly or normal_months(variable, job) >= 12 * LEAST_YEARS)
    return [(replace(item, level=level, scales=SCALES[:4] if has_normal else ()), variable)]


def _categories(
    item: Input, variable: Variable, read: Callable[[Variable], np.ndarray]
) -> list[tuple[Input, Variable]]:
    texts = variable.column.texts if variable.column else []
    values = variable.seen_sample if variable.bands else variable.column.values  # type: ignore[union-attr]
    names = texts or [f"{value:g}" for value in np.unique(values[np.isfinite(values)])]
    if len(names) > _MOST_CATEGORIES and not texts:
        raise InputError(
            f"{variable} has over {_MOST_CATEGORIES} categories. Group them, or if it is a measurement say so in "
            f"VARIABLES, as in {variable.name}=number."
        )
    if len(names) > _MOST_CATEGORIES or (variable.column and len(texts) == len(variable.column.units)):
        return []
    pairs = []
    for own in (replace(variable, category=name) for name in names):
        shares = np.ma.masked_invalid(read(own))
        if shares.count() and np.ma.ptp(shares):
            pairs.append(
                (replace(item, category=own.category, level=(float(shares.mean()), 0.5), direction=0), own)
            )
    return pairs


def _directions(variables: Sequence[Variable], job: TrainRisk) -> dict[str, int]:
    directions: dict[str, int] = {}
    for name, word in parse_pairs(job.constraints, "CONSTRAINTS", "slope=more").items():
        named = [variable for variable in variables if name in (plain(variable.name), variable.role)]
        if not named or word.lower() not in _DIRECTIONS:
            raise InputError(
                f'CONSTRAINTS has "{name}={word}". Write a variable, then =more or =less. The variables are: '
                f"{', '.join(variable.name for variable in variables)}."
            )
        directions |= {variable.name: _DIRECTIONS[word.lower()] for variable in named}
    return directions
