"""The crop stage on one day, per pixel and per field."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from rasterio.windows import Window

from ....jobs.crops import CropStage
from ...imagery.series import Series
from ...inference.model_file import open_model
from ...inference.tiling import Arrays
from ...outputs.class_map import ClassMap, ClassTile
from ...outputs.legend import UNOBSERVED, LegendEntry
from ...outputs.preview import UNOBSERVED_COLOUR
from ...outputs.rasters import RasterFormat, write_raster
from ...outputs.report import Section, write_report
from ...outputs.styles import feature_style
from ...outputs.templates import render
from ...run import Run
from .inputs import RasterPass, check_dates, choose_index
from .network import CropNetwork
from .run import CropRun, count_section, open_source, probability_of, softmax
from .stage_dates import HISTORY_DAYS, STEP_DAYS, days_ahead, stage_starts
from .stages import CLASSES, LEAST_VIEWS, LEGEND, NO_CYCLE, NO_CYCLE_ENTRY, STALE_DAYS, decide, stage_hints

if TYPE_CHECKING:
    from .units import UnitAnswers

_LONGEST_GAP_DAYS, _SHORT_SERIES_DAYS = 32, 60
_FULL_LEGEND = (*LEGEND, NO_CYCLE_ENTRY)
_LIMITS = (
    "Stages follow the canopy as a satellite sees it, and do not replace a visit. Senescent lasts past harvest. "
    "Deciduous trees, pasture and weeds can pass for a crop, so limit the map to fields where you can."
)


def map_stage(job: CropStage, run: Run) -> dict[str, Any]:
    model = open_model(job.model, "crop-stage")
    source = open_source(job, run)
    index = choose_index(source, ("ndvi", "evi"), run)
    network = CropNetwork(model, job.device, run.log, LEAST_VIEWS, STALE_DAYS)
    dates, hints = source.dates, stage_hints(index, job.crop_type)
    day = job.date or dates[-1]
    usable = [other for other in dates if 0 <= (day - other).days <= network.lookback_days]
    check_dates(dates, day, usable, _LONGEST_GAP_DAYS, run)
    if (day - usable[0]).days < _SHORT_SERIES_DAYS:
        run.warn(
            f"The series starts only {(day - usable[0]).days} days before {day}. Start it before the crop emerged."
        )
    if isinstance(source, Series):
        source = source.only(lambda other: other <= day and (other >= usable[0] or bool(job.series_output)))
    crops, sections, shares = CropRun(source, [index], network, day, run), [], np.zeros(NO_CYCLE)
    if crops.rasters and job.output:
        result = _write_map(crops.rasters, crops.ages, network, hints, run)
        picture = f"Crop stage on {day}", result.preview.class_picture(_FULL_LEGEND)
        sections.append(Section("Areas", table=result.area_table(job.area_unit), pictures=[picture]))
        shares = np.array([result.areas_m2[entry.code] for entry in LEGEND])
    if series := crops.unit_series():
        codes = _write_fields(crops.answer(series, hints), hints, job, run)
        unobserved = LegendEntry(UNOBSERVED, "Unobserved", UNOBSERVED_COLOUR)
        sections.append(count_section((*_FULL_LEGEND, unobserved), codes))
        shares = np.bincount(codes, minlength=NO_CYCLE)[:NO_CYCLE].astype(float)
    crops.check_familiarity()
    if job.report:
        headline = _headline(day, shares, "the cropped fields" if series else "the cropland")
        write_report(run, headline, [*sections, *crops.evidence(), Section("Limits", _LIMITS)], model)
    return {"DATE": day.isoformat()}


def _headline(day: date, shares: np.ndarray, whole: str) -> str:
    if not shares.any():
        return f"No crop is seen on {day}."
    return f"On {day} the commonest stage is {CLASSES[shares.argmax()]}: {shares.max() / shares.sum():.0%} of {whole}."


def _codes(logits: np.ndarray, usable: np.ndarray) -> np.ndarray:
    return decide(logits) | ~usable * np.uint8(UNOBSERVED)


def _write_map(
    rasters: RasterPass, ages: np.ndarray, network: CropNetwork, hints: np.ndarray, run: Run
) -> ClassMap:
    series, animated = rasters.series, run.outputs.wanted("series_output")
    result = ClassMap(run, series.place, _FULL_LEGEND, blank=(NO_CYCLE_ENTRY,))

    def compute(arrays: Arrays, window: Window) -> tuple[ClassTile, np.ndarray | None]:
        logits, usable = network.pixels(arrays["values"], ages, hints)
        codes = _codes(logits, usable)
        tile = result.tile(codes, probability_of(logits, codes) if result.wants_confidence else None, window)
        if not animated:
            return tile, None
        steps = np.stack([_codes(*network.pixels(arrays["values"], ages - age, hints)) for age in ages])
        inside = series.place.inside(window)
        steps[(steps == NO_CYCLE) | (False if inside is None else ~inside)] = UNOBSERVED
        return tile, steps

    def tiles() -> Iterator[tuple[Window, ClassTile]]:
        with contextlib.ExitStack() as stack:
            if animated:
                writer = stack.enter_context(
                    write_raster(run, "series_output", series.grid, _animated(series.dates))
                )
            for window, (tile, steps) in rasters.tiles(compute, network.card.halo):
                if steps is not None:
                    writer.write(steps, window)
                yield window, tile

    result.write(tiles())
    return result


def _animated(dates: list[date]) -> RasterFormat:
    """A band per date, each shown by the temporal controller until the next."""
    periods = list(zip(dates, [*dates[1:], dates[-1] + timedelta(1)], strict=True))
    style = render("classes_over_time.qml", legend=LEGEND, periods=periods)
    return replace(RasterFormat.of_classes(LEGEND, [day.isoformat() for day in dates]), style=style)


def _write_fields(units: "UnitAnswers", hints: np.ndarray, job: CropStage, run: Run) -> np.ndarray:
    """Stage FIELDS_OUTPUT, and return each unit's code."""
    import pandas as pd

    from ...outputs.units import class_columns, probability_columns
    from .units import date_texts

    codes = _codes(units.answer, units.usable)
    columns = class_columns(_FULL_LEGEND, codes, probability_of(units.answer, codes))
    columns |= probability_columns(_FULL_LEGEND, softmax(units.answer), codes)
    columns["class_code"][codes == NO_CYCLE] = UNOBSERVED
    starts = _starts(units, codes, hints)
    columns |= {
        f"{name.replace(' ', '_')}_start": date_texts(days)
        for name, days in zip(CLASSES, starts, strict=False)
    }
    columns["days_ahead"] = pd.array(days_ahead(starts, codes, _crops(units, job, run), units.day), "Int32")
    legend = (*LEGEND, LegendEntry(UNOBSERVED, "No crop cycle, or unobserved", UNOBSERVED_COLOUR))
    units.write(run, columns, feature_style(legend, "class_code", units.symbol))
    return codes


def _starts(units: "UnitAnswers", codes: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """Ask the network about every few days of the past, each time with only what had been seen by then."""
    from ...imagery.unit_cubes import cubes

    network, parts, done = units.network, [], 0
    for days, values in cubes(units.series, units.day - network.lookback_days, units.day):
        first = max(units.day - HISTORY_DAYS, days[0] if len(days) else units.day)
        steps = np.arange(units.day, first - 1, -STEP_DAYS)[::-1]
        summaries, usable = zip(*(network.summary(values, step - days) for step in steps), strict=True)
        logits = np.stack([network.parcels(summary, None, hints) for summary in summaries])
        parts.append(stage_starts(logits, np.stack(usable), steps, codes[done : done + values.shape[2]]))
        done += values.shape[2]
    return np.hstack(parts)


def _crops(units: "UnitAnswers", job: CropStage, run: Run) -> np.ndarray:
    """A code per unit for its crop, and -1 where it has none."""
    from ...imagery.columns import identifiers
    from ...imagery.tables import find_column, require_column

    frame = units.series.units
    if job.crop_field:
        column = require_column(frame, [job.crop_field], (job.fields or job.inputs[0]).title, "CROP_FIELD")
    elif not (column := find_column(frame, ("crop", "crop_type", "crop_name")) or ""):
        is_shared = job.crop_type == "winter-cereal"
        run.log(
            f"There is no CROP_FIELD, so days_ahead {'compares all fields' if is_shared else 'is empty'}."
        )
        return np.full(len(frame), 0 if is_shared else -1)
    run.log(f'days_ahead compares fields that have the same "{column}".')
    names = identifiers(frame[column]).str.casefold()
    return names.mask(names == "").factorize()[0]
