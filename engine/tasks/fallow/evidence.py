"""Fallow evidence: whether what the satellite saw is consistent with each field's contract."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ....jobs.errors import InputError
from ....jobs.fallow import FallowEvidence
from ...imagery.columns import identifiers
from ...imagery.field_series import FieldSeries
from ...imagery.fields import Fields
from ...imagery.inputs import open_inputs
from ...imagery.series import Series
from ...imagery.tables import require_column
from ...imagery.unit_series import UnitSeries
from ...inference.model_file import open_model
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...outputs.areas import area_units
from ...outputs.legend import UNOBSERVED, LegendEntry
from ...outputs.preview import UNOBSERVED_COLOUR
from ...outputs.styles import feature_style
from ...outputs.units import area_columns, class_columns, write_units
from ...outputs.vectors import write_vector
from ...run import Run
from .contracts import GREEN, IDLE, OUTSIDE, STATES, UNSEEN, Contracts, longest_run, read_contracts
from .curves import hide_white
from .fields import OVERLAPS, joined_reasons, peak_columns, warn_of_overlaps
from .network import CROPLAND, Answer, FallowNetwork
from .season import Season, is_southern, southern, usable_bands
from .tables import classify_units, clear_series, unit_areas_m2, unit_overlaps

CONSISTENT, REVIEW, _ = VERDICTS = (
    LegendEntry(0, "Consistent", "#0072b2"),
    LegendEntry(1, "Review", "#e69f00"),
    LegendEntry(UNOBSERVED, "Unobserved", UNOBSERVED_COLOUR),
)
# A field is also green on a date when this share of it is, however bare the rest.
GREEN_SHARE, _SHARE_BAND = 0.25, "green share"
# Long enough for a crop to come and go.
_HIDING_MONTHS, _HIDING_DAYS, _SURE = 3, 92, 0.8


@dataclass(frozen=True)
class Seen:
    """Each field's clear observations within its contract, NDVI first.

    Attributes:
        green_shares: (dates, fields) of its pixels, or zeros for a table.
        reasons: Why a field cannot be seen at all, or "".
    """

    series: UnitSeries
    contracts: Contracts
    south: np.ndarray
    green_shares: np.ndarray
    areas_m2: np.ndarray | None
    reasons: np.ndarray
    images: Series | None = None
    fields: Fields | None = None


@dataclass(frozen=True)
class Evidence:
    """What was seen, each (months, fields) state, the output's columns, and the areas by owner and month."""

    seen: Seen
    states: np.ndarray
    columns: dict[str, Any]
    owners: np.ndarray
    table: pd.DataFrame


def gather_evidence(job: FallowEvidence, run: Run) -> dict[str, Any]:
    network = FallowNetwork(open_model(job.model, "fallow"), job.device, run.log)
    source = open_inputs(job, run)
    seen = _from_images(job, source, run) if isinstance(source, Series) else _from_table(job, source, run)
    series, ndvi = seen.series, seen.series.values[:, 0]
    owners = _owners(job, series.units)
    is_green = (ndvi >= job.ndvi_threshold) | (seen.green_shares >= GREEN_SHARE)
    states = seen.contracts.states(series.days, np.isfinite(ndvi) & (seen.reasons == ""), is_green)
    overlapping = seen.fields.core.overlapping() if seen.fields else unit_overlaps(series)
    warn_of_overlaps(overlapping, run)
    columns = _columns(job, seen, states, overlapping, _model_opinion(network, seen, run), network)
    symbol = "marker" if seen.areas_m2 is None else "fill"
    write_units(run, "fields_output", series.units, columns, feature_style(VERDICTS, "verdict_code", symbol))
    evidence = Evidence(seen, states, columns, owners, _by_owner_and_month(job, seen, states, owners))
    counts = {entry.name: int(np.sum(columns["verdict_code"] == entry.code)) for entry in VERDICTS}
    run.log(f"Fields: {', '.join(f'{count:,} {name.lower()}' for name, count in counts.items())}.")
    if job.table:
        write_vector(run, "table", evidence.table)
    if job.report:
        from .evidence_report import write_evidence_report

        write_evidence_report(job, evidence, network.model, run)
    return {f"{name.upper()}_COUNT": count for name, count in counts.items()}


def _owners(job: FallowEvidence, units: pd.DataFrame) -> np.ndarray:
    if not job.group_field:
        return np.full(len(units), "all fields")
    owners = identifiers(units[require_column(units, [job.group_field], "FIELDS", "GROUP_FIELD")])
    return owners.replace("", "(blank)").to_numpy(str)


def _from_table(job: FallowEvidence, series: UnitSeries, run: Run) -> Seen:
    count = len(series.units)
    south = southern(job, None if job.hemisphere else series.latitudes(), count, run)
    contracts = read_contracts(job, series.units, series.dates, run)
    clear = clear_series(
        series, usable_bands(series.bands, job.inputs[0].title, run), contracts.starts, contracts.ends
    )
    return Seen(
        clear, contracts, south, np.zeros(series.days.shape), unit_areas_m2(series), np.full(count, "")
    )


def _from_images(job: FallowEvidence, images: Series, run: Run) -> Seen:
    if not job.fields:
        raise InputError("FIELDS is required with images: the evidence is given per field.")
    fields, bands = (
        Fields(job.fields, images.grid),
        usable_bands(images.bands, images.scenes[0][0].title, run),
    )
    _owners(job, fields.frame)
    contracts = read_contracts(job, fields.frame, images.dates, run)
    images = images.only(Season(*contracts.span).__contains__)
    gathered = FieldSeries(fields, images, [*bands, _SHARE_BAND])

    def read(window: Window) -> Arrays:
        if not len(fields.core.members(window)[0]):
            return {"nothing": np.empty((0, window.height, window.width))}
        values = images.read(window, [*bands, _SHARE_BAND])
        hide_white(values, bands)
        # A pixel with no NDVI counts in no other mean.
        values[:, -1] = values[:, 0] >= job.ndvi_threshold
        values += values[:, :1] * 0
        return {"values": values}

    def compute(arrays: Arrays, window: Window) -> None:
        if "values" in arrays:
            gathered.add(arrays["values"], window)

    tiling = Tiling.following(images.leading_band, images.grid, len(images.dates) * (len(bands) + 1))
    for _ in map_tiles(images.grid, tiling, read, compute, progress=run.progress):
        pass
    series = gathered.result()
    reasons = np.where(
        (fields.reasons == "") & (fields.covered < 0.5), "mostly outside the image", fields.reasons
    )
    clear = clear_series(series, bands, contracts.starts, contracts.ends)
    south = np.full(len(fields), is_southern(job, images, run))
    return Seen(clear, contracts, south, series.values[:, -1], fields.areas_m2, reasons, images, fields)


def _model_opinion(network: FallowNetwork, seen: Seen, run: Run) -> Answer:
    """The class of the last twelve months of each contract, where those were seen through a summer."""
    last = np.where(np.isfinite(seen.series.values[:, 0]), seen.series.days, 0).max(0)
    series = clear_series(seen.series, seen.series.bands, last - 364, last)
    year = Season(date(2001, 1, 1), date(2001, 12, 31))
    answer = classify_units(network, series, year, seen.south, {}, run)
    return answer._replace(classes=np.where(seen.reasons == "", answer.classes, UNOBSERVED).astype(np.uint8))


def _columns(
    job: FallowEvidence,
    seen: Seen,
    states: np.ndarray,
    overlapping: np.ndarray,
    opinion: Answer,
    network: FallowNetwork,
) -> dict[str, Any]:
    counts = {state: (states == state).sum(0).astype(np.int32) for state in (IDLE, GREEN, UNSEEN)}
    doubts = {
        "green in the contract period": counts[GREEN] > 0,
        "sparse growth that the model takes for a crop": (counts[GREEN] == 0)
        & (opinion.classes == CROPLAND.code)
        & (opinion.confidence() >= _SURE),
    }
    if seen.fields:
        doubts["partly outside the image"] = (seen.fields.covered < 0.9) & (seen.reasons == "")
    doubts[OVERLAPS] = overlapping & (seen.reasons == "")
    clear_days = np.where(np.isfinite(seen.series.values[:, 0]), seen.series.days, 0)
    gaps = {
        "no valid contract period": ~seen.contracts.valid,
        "seen in fewer than half of its months": counts[UNSEEN] > counts[IDLE] + counts[GREEN],
        f"unseen for {_HIDING_MONTHS} months or more in a row": longest_run(states == UNSEEN)
        >= _HIDING_MONTHS,
        f"unseen for over {_HIDING_DAYS} days": seen.contracts.longest_gap(clear_days) > _HIDING_DAYS,
    }
    unseen = np.where(seen.reasons != "", seen.reasons, np.select(list(gaps.values()), list(gaps), ""))
    review = joined_reasons(doubts)
    codes = np.select(
        [counts[GREEN] > 0, unseen != "", review != ""],
        [REVIEW.code, UNOBSERVED, REVIEW.code],
        CONSISTENT.code,
    )
    model = class_columns(network.legend, opinion.classes, opinion.confidence())
    periods = {"contract_start": seen.contracts.starts, "contract_end": seen.contracts.ends}
    return {
        "verdict": pd.Series(codes).map({entry.code: entry.name.lower() for entry in VERDICTS}).to_numpy(),
        "verdict_code": codes.astype(np.int32),
        "reason": np.where(codes == UNOBSERVED, unseen, review),
        **{
            name: np.array([str(date.fromordinal(d)) if d else "" for d in days])
            for name, days in periods.items()
        },
        **{f"{STATES[state]}_months": count for state, count in counts.items()},
        **({} if seen.areas_m2 is None else area_columns(seen.areas_m2, job.area_unit)),
        **peak_columns(seen.series),
        "model_class": model["class"],
        "model_confidence": model["confidence"],
        **{
            f"m{month:%Y_%m}": np.take(STATES, row)
            for month, row in zip(seen.contracts.months, states, strict=True)
        },
    }


def _by_owner_and_month(
    job: FallowEvidence, seen: Seen, states: np.ndarray, owners: np.ndarray
) -> pd.DataFrame:
    month, field = np.nonzero(states != OUTSIDE)
    sizes = {"fields": np.ones(len(owners), int)}
    if seen.areas_m2 is not None:
        sizes |= {
            name: np.nan_to_num(seen.areas_m2) / size for name, size in area_units(job.area_unit).items()
        }
    amounts = {
        f"{STATES[state]}_{name}": size[field] * (states[month, field] == state)
        for name, size in sizes.items()
        for state in (IDLE, GREEN, UNSEEN)
    }
    months = np.array([f"{day:%Y-%m}" for day in seen.contracts.months])
    rows = pd.DataFrame({"owner": owners[field], "month": months[month], **amounts})
    return rows.groupby(["owner", "month"], as_index=False).sum().round(4)
