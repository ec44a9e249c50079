"""A synthetic landscape: a lake in the west, fields in the east, and the weather and plots that go with them."""

from datetime import date, timedelta
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine
from rasterio.crs import CRS
from scipy import ndimage

from ...jobs.sample import SampleLandscape
from ..imagery.grid import Grid
from ..imagery.sensors import OPTICAL_BANDS, RADAR_BANDS
from ..outputs.rasters import RasterFormat, write_raster
from ..outputs.styles import picture_style, ramp_style
from ..outputs.templates import render
from ..outputs.vectors import write_vector
from ..run import Run

_SIDE, _FIELD, _FIRST_COLUMN, _PLOTS, _SPECIES = 200, 20, 80, 48, 24
_WEST, _NORTH, _CRS = 720_000, 4_060_000, CRS.from_epsg(32610)
_DATES = [date(2024, 1, 8) + timedelta(15 * step) for step in range(24)]
# Reflectance of bare soil, a closed canopy and water.
_SOIL = np.array([0.085, 0.125, 0.16, 0.22, 0.32, 0.27])[:, None, None]
_CANOPY = np.array([0.02, 0.05, 0.025, 0.46, 0.18, 0.08])[:, None, None]
_WATER = np.array([0.035, 0.055, 0.035, 0.015, 0.008, 0.005])[:, None, None]
# Each use's label, and its green cover as (day of the year, share) points.
_USES = {
    "maize": ("cropland", [(0, 0.03), (130, 0.03), (185, 0.95), (235, 0.92), (280, 0.08), (365, 0.03)]),
    "wheat": ("cropland", [(0, 0.3), (60, 0.9), (115, 0.92), (155, 0.06), (330, 0.03), (365, 0.2)]),
    "grass": ("pasture", [(0, 0.45), (90, 0.68), (200, 0.55), (280, 0.55), (365, 0.45)]),
    "idle": ("fallow", [(0, 0.1), (55, 0.22), (115, 0.04), (365, 0.04)]),
}


def make_sample(job: SampleLandscape, run: Run) -> dict[str, Any]:
    random, grid = np.random.default_rng(0), _grid(10)
    rows, columns = np.mgrid[:_SIDE, :_SIDE]
    elevation = 50 + 0.06 * np.hypot((rows - 100) / 1.7, columns - 35) + 0.4 * _smooth(random, _SIDE, 9)
    fields, cover = _farmland(random, grid)
    rasters = {
        "series": _imagery(random, elevation, cover),
        "flood": _radar(random, elevation < 54.6),
        "dem": (elevation[None], RasterFormat.of_values(((50, "#1b7837"), (62, "#f6e8c3")), ["elevation"])),
        **_weather(random),
    }
    for name, (values, layout) in rasters.items():
        if run.outputs.wanted(name):
            own = _grid(10 * _SIDE / values.shape[-1])
            with write_raster(run, name, own, layout) as writer:
                writer.write(values, own.window)
    for name, frame in {"fields": fields, **_plots(random, grid)}.items():
        if run.outputs.wanted(name):
            write_vector(run, name, frame, render("outlines.qml") if name == "fields" else None)
    run.log("This landscape is synthetic. Nothing in it was measured.")
    return {}


def _grid(pixel: float) -> Grid:
    side = round(10 * _SIDE / pixel)
    return Grid(_CRS, Affine(pixel, 0, _WEST, 0, -pixel, _NORTH), side, side)


def _smooth(random: np.random.Generator, side: int, reach: float) -> np.ndarray:
    noise = ndimage.gaussian_filter(random.standard_normal((side, side)), reach)
    return noise / noise.std()


def _green_cover(use: str, days: np.ndarray) -> np.ndarray:
    corners = np.array(_USES[use][1])
    return np.interp(days, corners[:, 0], corners[:, 1])


def _farmland(random: np.random.Generator, grid: Grid) -> tuple[gpd.GeoDataFrame, np.ndarray]:
    """The fields, and the green cover of every pixel on every date."""
    days, records = np.array([day.timetuple().tm_yday for day in _DATES]), list[tuple[object, ...]]()
    cover = _green_cover("grass", days)[:, None, None] * (1 + 0.1 * _smooth(random, _SIDE, 3))
    for top in range(0, _SIDE, _FIELD):
        for left in range(_FIRST_COLUMN, _SIDE, _FIELD):
            use = random.choice(list(_USES), p=[0.35, 0.2, 0.15, 0.3])
            curve = _green_cover(use, days + random.normal(0, 9)) * random.uniform(0.9, 1.03)
            cover[:, top + 1 : top + _FIELD, left + 1 : left + _FIELD] = curve[:, None, None]
            xs, ys = grid.coordinates(np.array([top + _FIELD, top + 1]), np.array([left + 1, left + _FIELD]))
            shape = shapely.box(xs[0], ys[0], xs[1], ys[1])
            records.append((len(records) + 1, f"Farm {top // 60 + 1}", use, _USES[use][0], shape))
    return gpd.GeoDataFrame(
        records, columns=["id", "owner", "crop", "label", "geometry"], crs=_CRS.to_wkt()
    ), cover


def _imagery(
    random: np.random.Generator, elevation: np.ndarray, cover: np.ndarray
) -> tuple[np.ndarray, RasterFormat]:
    images = []
    for step, green in enumerate(cover):
        level = 51.5 + 0.55 * np.cos((step - 5) * np.pi / 12) - step / 60
        values = np.where(elevation < level, _WATER, _SOIL + green * (_CANOPY - _SOIL))
        values = np.rint(values * random.normal(1e4, 200, values.shape))
        images.append(np.where((step % 5 == 1) & (_smooth(random, _SIDE, 14) > 0.8), -32768, values))
    names, july = [f"{day} {band}" for day in _DATES for band in OPTICAL_BANDS], 13 * len(OPTICAL_BANDS)
    style = picture_style((july + 3, july + 2, july + 1), 0, 0.25)
    return np.concatenate(images), RasterFormat(names, "int16", -32768, style, scales=[1e-4] * len(names))


def _radar(random: np.random.Generator, wet: np.ndarray) -> tuple[np.ndarray, RasterFormat]:
    values = np.where(wet, [[[-21]], [[-28]]], [[[-9]], [[-15]]]) + random.normal(0, 1.5, (2, *wet.shape))
    return values, RasterFormat.of_values(
        ((-25, "#000000"), (0, "#ffffff")), [f"2025-01-20 {b}" for b in RADAR_BANDS]
    )


def _weather(random: np.random.Generator) -> dict[str, tuple[np.ndarray, RasterFormat]]:
    """Dry spells last longer towards the south."""
    months = [date(2010 + index // 12, index % 12 + 1, 15) for index in range(180)]
    winter, wetness = np.cos(np.arange(180) * np.pi / 6)[:, None, None], np.zeros((180, 10, 10))
    memory = np.linspace(0.2, 0.93, 10)[:, None]
    for index in range(1, 180):
        shock = 0.8 * random.standard_normal() + 0.6 * _smooth(random, 10, 2)
        wetness[index] = memory * wetness[index - 1] + np.sqrt(1 - memory**2) * shock
    layers = {
        "precipitation": ((50 + 30 * winter) * np.exp(0.5 * wetness), ((0, "#f6e8c3"), (150, "#08519c"))),
        "temperature": (
            17 - 9 * winter - 0.8 * wetness + random.normal(0, 0.5, winter.shape),
            ((0, "#2166ac"), (30, "#b2182b")),
        ),
    }
    return {
        name: (values, RasterFormat(list(map(str, months)), "float32", np.nan, ramp_style(ramp)))
        for name, (values, ramp) in layers.items()
    }


def _plots(random: np.random.Generator, grid: Grid) -> dict[str, pd.DataFrame]:
    """Both layers follow one gradient, and disturbance pulls the vegetation away from the seed bank."""
    names, gradient = [f"P{number + 1:02}" for number in range(_PLOTS)], random.random((_PLOTS, 2))
    disturbance, optima = random.integers(0, 3, _PLOTS), random.random((_SPECIES, 2))
    points = gpd.points_from_xy(
        *grid.coordinates(5 + 190 * gradient[:, 0], 66 + 12 * gradient[:, 1]), crs=_CRS.to_wkt()
    )
    tables = {"plots": gpd.GeoDataFrame({"plot": names, "disturbance": disturbance}, geometry=points)}
    for name, shift in (
        ("seed_bank", 0),
        ("vegetation", 0.08 * disturbance[:, None] * random.normal(size=(_PLOTS, 2))),
    ):
        counts = random.poisson(
            30 * np.exp(-(((gradient + shift)[:, None] - optima) ** 2).sum(2) / 0.06) + 0.02
        )
        plot, species = np.nonzero(counts)
        columns = {"plot": np.take(names, plot), "species": [f"Species {number + 1}" for number in species]}
        tables[name] = pd.DataFrame({**columns, "abundance": counts[plot, species]})
    return tables
