"""The real images and spectra that the water model learns from and is scored on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio

from ....engine.imagery.sensors import OPTICAL_BANDS
from .. import DATA

LAND, WATER, CLOUD, UNKNOWN = 0, 1, 2, 255


@dataclass(frozen=True)
class Source:
    """Labelled (bands, height, width) pixels. A table of spectra is one column wide.

    Attributes:
        scored: Whether its labels were made or checked by the publisher, so that it may judge a model.
        cover: For a table, the publisher's class of each row.
    """

    region: str
    values: np.ndarray
    labels: np.ndarray
    top_of_atmosphere: bool = False
    scored: bool = True
    cover: np.ndarray | None = None


def _read(path: Path, indexes: list[int] | None = None) -> np.ndarray:
    with rasterio.open(path) as dataset:
        return dataset.read(indexes, masked=True).astype("float32").filled(np.nan)


def _indexed_images(radar: bool) -> list[Source]:
    index = pd.read_csv(DATA / "water" / "index.csv", dtype=str)
    index = index[(index.sensor == "Sentinel-1").eq(radar) & (index.labels != "none") & index.scale.notna()]
    sources = []
    for row in index.itertuples():
        folder = DATA / "water" / row.set
        scale, offset = (
            np.array(text.split(";"), "float32")[:, None, None] for text in (row.scale, row.offset)
        )
        values = _read(folder / "images" / f"{row.name}.tif") * scale + offset
        if not radar:
            numbers = [getattr(row, band) for band in OPTICAL_BANDS]
            values = np.stack([values[0] * np.nan if pd.isna(n) else values[int(n) - 1] for n in numbers])
        labels = np.nan_to_num(_read(folder / "labels" / f"{row.name}.tif")[0], nan=UNKNOWN).astype("uint8")
        labels[np.isnan(values[0])] = UNKNOWN
        sources.append(Source(row.region, values, labels, row.level == "TOA"))
    return sources


def radar_sources() -> list[Source]:
    return _indexed_images(radar=True)


def _spectra() -> list[Source]:
    sources = []
    for name in ("lake_superior_pixels", "glacier_pixels", "eurosat_spectra"):
        table = pd.read_csv(DATA / "water" / name / "pixels.csv").query("water != 255")
        if name == "eurosat_spectra":
            table["region"] = "EuroSAT"
        for (region, level), rows in table.groupby(["region", "level"]):
            values = rows[list(OPTICAL_BANDS)].to_numpy("float32").T[..., None]
            labels = np.where(rows["class"] == "cloud", CLOUD, rows.water).astype("uint8")[:, None]
            sources.append(
                Source(region, values, labels, level == "TOA", region != "EuroSAT", rows["class"].to_numpy())
            )
    return sources


def _by_rules(values: np.ndarray) -> np.ndarray:
    """Labels where NDWI and MNDWI agree by a margin."""
    _, green, _, nir, swir, _ = values.clip(1e-4)
    ndwi, mndwi = (green - nir) / (green + nir), (green - swir) / (green + swir)
    return np.select([(ndwi > 0) & (mndwi > 0.2), (ndwi < -0.25) & (mndwi < -0.25)], [WATER, LAND], UNKNOWN)


def _farmland() -> list[Source]:
    folder = DATA / "fallow"
    dakota = [_read(path)[1:] for path in sorted(folder.glob("dakota_landsat_2015/chips/r*[0-9].tif"))]
    hls = [
        date for path in sorted(folder.glob("hls_unlabelled_2022/*.tif")) for date in np.split(_read(path), 3)
    ]
    sources = []
    for region, chips in (("Dakota", dakota), ("HLS chips", hls)):
        values = np.concatenate(chips, 1) / 1e4
        sources.append(Source(region, values, _by_rules(values), scored=False))
    cube = np.concatenate([_read(path) for path in sorted(folder.glob("flanders_s2_cube/images/*.tif"))], 1)
    values, scene_class = cube[[0, 1, 2, 6, 8, 9]] / 1e4, cube[10]
    clear, cloudy = (
        np.isin(scene_class, (2, 3, 4, 5)) & (values[0] < 0.12),
        (scene_class == 9) & (values[0] > 0.25),
    )
    return [
        *sources,
        Source("Flanders", values, np.select([clear, cloudy], [LAND, CLOUD], UNKNOWN), scored=False),
    ]


def _desert() -> Source:
    folder = DATA / "formats" / "earth_search" / "S2A_29RKH_20200219_0_L2A"
    bands = [_read(folder / f"{name}.tif")[0] for name in ("B02", "B03", "B04", "B08", "B11", "B12", "SCL")]
    stack = np.stack([band[::2, ::2] for band in bands[:4]] + bands[4:])
    return Source("Sahara", stack[:6] / 1e4, np.where(stack[6] == 5, LAND, UNKNOWN), scored=False)


def optical_sources() -> list[Source]:
    return [*_indexed_images(radar=False), *_spectra(), *_farmland(), _desert()]


SOURCES = {"optical": optical_sources, "radar": radar_sources}


def _credit(name: str, labels: str, credit: str, licence: str) -> dict[str, str]:
    return {"name": name, "labels": labels, "credit": credit, "licence": licence}


CREDITS = [
    _credit("Sen1Floods11", "real", "Cloud to Street (Bonafilia et al. 2020)", "unconfirmed"),
    _credit("S1S2-Water", "real", "DLR (Wieland et al. 2023)", "CC BY 4.0, unconfirmed"),
    _credit("Boadella reservoir", "model-assisted, by the publisher", "EarthPulse", "MIT"),
    _credit("Trombetas and Tucurui training areas", "real", "the RStoolbox authors", "GPL-3.0-or-later"),
    _credit("Leipzig training points", "real", "the mlr3spatial authors", "LGPL-3.0"),
    _credit("Lake Superior points", "real", "ROSSyndicate volunteers, Colorado State University", "MIT"),
    _credit("Glacier points", "real", "Rainey Aberle and colleagues, Boise State University", "MIT"),
    _credit("EuroSAT chip medians", "real", "Helber et al. 2019", "MIT; the extract states none"),
    _credit("Ag-Net Landsat chips", "rule-derived", "Ziheng Sun; USGS", "MIT; public domain"),
    _credit("HLS chips", "rule-derived", "Clark University, IBM and NASA", "CC BY 4.0"),
    _credit("Flanders Sentinel-2 cube", "rule-derived from SCL", "ESA WorldCereal", "MIT; Copernicus"),
    _credit(
        "Sentinel-2 desert scene", "rule-derived from SCL", "Copernicus Sentinel data 2020", "Copernicus"
    ),
    _credit(
        "Shadow, haze, cloud, snow, roofs, burns, shorelines and terrain",
        "simulated",
        "FieldLens",
        "GPL-3.0-or-later",
    ),
]
