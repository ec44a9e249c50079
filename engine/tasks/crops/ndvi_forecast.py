"""NDVI on a later day, with a 90% interval, per pixel and per field."""

from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
from rasterio.windows import Window

from ....jobs.crops import NdviForecast
from ...imagery.series import Series
from ...inference.model_file import open_model
from ...inference.tiling import Arrays
from ...outputs.charts import Line
from ...outputs.legend import UNOBSERVED, LegendEntry
from ...outputs.preview import UNOBSERVED_COLOUR, Preview
from ...outputs.rasters import RasterFormat, write_raster
from ...outputs.report import Section, Table, write_report
from ...outputs.styles import feature_style
from ...run import Run
from .inputs import RasterPass, check_dates, choose_index, ordinals
from .network import CropNetwork
from .run import CropRun, open_source

LEAST_VIEWS, LONGEST_HORIZON_DAYS = 2, 64
_RAMP = (
    (0.0, "#8c510a"),
    (0.2, "#d8b365"),
    (0.4, "#f6e8c3"),
    (0.6, "#5ab4ac"),
    (0.8, "#01665e"),
    (1.0, "#003c30"),
)
_BOUNDS = (0.2, 0.4, 0.6, 0.8)
_NAMES = ("Under 0.2", *(f"{low} to {high}" for low, high in pairwise(_BOUNDS)), "0.8 and over")
_LEGEND = (
    *(LegendEntry(code, name, _RAMP[code][1]) for code, name in enumerate(_NAMES)),
    LegendEntry(UNOBSERVED, "Unobserved", UNOBSERVED_COLOUR),
)
_LIMITS = (
    "The forecast continues each place's own past. It knows nothing of coming weather, sowing, cutting or harvest. "
    "The interval is meant to hold 90% of the values that the same sensor will measure."
)


def forecast_ndvi(job: NdviForecast, run: Run) -> dict[str, Any]:
    model = open_model(job.model, "ndvi-forecast")
    source = open_source(job, run)
    choose_index(source, ("ndvi",), run)
    network = CropNetwork(model, job.device, run.log, LEAST_VIEWS, LONGEST_HORIZON_DAYS)
    dates = source.dates
    day = job.date or dates[-1] + timedelta(_usual_step(dates))
    usable = [other for other in dates if 0 < (day - other).days <= network.lookback_days]
    check_dates(dates, day, usable, LONGEST_HORIZON_DAYS, run)
    if isinstance(source, Series):
        source = source.only(set(usable).__contains__)
    crops, pictures, forecasts = CropRun(source, ["ndvi"], network, day, run), [], np.zeros((3, 0))
    if crops.rasters and job.output:
        forecasts, picture = _write_map(crops.rasters, crops.ages, network, run)
        pictures.append((f"Forecast for {day}", picture))
    if series := crops.unit_series():
        units = crops.answer(series)
        forecasts = _finished(units.answer.astype(float), units.usable)
        steps = " + ".join(f'("ndvi" >= {bound})' for bound in _BOUNDS)
        style = feature_style(_LEGEND, f"coalesce({steps}, {UNOBSERVED})", units.symbol)
        units.write(run, dict(zip(("ndvi", "ndvi_lower", "ndvi_upper"), forecasts, strict=True)), style)
    crops.check_familiarity()
    known = forecasts[:, np.isfinite(forecasts[0])]
    if known.shape[1] < forecasts.shape[1] / 2:
        run.warn(f"Over half of the input has no clear view in the {LONGEST_HORIZON_DAYS} days before {day}.")
    if job.report:
        _report(crops, forecasts, pictures, network, run)
    return {"DATE": day.isoformat(), "MEAN_NDVI": round(float(known[0].mean()), 3) if known.size else None}


def _usual_step(dates: list[date]) -> int:
    gaps = np.diff(ordinals(dates[-9:]))
    return min(round(np.median(gaps)), LONGEST_HORIZON_DAYS) if len(gaps) else 1


def _finished(answer: np.ndarray, usable: np.ndarray) -> np.ndarray:
    return answer.clip(-1, 1).round(3) + np.where(usable, np.float32(0), np.float32("nan"))


def _codes(ndvi: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(ndvi), UNOBSERVED, np.digitize(ndvi, _BOUNDS))


def _write_map(
    rasters: RasterPass, ages: np.ndarray, network: CropNetwork, run: Run
) -> tuple[np.ndarray, str]:
    """Stage OUTPUT. Returns (3, pixels) forecasts on a lattice inside the area, and a picture."""
    place = rasters.series.place
    preview, area = Preview(place.grid, 3), Preview(place.grid)

    def compute(arrays: Arrays, window: Window) -> np.ndarray:
        answer, usable = network.pixels(arrays["values"], ages, None)
        if (inside := place.inside(window)) is not None:
            area.add(inside, window)
            usable = usable & inside
        forecast = _finished(answer, usable)
        preview.add(forecast, window)
        return forecast

    layout = RasterFormat.of_values(_RAMP, ("forecast", "lower", "upper"))
    with write_raster(run, "output", place.grid, layout) as writer:
        for window, forecast in rasters.tiles(compute, network.card.halo):
            writer.write(forecast, window)
    inside = area.values[0] != 0
    area.values[0] = np.where(inside, _codes(preview.values[0]), np.nan)
    return preview.values[:, inside], area.class_picture(_LEGEND)


def _report(
    crops: CropRun, forecasts: np.ndarray, pictures: list[tuple[str, str]], network: CropNetwork, run: Run
) -> None:
    known, codes, day = forecasts[:, np.isfinite(forecasts[0])], _codes(forecasts[0]), crops.day
    headline, lines = f"There is no forecast for {day}.", []
    if known.size:
        (mean, lower, upper), middle = known.mean(1), np.median(known, 1)
        headline = f"On average, NDVI on {day} is forecast at {mean:.2f}, with bounds of {lower:.2f} and {upper:.2f}."
        lines = [Line("Forecast and its interval", [day] * 3, middle[[1, 0, 2]], "#d55e00")]
    rows = [[entry.name, f"{np.mean(codes == entry.code):.1%}"] for entry in _LEGEND]
    header = ["NDVI", "Share of fields or ids" if crops.units else "Share of the area"]
    table = Table(header, rows, [entry.colour for entry in _LEGEND])
    sections = [
        Section("Forecast", table=table, pictures=pictures),
        *crops.evidence(lines),
        Section("Limits", _LIMITS),
    ]
    write_report(run, headline, sections, network.model)
