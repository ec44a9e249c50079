"""The result for each field: its class, what supports it, and why it may need a second look."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from ....jobs.fallow import FallowPasture
from ...imagery.columns import identifiers
from ...imagery.fields import Fields
from ...imagery.long_table import ID_NAMES
from ...imagery.tables import find_column, require_column, row_names
from ...imagery.unit_series import UnitSeries
from ...outputs.areas import describe_area
from ...outputs.legend import UNOBSERVED, Legend
from ...outputs.units import area_columns, class_columns, class_fill, probability_columns, write_units
from ...run import Run
from .network import FALLOW, NONE, Answer, FallowNetwork
from .season import Season
from .tables import local_days, unit_overlaps

OVERLAPS = "overlaps another field"
# A class must be likelier than not, and have this share of the most confidence that the model ever gives it.
_LIKELY, _SURE = 0.5, 0.7
_JUNE, _OCTOBER = 151, 273
_PERENNIAL_NAMES = (
    "orchard|vine|grape|tree|grove|nut(?<!peanut)(?<!groundnut)(?<!butternut)|almond|pistachio|pecan|citrus|orange|lemon|"
    "mandarin|olive|avocado|apple|pear(?!l)|peach|nectarine|cherr|plum|prune|apricot|pomegranate|fig|kiwi|"
    "blueberr|caneberr|date|palm|deciduous|perennial"
)
# Those of the Cropland Data Layer, and of California's Department of Water Resources.
_PERENNIAL_CODES = r"6[6-9]|7[0-7]|204|21[012578]|22[03]|242|[CDV]\d{0,2}|YP|T19"


@dataclass(frozen=True)
class Findings:
    """What images or a table showed of each unit.

    Attributes:
        series: Its clear observations in the season, NDVI first.
        reasons: Why it has no class, or "".
        doubts: Which units each reason for a review applies to.
        shares: (classes, units) of its pixels.
    """

    series: UnitSeries
    south: np.ndarray
    answer: Answer
    reasons: np.ndarray
    areas_m2: np.ndarray | None
    doubts: Mapping[str, np.ndarray]
    shares: np.ndarray | None = None
    fields: Fields | None = None


@dataclass(frozen=True)
class UnitResults:
    findings: Findings
    columns: dict[str, Any]
    names: list[str]

    def total(self, values: np.ndarray, code: int) -> float:
        return float(np.nansum(values[self.findings.answer.classes == code]))


def unit_names(units: pd.DataFrame, id_field: str | None) -> list[str]:
    """What to call each unit in a report: its id if it has one, since names repeat."""
    column = find_column(units, [id_field] if id_field else ID_NAMES[:-1])
    return identifiers(units[column]).tolist() if column else row_names(units)


def crop_column(job: FallowPasture, units: pd.DataFrame) -> str | None:
    return require_column(units, [job.crop_field], "FIELDS", "CROP_FIELD") if job.crop_field else None


def _perennials(job: FallowPasture, units: pd.DataFrame, run: Run) -> np.ndarray:
    if not (column := crop_column(job, units)):
        return np.zeros(len(units), bool)
    crops = identifiers(units[column])
    own = {name.strip().casefold() for name in (job.perennials or "").split(";")} - {""}
    found = [
        crop
        for crop in crops.unique()
        if crop.casefold() in own
        or re.search(_PERENNIAL_NAMES, crop, re.I)
        or re.fullmatch(_PERENNIAL_CODES, crop)
    ]
    if found:
        run.log(f'Perennials in "{column}": {", ".join(sorted(found)[:60])}.')
    else:
        run.warn(f'No value of "{column}" is known as a tree or vine crop. List yours in PERENNIALS.')
    return crops.isin(found).to_numpy()


def peak_columns(series: UnitSeries) -> dict[str, Any]:
    """The number of clear dates, and the greenest of them."""
    ndvi = series.values[:, 0]
    counts, best = np.isfinite(ndvi).sum(0), (np.nan_to_num(ndvi, nan=-2).argmax(0), np.arange(ndvi.shape[1]))
    days = pd.Series(np.where(counts > 0, series.days[best], 0))
    texts = days.map({day: str(date.fromordinal(day)) for day in days.unique() if day}).astype(object)
    return {
        "clear_dates": counts.astype(np.int32),
        "peak_ndvi": ndvi[best].astype(float).round(3),
        "peak_date": texts,
    }


def _threshold_verdicts(findings: Findings, threshold: float) -> np.ndarray:
    """The usual rule, on June to September, or on the whole season if that has no summer."""
    days = local_days(findings.series, findings.south)
    summer = (days >= _JUNE) & (days < _OCTOBER)
    highest = np.fmax.reduce(np.where(summer | ~summer.any(), findings.series.values[:, 0], np.nan))
    return np.select([np.isnan(highest), highest < threshold], ["unobserved", "fallow"], "not fallow")


def joined_reasons(doubts: Mapping[str, np.ndarray]) -> np.ndarray:
    """Per unit, the names that apply to it."""
    keys, inverse = np.unique(
        sum(flags.astype(int) << bit for bit, flags in enumerate(doubts.values())), return_inverse=True
    )
    return np.array(["; ".join(text for bit, text in enumerate(doubts) if key >> bit & 1) for key in keys])[
        inverse
    ]


def describe_fields(
    job: FallowPasture, findings: Findings, season: Season, network: FallowNetwork, run: Run
) -> UnitResults:
    """Work out the columns, write FIELDS_OUTPUT and log the totals."""
    units, classes, confidence = findings.series.units, findings.answer.classes, findings.answer.confidence()
    rule, is_fallow = _threshold_verdicts(findings, job.ndvi_threshold), classes == FALLOW.code
    doubts = {
        "perennial crop, which looks bare when young": is_fallow & _perennials(job, units, run),
        "the NDVI threshold disagrees": (rule != "unobserved") & ((rule == "fallow") != is_fallow),
        "low confidence": confidence < np.maximum(_LIKELY, _SURE * network.trust.take(classes, mode="clip")),
        "does not look like farmland": classes == NONE.code,
        **findings.doubts,
        **({} if findings.fields else {OVERLAPS: unit_overlaps(findings.series)}),
    }
    review = np.where(classes == UNOBSERVED, findings.reasons, joined_reasons(doubts))
    columns = class_columns(network.legend, classes, confidence)
    columns |= probability_columns(network.legend, findings.answer.chances, classes)
    if findings.shares is not None:
        names = (re.sub(r"\W+", "_", entry.name.lower()) for entry in network.legend)
        columns |= {
            f"share_{name}": share.round(3) for name, share in zip(names, findings.shares, strict=True)
        }
    if findings.areas_m2 is not None:
        columns |= area_columns(findings.areas_m2, job.area_unit)
    columns |= {**peak_columns(findings.series), "ndvi_rule": rule, "review": review != "", "reason": review}
    if job.et:
        from .water_use import water_use_columns

        columns |= water_use_columns(job, season, units, findings.areas_m2, findings.fields, run)
    if job.fields_output:
        style = class_fill(network.legend, "marker" if findings.areas_m2 is None else "fill", review=True)
        write_units(run, "fields_output", units, columns, style)
    results = UnitResults(findings, columns, unit_names(units, job.id_field))
    _log_totals(job, results, network.legend, run)
    warn_of_overlaps(doubts.get(OVERLAPS, False), run)
    return results


def warn_of_overlaps(overlapping: np.ndarray | bool, run: Run) -> None:
    if count := np.sum(overlapping):
        run.warn(f"{count:,} fields overlap others. The totals count the shared land once for each.")


def _log_totals(job: FallowPasture, results: UnitResults, legend: Legend, run: Run) -> None:
    findings = results.findings
    for code, name in [*((entry.code, entry.name) for entry in legend), (UNOBSERVED, "Unobserved")]:
        areas = findings.areas_m2
        area = "" if areas is None else f", {describe_area(results.total(areas, code), job.area_unit)}"
        run.log(f"{name} fields: {np.sum(findings.answer.classes == code):,}{area}.")
    run.log(f"{results.columns['review'].sum():,} fields are flagged for review.")
    if np.mean(findings.answer.classes == UNOBSERVED) > 0.5:
        run.warn('Most fields are unobserved. The column "reason" says why for each.')
