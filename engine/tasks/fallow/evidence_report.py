"""The report of Fallow evidence: the totals, then a printable sheet per field."""

from datetime import date
from typing import Any

import numpy as np
import shapely

from ....jobs.fallow import FallowEvidence
from ...inference.model_file import Model
from ...outputs.areas import area_units, describe_area, unit_label
from ...outputs.report import Section, Table, write_report
from ...outputs.templates import render
from ...run import Run
from .chips import field_chips, picture_bands, scene_ids
from .contracts import OUTSIDE, STATES
from .evidence import GREEN_SHARE, REVIEW, VERDICTS, Evidence
from .fields import unit_names
from .report import field_picture, ndvi_chart

_MOST_SHEETS, _MOST_ROWS, _MOST_CHIPS, _CELL = 500, 600, 12, 512
_CAUTION = (
    "Greenness alone does not prove a breach: weeds after rain and cover crops are green too. "
    "A verdict of review asks for a look at the field or at the grower's records."
)


def write_evidence_report(job: FallowEvidence, evidence: Evidence, model: Model, run: Run) -> None:
    codes, areas = evidence.columns["verdict_code"], evidence.seen.areas_m2
    units = (
        {}
        if areas is None
        else {unit_label(n): areas / size for n, size in area_units(job.area_unit).items()}
    )
    rows = [
        [
            entry.name,
            int(np.sum(codes == entry.code)),
            *(float(np.nansum(a[codes == entry.code])) for a in units.values()),
        ]
        for entry in VERDICTS
    ]
    pictures = (
        [] if areas is None else [("Verdicts", field_picture(evidence.seen.series.units, codes, VERDICTS))]
    )
    table = Table(["Verdict", "Fields", *units], rows, [entry.colour for entry in VERDICTS])
    sections = [Section("Verdicts", _CAUTION, table, pictures), _owner_section(job, evidence)]
    sections += _sheets(job, evidence, model, run)
    first, last = evidence.seen.contracts.span
    headline = (
        f"From {first} to {last}, {rows[0][1]:,} of {len(codes):,} fields are consistent with fallowing"
    )
    write_report(run, f"{headline}, {rows[1][1]:,} to review and {rows[2][1]:,} unobserved.", sections, model)


def _owner_section(job: FallowEvidence, evidence: Evidence) -> Section:
    unit = "fields" if evidence.seen.areas_m2 is None else job.area_unit or "ha"
    states = ("idle", "green", "unobserved")
    shown = evidence.table[["owner", "month", *(f"{state}_{unit}" for state in states)]].head(_MOST_ROWS)
    header = ["Owner", "Month", *(f"{state.title()}, {unit_label(unit)}" for state in states)]
    text = f"These are the first {_MOST_ROWS} rows. The table output has all." * (
        len(evidence.table) > _MOST_ROWS
    )
    return Section("Under contract, by owner and month", text, Table(header, shown.to_numpy(object).tolist()))


def _sheets(job: FallowEvidence, evidence: Evidence, model: Model, run: Run) -> list[Section]:
    to_review, seen = evidence.columns["verdict_code"] == REVIEW.code, evidence.seen
    wanted = np.argsort(~to_review, kind="stable")[
        : {"all": None, "review": to_review.sum(), "none": 0}[job.sheets]
    ]
    if len(wanted) > _MOST_SHEETS:
        run.warn(
            f"The report has sheets for {_MOST_SHEETS} of {len(wanted):,} fields, those to review first. "
            "For the others, select them and run again."
        )
    wanted = order = wanted[:_MOST_SHEETS]
    if seen.fields:
        # Neighbours share the blocks of the images, which are then decoded once.
        cells = (
            np.nan_to_num(seen.fields.grid.positions(*shapely.bounds(seen.fields.shapes[wanted])[:, :2].T))
            // _CELL
        )
        order = wanted[np.lexsort(cells)]
    names, sheets = unit_names(seen.series.units, job.id_field), {}
    for field in order:
        page = render("evidence_sheet.html", caution=_CAUTION, model=model, **_sheet(job, evidence, field))
        sheets[field] = Section(
            f"Field {names[field]}: {evidence.columns['verdict'][field]}", new_page=True, html=page
        )
    return [sheets[field] for field in wanted]


def _sheet(job: FallowEvidence, evidence: Evidence, field: int) -> dict[str, Any]:
    seen, images = evidence.seen, evidence.seen.images
    own = {
        name: np.asarray(column)[field] for name, column in evidence.columns.items() if name != "peak_date"
    }
    clear = np.flatnonzero(np.isfinite(seen.series.values[:, 0, field]) & (seen.reasons[field] == ""))
    views = [
        {
            "day": date.fromordinal(seen.series.days[row, field]),
            "ndvi": seen.series.values[row, 0, field],
            "share": seen.green_shares[row, field],
        }
        for row in clear
    ]
    area = np.nan if seen.areas_m2 is None else seen.areas_m2[field]
    months = zip(seen.contracts.months, evidence.states[:, field], strict=True)
    chips = []
    if images and seen.fields and views:
        greenest = {
            (view["day"].year, view["day"].month): view
            for view in sorted(views, key=lambda view: view["ndvi"])
        }
        shown = sorted(
            sorted(greenest.values(), key=lambda view: -view["ndvi"])[:_MOST_CHIPS],
            key=lambda view: view["day"],
        )
        urls = field_chips(images, seen.fields.shapes[field], [view["day"] for view in shown])
        chips = list(zip(shown, urls, strict=True))
    span = [date.fromordinal(max(1, days[field])) for days in (seen.contracts.starts, seen.contracts.ends)]
    return {
        "field": own,
        "owner": evidence.owners[field] if job.group_field else "",
        "area": describe_area(area, job.area_unit) if np.isfinite(area) else "",
        "months": [(month, STATES[state]) for month, state in months if state != OUTSIDE],
        "chart": ndvi_chart(seen.series, field, job.ndvi_threshold, (span[0], span[1])) if views else "",
        "chips": chips,
        "picture_kind": picture_bands(images)[1] if images else "",
        "scenes": [(view, scene_ids(images, view["day"]) if images else "") for view in views],
        "sources": ", ".join(layer.title for layer in job.inputs) if not images else "",
        "threshold": job.ndvi_threshold,
        "green_share": GREEN_SHARE,
    }
