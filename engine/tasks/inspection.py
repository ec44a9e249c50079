"""One place of a result, explained: the job that made it is run again on that place alone."""

import json
import tempfile
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import rasterio
import shapely
from rasterio.windows import Window

from ...jobs.catalog import job_from_json
from ...jobs.errors import FieldLensError, InputError
from ...jobs.events import Event
from ...jobs.inspection import Inspect
from ...jobs.layer import Layer
from ...jobs.parameters import Extent
from ..execution import run_job
from ..imagery.band import single_band
from ..imagery.inputs import is_table
from ..imagery.reader import Reader
from ..imagery.tables import read_features, without_geometry
from ..run import Run
from .place_series import place_series

# How the columns that explain a result begin.
_REASONS = ("reason", "note", "review", "confidence", "peak_", "clear_dates", "attended_", "driver", "from_")


@dataclass(frozen=True)
class _Place:
    """``frame`` is one row: the feature with its columns, or the pixel with its ``class`` or ``value``."""

    frame: gpd.GeoDataFrame
    tags: dict[str, str]
    is_pixel: bool
    classes: list[str]


def inspect_place(job: Inspect, run: Run) -> dict[str, Any]:
    layer = Layer.parse(job.result)
    place = _feature(layer, job) if is_table(layer) else _pixel(layer, job)
    try:
        original: Any = job_from_json(json.loads(place.tags["FIELDLENS_JOB"]))
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{layer.title} does not record how it was made. Choose a GeoTIFF or GeoPackage from FieldLens."
        ) from error
    details, series = _row(place.frame), None
    try:
        with tempfile.TemporaryDirectory() as folder:
            run.emit(Event("scratch", folder))
            alone = Layer(str(Path(folder) / "place.gpkg"))
            place.frame.drop(columns="fid", errors="ignore").to_file(alone.source)
            if place.is_pixel:
                details = {**_pixel_details(original, place, Path(folder)), **details}
            series = _risk_series(original, place, Path(folder)) or place_series(
                original, place.frame, alone, run
            )
    except FieldLensError as error:
        run.warn(f"The inputs could not be read again: {error}")
    chances = {key[2:].replace("_", " "): details.pop(key) for key in list(details) if key.startswith("p_")}
    return {
        "TITLE": original.title,
        "DETAILS": [[key.replace("_", " "), str(value)] for key, value in _reasons_first(details)],
        "PROBABILITIES": [[name, value] for name, value in chances.items()],
        "SERIES": series or {},
        "CLASS": str(details.get("class", "")),
        "CLASSES": list(chances) or place.classes,
        "DATE": str(details.get("date", "")),
        "GEOMETRY": place.frame.geometry.iloc[0].wkt,
    }


def _reasons_first(details: dict[str, Any]) -> list[tuple[str, Any]]:
    return sorted(details.items(), key=lambda item: not item[0].startswith(_REASONS))


def _feature(layer: Layer, job: Inspect) -> _Place:
    frame = read_features(layer)
    nearest = frame.distance(shapely.Point(job.x, job.y)).nsmallest(1)
    if nearest.empty or not nearest.iloc[0] <= job.reach:
        raise InputError(f"{layer.title} has nothing there.")
    name = layer.sublayer or next(
        name for name, _ in pyogrio.list_layers(layer.source) if name != "layer_styles"
    )
    tags = pyogrio.read_info(layer.source, layer=name)["layer_metadata"] or {}
    classes = sorted(set(frame["class"].dropna()) - {"unobserved"}) if "class" in frame else []
    return _Place(frame.loc[nearest.index], tags, False, classes)


def _pixel(layer: Layer, job: Inspect) -> _Place:
    band = single_band(layer)
    row, column = np.floor(band.grid.positions(np.array(job.x), np.array(job.y))).astype(int).tolist()
    if not (0 <= row < band.grid.height and 0 <= column < band.grid.width):
        raise InputError(f"{layer.title} has nothing there.")
    window = Window(column, row, 1, 1)
    with Reader(band.grid) as reader, rasterio.open(band.source) as dataset:
        value, tags = reader.read([band], window).item(), dataset.tags()
    names = {
        float(code): name.lower() for code, name in json.loads(tags.get("FIELDLENS_CLASSES", "{}")).items()
    }
    columns = (
        {"class": [names.get(value, "no class")]} if names else {band.label or "value": [round(value, 3)]}
    )
    shape = shapely.box(*band.grid.part(window).bounds)
    return _Place(
        gpd.GeoDataFrame(columns, geometry=[shape], crs=band.grid.crs.to_wkt()),
        tags,
        True,
        list(names.values()),
    )


def _row(frame: pd.DataFrame) -> dict[str, Any]:
    values = json.loads(without_geometry(frame).head(1).to_json(orient="records", date_format="iso"))[0]
    return {
        key: value
        for key, value in values.items()
        if value not in (None, "") and key not in ("fid", "fieldlens_fid", "class_code")
    }


def _again(original: Any, place: _Place, folder: Path, **changes: Any) -> dict[str, Any]:
    """Run the job with only these outputs. A file from someone else must not choose where to write or connect."""
    parameters, bounds = original.parameters(), place.frame.total_bounds.tolist()
    cleared: dict[str, Any] = {
        name: None for name, parameter in parameters.items() if parameter.kind.is_output
    }
    cleared |= {name: None for name in ("scheduler", "area", "crop_field") if name in parameters}
    extent = Extent(bounds[0], bounds[2], bounds[1], bounds[3], place.frame.crs.to_wkt())
    return run_job(replace(original, **{**cleared, "extent": extent, **changes}))


def _pixel_details(original: Any, place: _Place, folder: Path) -> dict[str, Any]:
    if original.command in ("water-extent", "flood-extent"):
        extra = {"zones": None} if original.command == "flood-extent" else {}
        results = _again(
            original, place, folder, output=folder / "o.tif", confidence=folder / "c.tif", **extra
        )
        with rasterio.open(results["OUTPUT"]) as classes, rasterio.open(results["CONFIDENCE"]) as confidence:
            code, sure = classes.read(1)[0, 0], round(float(confidence.read(1)[0, 0]), 3)
        if np.isnan(sure) or extra:
            return {} if np.isnan(sure) else {"confidence": sure}
        return dict(zip(("p_land", "p_water"), (sure, round(1 - sure, 3))[:: -1 if code else 1], strict=True))
    for units in ("fields", "zones"):
        if {units, f"{units}_output"} <= set(original.parameters()) and "model" in original.parameters():
            changes = {units: folder / "place.gpkg", f"{units}_output": folder / "row.gpkg"}
            if original.command != "fallow-evidence":
                _again(original, place, folder, **changes)
                row = _row(gpd.read_file(folder / "row.gpkg", layer="row"))
                hidden = ("input_", "area_", "share_", "rank")
                return {key: value for key, value in row.items() if not key.startswith(hidden)}
    return {}


def _risk_series(original: Any, place: _Place, folder: Path) -> dict[str, Any] | None:
    if original.command != "risk-zoning":
        return None
    changes = {
        "zones": folder / "place.gpkg",
        "zones_output": folder / "months.csv",
        "every_date": True,
        "date": None,
    }
    months = pd.read_csv(_again(original, place, folder, **changes)["ZONES_OUTPUT"]).dropna(subset="score")
    days = [str(date.fromisoformat(f"{text}-15"[:10])) for text in months["date"]]
    return {"name": "Risk score by month", "dates": days, "values": months["score"].tolist()}
