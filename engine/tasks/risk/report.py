"""The report of Risk zoning: what is at each level, the zones in order, and why."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np

from ...outputs.areas import M2_PER_HECTARE, area_units, unit_label
from ...outputs.charts import Line, line_chart
from ...outputs.legend import UNOBSERVED, Legend
from ...outputs.preview import UNOBSERVED_COLOUR, data_url
from ...outputs.report import Section, Table, write_report
from ...run import Run
from .exposure import CROPLAND_HA
from .indices import NAMES
from .months import first_day, month_name
from .names import PEOPLE
from .question import DRIVERS, Question
from .study import Study

if TYPE_CHECKING:
    from .pixels import RiskMap
    from .zones import ZoneRisk

AREA, COUNT = "area", "zones"
_HEADINGS = {COUNT: "Zones", CROPLAND_HA: "Cropland (ha)", PEOPLE: "People"}
_RANKED = 30
# The usual thresholds of moderate drought.
_DRY_BELOW = {"spi": -1, "spei": -1, "vci": 30, "vhi": 30}
# Totals by class code.
Totals = dict[str, np.ndarray]


def level_totals(study: Study, pixels: "RiskMap | None", zones: "ZoneRisk | None") -> Totals:
    """Square metres, cropland and people at each level: of the zones if there are any, else of the pixels."""
    if zones:
        amounts = {COUNT: np.ones(len(zones.units))}
        amounts |= {AREA: zones.units.areas_m2} if zones.units.has_polygons else {}
        amounts |= {name: zones.columns[name] for name in (CROPLAND_HA, PEOPLE) if name in zones.columns}
        return {
            name: np.bincount(zones.verdict.codes, np.nan_to_num(own), 256) for name, own in amounts.items()
        }
    assert pixels
    totals = {AREA: np.array([pixels.result.areas_m2[code] for code in range(256)], float)}
    return totals | {
        own.name: own.by_class(pixels.result.path) for own in study.exposures if own.variable.bands
    }


def report_risk(study: Study, pixels: "RiskMap | None", zones: "ZoneRisk | None", run: Run) -> None:
    question, unit, totals = study.question, study.job.area_unit, level_totals(study, pixels, zones)
    measure = totals.get(AREA, totals.get(COUNT, np.ones(256)))
    high = measure[question.high_codes].sum()
    area = " = ".join(f"{_amount(high / size)} {unit_label(name)}" for name, size in area_units(unit).items())
    amount = area if AREA in totals else f"{high:,.0f} zones"
    least = question.legend[question.high_codes[0]].name
    headline = f"{question.title}. {least} or worse: {high / measure[:UNOBSERVED].sum():.0%} ({amount})."
    pictures = (
        [("By zone", _zone_picture(zones, question.legend))] if zones and zones.units.has_polygons else []
    )
    if pixels:
        pictures.append(
            ("By pixel; grey is unobserved", pixels.result.preview.class_picture(question.legend))
        )
    heading = "Levels, counting each zone whole" if zones else "Levels"
    sections = [Section(heading, _meaning(question), _levels(question.legend, totals, unit), pictures)]
    if pixels and study.job.driver:
        sections.append(_drivers(pixels))
    if zones:
        sections.append(_ranking(zones))
    if zones and question.breaks:
        days = [first_day(month + question.model.lead) for month in question.months]
        chart = line_chart(
            [Line("", days, 100 * zones.at_high_risk, "#e31a1c", "line")], "% of zones", (0, 100)
        )
        sections.append(Section("Through time", pictures=[("Zones whose status was high risk", chart)]))
    if study.for_indices:
        sections.append(_indices(study, pixels, zones))
    write_report(run, headline, sections, study.model.file)


def _meaning(question: Question) -> str:
    if not question.breaks:
        dated = " This is one month's status. It says little about where the risk is lasting."
        return "The classes are the model's estimate, not observations." + dated * (question.model.steps > 1)
    limits = ", ".join(f"{limit:.0%}" for limit in question.breaks)
    return (
        f"The levels say how often the model expects {question.model.classes[question.high]} or worse, over "
        f"{len(question.months)} months. The limits between them are {limits} of those months."
    )


def _levels(legend: Legend, totals: Totals, unit: str | None) -> Table:
    columns = {_HEADINGS[COUNT]: totals[COUNT]} if COUNT in totals else {}
    if AREA in totals:
        columns |= {
            f"Area ({unit_label(name)})": totals[AREA] / size for name, size in area_units(unit).items()
        }
    columns |= {_HEADINGS[name]: totals[name] for name in (CROPLAND_HA, PEOPLE) if name in totals}
    entries: list[tuple[str, int | slice]] = [
        *((entry.name, entry.code) for entry in legend),
        ("Unobserved", UNOBSERVED),
        ("Total", slice(None)),
    ]
    rows = [[name, *(_amount(own[code].sum()) for own in columns.values())] for name, code in entries]
    return Table(["Level", *columns], rows, [*(entry.colour for entry in legend), UNOBSERVED_COLOUR])


def _amount(value: float) -> str:
    return "" if np.isnan(value) else f"{value:,.{1 if 0 < value < 100 and value % 1 else 0}f}"


def _drivers(pixels: "RiskMap") -> Section:
    codes = pixels.drivers.values[pixels.drivers.values < UNOBSERVED]
    present = [entry for entry in DRIVERS if entry.code in codes]
    rows = [[entry.name, f"{np.mean(codes == entry.code):.0%}"] for entry in present]
    return Section(
        "Leading driver",
        "The source whose return to normal would lower the risk most. That is the model's reason, not proof of cause.",
        Table(["Source", "Share of pixels"], rows, [entry.colour for entry in present]),
        [("Leading driver", pixels.drivers.class_picture(DRIVERS))],
    )


def _ranking(zones: "ZoneRisk") -> Section:
    from ...imagery.tables import find_column

    question, columns, frame = zones.study.question, zones.columns, zones.units.frame
    order = np.argsort(-zones.verdict.score, kind="stable")[
        : min(_RANKED, np.isfinite(zones.verdict.score).sum())
    ]
    ids = zones.units.ids if zones.units.ids is not None else np.arange(1, len(frame) + 1)
    named = find_column(frame, ["name", "zone", "district", "county", "region", "nom", "nombre"])
    shown: dict[str, Any] = {
        "Zone": [f"{frame[named].iloc[row]} ({ids[row]})" if named else str(ids[row]) for row in order],
        "Rank": [str(columns["rank"][row]) for row in order],
        "Level": [question.legend[code].name.replace(" ", "\u00a0") for code in zones.verdict.codes[order]],
        "How often" if question.breaks else "Score": [
            f"{score:.1%}" if question.breaks else f"{score:.2f}" for score in columns["score"][order]
        ],
        "Confidence": [f"{value:.0%}" for value in columns["confidence"][order]],
        "Driver": list(columns["driver"][order]),
    }
    if "trend" in columns:
        shown["Trend"] = ["" if np.isnan(value) else f"{value:+.2f}" for value in columns["trend"][order]]
    for name in (name for name in (CROPLAND_HA, PEOPLE) if name in columns):
        shown[_HEADINGS[name]] = [_amount(value) for value in columns[name][order]]
    colours = [question.legend[code].colour for code in zones.verdict.codes[order]]
    text = "The driver is the source whose return to normal would lower the risk most."
    text += f" The trend is the change in the monthly score (0 to 1) over {question.trend_months} months." * (
        "trend" in columns
    )
    heading = f"The {len(order)} zones at highest risk" if len(order) < len(frame) else "The zones in order"
    return Section(heading, text, Table(list(shown), list(zip(*shown.values(), strict=True)), colours))


def _indices(study: Study, pixels: "RiskMap | None", zones: "ZoneRisk | None") -> Section:
    found = zones.columns if zones else dict(zip(NAMES, pixels.indices.values, strict=True)) if pixels else {}
    rows = []
    for name in (name for name in NAMES if name in found):
        if len(values := found[name][np.isfinite(found[name])]):
            title = name.upper() + f"-{study.job.index_months}" * name.startswith("sp")
            rows.append(
                [title, float(values.mean()), _DRY_BELOW[name], f"{np.mean(values < _DRY_BELOW[name]):.0%}"]
            )
    return Section(
        f"Drought indices, {month_name(study.question.months[-1])}",
        "These follow the published formulas, and owe nothing to the model.",
        Table(["Index", "Mean", "Dry below", f"{'Zones' if zones else 'Pixels'} that are dry"], rows),
    )


def _zone_picture(zones: "ZoneRisk", legend: Legend) -> str:
    from PIL import Image
    from rasterio.features import rasterize
    from rasterio.transform import from_bounds

    shapes = zones.units.frame.geometry
    drawn = (shapes.notna() & ~shapes.is_empty).to_numpy()
    left, bottom, right, top = shapes.total_bounds
    aspect = (
        (right - left)
        / (top - bottom)
        * (np.cos(np.radians(top + bottom) / 2) if shapes.crs.is_geographic else 1)
    )
    width, height = (max(1, round(700 * min(1, ratio))) for ratio in (aspect, 1 / aspect))
    owners = rasterize(
        zip(shapes[drawn], np.flatnonzero(drawn) + 1, strict=True),
        (height, width),
        transform=from_bounds(left, bottom, right, top, width, height),
        all_touched=True,
        dtype="int32",
    )
    palette = np.full((256, 4), (*bytes.fromhex(UNOBSERVED_COLOUR[1:]), 255), np.uint8)
    palette[: len(legend), :3] = [entry.rgb for entry in legend]
    pixels = np.where(owners[..., None] > 0, palette[zones.verdict.codes[owners - 1]], 0).astype(np.uint8)
    # Borders are drawn where they leave the fill visible.
    border = (np.diff(owners, axis=0, prepend=0) != 0) | (np.diff(owners, axis=1, prepend=0) != 0)
    if border.sum() < 0.25 * np.count_nonzero(owners):
        pixels[border] = 90, 90, 90, 255
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png")
    return data_url(buffer.getvalue(), "image/png")


def high_risk_hectares(study: Study, pixels: "RiskMap | None", zones: "ZoneRisk | None") -> float | None:
    codes = study.question.high_codes
    if zones:
        high = np.isin(zones.verdict.codes, codes)
        area = np.nansum(zones.units.areas_m2[high]) if zones.units.has_polygons else None
    else:
        area = sum(pixels.result.areas_m2[code] for code in codes) if pixels else None
    return None if area is None else round(float(area) / M2_PER_HECTARE, 4)
