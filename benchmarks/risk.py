"""Risk zoning of a million simulated pixels with five sources, and of the real US counties."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from rasterio.transform import from_origin

from ..engine.tasks.risk.features import SOURCES
from ..scripts.commands import command_line
from ..scripts.recipes import DATA
from .scenes import NORTH, WEST
from .timing import FOLDER, Timing, timed

_SIDE, _PIXEL_M, _LABELS = 1000, 100, 600


def five_sources() -> dict[str, object]:
    """Twelve months of each source, and a model that reads all five."""
    folder, random = FOLDER / "risk", np.random.default_rng(0)
    layers: dict[str, object] = {source: folder / f"{source}_signal.tif" for source in SOURCES}
    if not (model := folder / "five.fieldlens").exists():
        folder.mkdir(parents=True, exist_ok=True)
        profile = {
            "crs": "EPSG:32633",
            "transform": from_origin(WEST, NORTH, _PIXEL_M, _PIXEL_M),
            "tiled": True,
        }
        rows, columns = random.integers(_SIDE, size=(2, _LABELS))
        risk = np.zeros(_LABELS)
        for path in layers.values():
            values = random.standard_normal((12, _SIDE, _SIDE), np.float32).round(2)
            risk += values[-1, rows, columns]
            with rasterio.open(
                path, "w", "GTiff", _SIDE, _SIDE, 12, dtype="float32", compress="deflate", **profile
            ) as out:
                out.write(values)
                out.descriptions = tuple(f"2021-{month:02}" for month in range(1, 13))
        places = {"x": WEST + (columns + 0.5) * _PIXEL_M, "y": NORTH - (rows + 0.5) * _PIXEL_M}
        pd.DataFrame({**places, "date": "2021-12-01", "class": risk}).to_csv(
            folder / "labels.csv", index=False
        )
        command = command_line("train risk", **layers, labels=folder / "labels.csv", epochs=3, output=model)
        subprocess.run(command, check=True, capture_output=True)
    return {**layers, "model": model}


def county_weather(first_year: int) -> Path:
    path = FOLDER / f"county_weather_{first_year}.csv"
    if not path.exists():
        from ..scripts.recipes.risk.data import counties

        weather = pd.read_parquet(DATA / "risk/us_counties/division_weather.parquet")
        table = counties().division.reset_index().merge(weather[weather.month >= str(first_year)])
        table[["fips", "month", "precip_mm", "temp_c"]].to_csv(path, index=False)
    return path


def cases() -> Iterator[Timing]:
    pixels = {**five_sources(), "output": FOLDER / "out.tif", "score": FOLDER / "score.tif"}
    name = "Risk, a million pixels, five sources, 12 steps"
    yield timed(name, command_line("risk-zoning", **pixels), 1)
    yield timed(
        f"{name}, with drivers", command_line("risk-zoning", **pixels, driver=FOLDER / "driver.tif"), 1
    )
    if (zones := DATA / "risk/us_counties/counties.gpkg").exists():
        shared = {"zones": zones, "id_field": "fips", "zones_output": FOLDER / "risk_zones.gpkg"}
        command = command_line("risk-zoning", climate=county_weather(2012), date="2016-08-01", **shared)
        yield timed("Risk status of 3,109 counties, from 5 years", command)
        command = command_line("risk-zoning", climate=county_weather(2000), **shared)
        yield timed("Risk zoning of 3,109 counties over 17 years", command, 1)
