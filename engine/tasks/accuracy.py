"""Assess accuracy."""

from typing import Any

import numpy as np
import pandas as pd

from ...jobs.accuracy import AssessAccuracy
from ...jobs.errors import InputError
from ...jobs.label_map import LEFT_OUT, parse_label_map
from ..imagery.inputs import is_table
from ..imagery.tables import read_table
from ..outputs.accuracy import Accuracy, estimate_accuracy
from ..outputs.areas import area_units, unit_label
from ..outputs.report import Section, Table, write_report
from ..outputs.vectors import write_vector
from ..run import Run
from .reference import Pairs, pair_up
from .sample_points import LEAST_CERTAIN, STRATIFIED

_ENOUGH_SAMPLES = 20


def assess_accuracy(job: AssessAccuracy, run: Run) -> dict[str, Any]:
    pairs = pair_up(job, run)
    _check_design(job, run)
    counts = _confusion(pairs, job, run)
    names, sampled = list(counts.index), counts.sum(axis=1)
    sizes = pairs.sizes.reindex(names, fill_value=0)
    if len(unsampled := sizes[(sampled == 0) & (sizes > 0)]):
        share = unsampled.sum() / sizes.sum()
        run.warn(
            f"No label lies in {', '.join(unsampled.index)}, {share:.1%} of the map. The estimates leave it out."
        )
    if len(few := sampled[(sampled > 0) & (sampled < _ENOUGH_SAMPLES)]):
        run.warn(
            f"Fewer than {_ENOUGH_SAMPLES} labels lie in {', '.join(few.index)}, so the intervals are unreliable."
        )
    accuracy = estimate_accuracy(counts.to_numpy(), sizes.to_numpy())
    headline = (
        f"Overall accuracy is {_interval(accuracy.overall.value * 100, accuracy.overall.margin * 100)}%."
    )
    run.log(headline)
    units = area_units(job.area_unit) if pairs.has_areas else {"rows": 1.0}
    if job.table:
        write_vector(run, "table", _table(counts, sizes, accuracy, units))
    if job.report:
        write_report(run, headline, _sections(counts, sizes, accuracy, units))
    return {"OVERALL_ACCURACY": round(float(accuracy.overall.value), 4)}


def _check_design(job: AssessAccuracy, run: Run) -> None:
    design = set(read_table(job.reference).get("design", [])) if is_table(job.reference) else set()
    if LEAST_CERTAIN in design:
        raise InputError(
            "REFERENCE holds the least certain places, which would bias every figure. Draw a random sample."
        )
    if STRATIFIED not in design:
        run.warn(
            "The estimates hold only if the labels lie at random places. Sample points draws such a sample."
        )


def _confusion(pairs: Pairs, job: AssessAccuracy, run: Run) -> pd.DataFrame:
    """A row per map class and a column per reference class, in the same order."""
    told, names = (
        parse_label_map(job.label_map),
        list(dict.fromkeys([*pairs.names.values(), *pairs.sizes.index])),
    )
    known = {
        **{str(code): name for code, name in pairs.names.items()},
        **{name.casefold(): name for name in names},
    }
    classes = {}
    for value in pairs.rows.label.unique():
        wanted = told.get(value.casefold(), value)
        if wanted != LEFT_OUT and wanted.casefold() not in known and value.casefold() not in told:
            raise InputError(
                f'{job.reference.title} has the label "{value}", which is none of {", ".join(names)}. Say what it is '
                f"in LABEL_MAP, as in {value}={names[0]}, or {value}={value} for a class that the map lacks."
            )
        classes[value] = known.get(wanted.casefold(), wanted)
    rows = pairs.rows.assign(label=pairs.rows.label.map(classes)).query("label != @LEFT_OUT")
    lost, rows = rows.weight[rows.mapped == ""].sum(), rows[rows.mapped != ""]
    if rows.empty:
        raise InputError(
            f"No label of {job.reference.title} lies on a class of the map. Check LABEL_FIELD and the layer."
        )
    if lost >= 0.5:
        run.warn(f"{lost:,.0f} labels lie outside the map or where it is unobserved, and are not used.")
    names = list(dict.fromkeys([*names, *rows.label]))
    return (
        rows.pivot_table("weight", "mapped", "label", "sum")
        .reindex(index=names, columns=names)
        .fillna(0)
        .round(6)
    )


def _table(
    counts: pd.DataFrame, sizes: pd.Series, accuracy: Accuracy, units: dict[str, float]
) -> pd.DataFrame:
    columns: dict[str, Any] = {"class": counts.index}
    for name, estimate in (("users_accuracy", accuracy.users), ("producers_accuracy", accuracy.producers)):
        columns |= {name: estimate.value, f"{name}_margin": estimate.margin}
    columns |= {"f1": accuracy.f1, "iou": accuracy.iou}
    for unit, size in units.items():
        areas = {
            "mapped": sizes.to_numpy(),
            "adjusted": accuracy.areas.value,
            "margin": accuracy.areas.margin,
        }
        columns |= {f"{name}_{unit}": values / size for name, values in areas.items()}
    return pd.DataFrame(columns | {f"reference_{name}": counts[name].to_numpy() for name in counts}).round(4)


def _interval(value: Any, margin: Any) -> str:
    return "" if np.isnan(value) else f"{value:,.1f}" + ("" if np.isnan(margin) else f" ± {margin:,.1f}")


def _sections(
    counts: pd.DataFrame, sizes: pd.Series, accuracy: Accuracy, units: dict[str, float]
) -> list[Section]:
    areas: list[list[Any]] = [[name] for name in counts]
    for size in units.values():
        for row, mapped, value, margin in zip(
            areas, sizes, accuracy.areas.value, accuracy.areas.margin, strict=True
        ):
            row += [f"{mapped / size:,.1f}", _interval(value / size, margin / size)]
    users, producers = (
        map(_interval, e.value * 100, e.margin * 100) for e in (accuracy.users, accuracy.producers)
    )
    scores = list(
        zip(counts.index, users, producers, accuracy.f1.tolist(), accuracy.iou.tolist(), strict=True)
    )
    matrix = [[name, *(f"{count:,.10g}" for count in row.round(1))] for name, row in counts.iterrows()]
    return [
        Section(
            "Areas",
            "The adjusted area corrects for the errors in the sample (Olofsson et al. 2014). Intervals are 95%.",
            Table(
                ["Class", *(f"{kind}, {unit_label(u)}" for u in units for kind in ("Mapped", "Adjusted"))],
                areas,
            ),
        ),
        Section(
            "Accuracy",
            "User's accuracy is how often the map is right where it shows a class. Producer's accuracy is how much "
            "of the true class it found.",
            Table(["Class", "User's, %", "Producer's, %", "F1", "IoU"], scores),
        ),
        Section(
            "Confusion matrix",
            "Rows are the map, and columns the reference. A polygon counts as one.",
            Table(["", *counts], matrix),
        ),
    ]
