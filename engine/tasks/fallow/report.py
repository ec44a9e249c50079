"""The report of Fallow and pasture."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from ....jobs.fallow import FallowPasture
from ...outputs.areas import area_units, describe_area, unit_label
from ...outputs.charts import Line, line_chart
from ...outputs.class_map import ClassMap
from ...outputs.legend import UNOBSERVED, Legend, LegendEntry
from ...outputs.preview import UNOBSERVED_COLOUR
from ...outputs.report import Section, Table, write_report
from ...outputs.templates import render
from ...run import Run
from .network import FALLOW, FallowNetwork
from .season import Season

if TYPE_CHECKING:
    from ...imagery.unit_series import UnitSeries
    from .fields import UnitResults

_MOST_CURVES = 40
_LIMITS = (
    "Young orchards, vines, failed crops and desert can pass for fallow, and a cover crop or summer weeds for "
    "cropland. Grey is unobserved: it had too few clear dates."
)


@dataclass(frozen=True)
class Outcome:
    """What a run found: a map, results per field, or both."""

    season: Season
    map: ClassMap | None
    units: "UnitResults | None" = None

    @property
    def areas_m2(self) -> dict[int, float]:
        """By class: of the fields if there are any, and otherwise of the map. Empty for a table with no polygons."""
        if self.units:
            areas = self.units.findings.areas_m2
            codes = {*range(4), UNOBSERVED}
            return {} if areas is None else {code: self.units.total(areas, code) for code in codes}
        return dict(self.map.areas_m2) if self.map else {}

    def has(self, code: int) -> bool:
        return bool((self.units.findings.answer.classes == code).any() if self.units else self.areas_m2[code])


def ndvi_chart(series: "UnitSeries", unit: int, threshold: float, span: tuple[date, date]) -> str:
    """One unit's clear observations against the threshold."""
    clear = np.isfinite(series.values[:, 0, unit])
    days = [date.fromordinal(day) for day in series.days[clear, unit]]
    limit = Line(f"Threshold {threshold:g}", span, [threshold] * 2, "#d55e00", "dashed")
    lowest = min(0.0, float(np.floor(series.values[clear, 0, unit].min(initial=0) * 5) / 5))
    return line_chart(
        [Line("NDVI", days, series.values[clear, 0, unit], "#009e73"), limit], "NDVI", (lowest, 1)
    )


def write_fallow_report(job: FallowPasture, outcome: Outcome, network: FallowNetwork, run: Run) -> None:
    sections, units = [], outcome.units
    if units:
        text = "Each field counts whole, under the class of most of it."
        sections.append(Section("Fields by class", text, _field_table(job, units, network.legend)))
    if outcome.map:
        heading = "The whole map, inside and outside the fields" if units else "Areas"
        picture = "Fallow and pasture", outcome.map.preview.class_picture(network.legend)
        sections.append(Section(heading, table=outcome.map.area_table(job.area_unit)))
        sections.append(Section("Map", _LIMITS, pictures=[picture]))
    elif units and units.findings.areas_m2 is not None:
        picture = (
            "Fields by class",
            field_picture(units.findings.series.units, units.findings.answer.classes, network.legend),
        )
        sections.append(Section("Map", _LIMITS, pictures=[picture]))
    if units and units.columns["review"].any():
        sections.append(_review_section(job, units, outcome.season))
    count = (
        f"{np.sum(units.findings.answer.classes == FALLOW.code):,} of {len(units.names):,} fields"
        if units
        else ""
    )
    area = describe_area(outcome.areas_m2[FALLOW.code], job.area_unit) if outcome.areas_m2 else ""
    write_report(
        run,
        f"Fallow from {outcome.season}: {' in '.join(filter(None, [area, count]))}.",
        sections,
        network.model,
    )


def field_picture(frame: Any, codes: np.ndarray, legend: Legend) -> str:
    """A map of a GeoDataFrame's polygons in the colours of their codes."""
    from rasterio.crs import CRS
    from rasterio.features import rasterize
    from rasterio.transform import from_bounds

    from ...imagery.grid import Grid
    from ...outputs.preview import Preview

    shapes = frame.geometry
    usable = np.isfinite(shapes.bounds).all(axis=1).to_numpy()
    grid = Grid(
        CRS.from_wkt(shapes.crs.to_wkt()), from_bounds(*shapes[usable].total_bounds, 700, 700), 700, 700
    )
    pairs = zip(shapes[usable], codes[usable].tolist(), strict=True)
    preview = Preview(grid)
    preview.add(
        rasterize(pairs, (700, 700), np.nan, transform=grid.transform, all_touched=True, dtype="float32"),
        grid.window,
    )
    return preview.class_picture(legend)


def _field_table(job: FallowPasture, units: "UnitResults", legend: Legend) -> Table:
    entries = (*legend, LegendEntry(UNOBSERVED, "Unobserved", UNOBSERVED_COLOUR))
    areas, columns = units.findings.areas_m2, units.columns
    sums = {"Fields": np.ones(len(units.names), int), "To review": columns["review"].astype(int)}
    if areas is not None:
        sums |= {unit_label(name): areas / size for name, size in area_units(job.area_unit).items()}
    sums |= {
        label: columns[name]
        for name, label in (("et_m3", "ET, m³"), ("et_acre_ft", "ET, acre-feet"))
        if name in columns
    }
    parts = [
        *((entry.name, units.findings.answer.classes == entry.code) for entry in entries),
        ("Total", slice(None)),
    ]
    rows = [[name, *(np.nansum(values[chosen]).item() for values in sums.values())] for name, chosen in parts]
    return Table(["Class", *sums], rows, [entry.colour for entry in entries])


def _review_section(job: FallowPasture, units: "UnitResults", season: Season) -> Section:
    findings, columns = units.findings, units.columns
    flagged = np.flatnonzero(columns["review"])
    sizes = np.zeros(len(flagged)) if findings.areas_m2 is None else np.nan_to_num(findings.areas_m2[flagged])
    # Payments turn on fallow, so the fields that either method calls fallow come first, largest first.
    at_stake = (columns["class"] == "fallow") | (columns["ndvi_rule"] == "fallow")
    shown = flagged[np.lexsort((-sizes, ~at_stake[flagged]))][:_MOST_CURVES]
    span = season.start, season.end
    cards = [
        {
            "name": units.names[i],
            **{name: columns[name][i] for name in ("class", "ndvi_rule", "reason")},
            "chart": ndvi_chart(findings.series, i, job.ndvi_threshold, span)
            if columns["clear_dates"][i]
            else "",
        }
        for i in shown
    ]
    text = f'These are {len(shown)} of {len(flagged):,}. The column "review" marks them all.'
    return Section(
        "Fields to review", text * (len(shown) < len(flagged)), html=render("fallow_review.html", cards=cards)
    )
