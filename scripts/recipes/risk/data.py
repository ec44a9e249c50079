"""The Drought Monitor's county classes, with the inputs of the bundled model."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pyogrio

from ....engine.tasks.risk.features import SCALES, STEPS, History, Input, features
from ....models.arfn.training import Samples
from .. import DATA

FOLDER = DATA / "risk"
CLASSES = [
    "No drought",
    "Abnormally dry (D0)",
    "Moderate drought (D1)",
    "Severe drought (D2)",
    "Extreme drought (D3)",
    "Exceptional drought (D4)",
]
INPUTS = [
    Input(role, source, role, scales=SCALES, direction=direction)
    for role, source, direction in (
        ("precipitation", "climate", -1),
        ("precipitation index", "climate", -1),
        ("temperature", "climate", 1),
        ("surface temperature", "climate", 1),
        ("soil moisture", "soil", -1),
        ("ndvi", "vegetation", -1),
    )
]
TEXAS_COLUMNS = ("precip_mm", "precip_index3", "temp_c", "lst_zscore", "soil_moisture_zscore", "ndvi")
CREDITS = [
    {
        "name": "US Drought Monitor classes of 3,107 counties, 2000-2016",
        "labels": "real, drawn weekly by the Monitor's authors",
        "credit": "NDMC, USDA and NOAA; county archive by R. Kyle Bocinsky",
        "licence": "public domain, CC0",
    },
    {
        "name": "Precipitation and temperature of the US climate divisions",
        "labels": "none",
        "credit": "NOAA nClimDiv",
        "licence": "public domain",
    },
    {
        "name": "MODIS NDVI and surface temperature, IMERG rain and GLDAS soil moisture over Texas",
        "labels": "none",
        "credit": "NASA; sampled in github.com/ghaffariali/LSTM-Drought",
        "licence": "GPL-3.0",
    },
]


@dataclass(frozen=True)
class Region:
    """Samples, and the month at position 0 of their features."""

    samples: Samples
    start: int

    @property
    def years(self) -> np.ndarray:
        return (self.samples.ends + self.start) // 12


def _by_month(table: pd.DataFrame, unit: str, column: str) -> pd.DataFrame:
    return table.pivot(index="month", columns=unit, values=column).astype(np.float32)


def _region(histories: list[History | None], labels: pd.DataFrame) -> Region:
    first = 12 * int(labels.index[0][:4])
    months = range(first - STEPS + 1, first + len(labels))
    rows, units = np.nonzero(labels.notna().to_numpy())
    codes = labels.to_numpy()[rows, units].astype(int)
    return Region(Samples(features(INPUTS, histories, months), units, rows + STEPS - 1, codes), months.start)


@cache
def texas() -> Region:
    """Labels from 2002, as in the published baselines."""
    table = pd.read_parquet(FOLDER / "texas/county_month.parquet")
    histories = [
        History(_by_month(table, "fips", name).to_numpy(), 12 * 2001, is_rain=name == "precip_mm")
        for name in TEXAS_COLUMNS
    ]
    return _region(list(histories), _by_month(table, "fips", "usdm_class").loc["2002":])


@cache
def counties() -> pd.DataFrame:
    return pyogrio.read_dataframe(FOLDER / "us_counties/counties.gpkg", read_geometry=False).set_index("fips")


def weather(fips: pd.Index) -> list[History]:
    """Precipitation and temperature of each county's climate division, from 1971."""
    table = pd.read_parquet(FOLDER / "us_counties/division_weather.parquet")
    divisions = counties().division[fips]
    return [
        History(
            _by_month(table, "division", name)[divisions].to_numpy(), 12 * 1971, is_rain=name == "precip_mm"
        )
        for name in ("precip_mm", "temp_c")
    ]


@cache
def united_states() -> Region:
    labels = _by_month(pd.read_parquet(FOLDER / "us_counties/drought.parquet"), "fips", "usdm_class")
    rain, heat = weather(labels.columns)
    index = History(pd.DataFrame(rain.values).rolling(3).sum().to_numpy(np.float32) ** 0.5, rain.first)
    region = _region([rain, index, heat, None, None, None], labels)
    # Users bring rain or an index of it, and seldom both: every fourth county has the index instead.
    width, has_index = INPUTS[0].width, np.arange(labels.shape[1]) % 4 == 0
    region.samples.features[has_index, :, :width] = 0
    region.samples.features[~has_index, :, width : 2 * width] = 0
    return region
