"""Large inputs, made once by mirroring a real scene."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio
import rasterio.shutil
import shapely
from rasterio.transform import from_origin
from rasterio.vrt import WarpedVRT

from ..engine.imagery.sensors import OPTICAL_BANDS
from ..scripts.demo import olinda
from ..scripts.recipes import DATA
from .timing import FOLDER

WEST, NORTH = 500_000, 5_000_000


@cache
def real_pixels() -> np.ndarray:
    """Six bands of reflectance x 10,000: the Spain flood chip, or without the shared data the demo's scene."""
    for path in DATA.glob("water/sen1floods11_s2/images/*.tif"):
        with rasterio.open(path) as dataset:
            return dataset.read(
                [dataset.descriptions.index(f"B{n}") + 1 for n in (2, 3, 4, 8, 11, 12)]
            ).astype("uint16")
    with rasterio.open(olinda(FOLDER / "olinda.tif")) as dataset:
        return (dataset.read().clip(0) * 1e4).astype("uint16")


def scene(
    name: str, side: int, shift: int = 0, bands: Sequence[int] = range(6), filled: float = 1, **profile: Any
) -> Path:
    """A DEFLATE GeoTIFF of 10 m pixels, tiled unless ``profile`` says otherwise.

    Args:
        filled: The share of its columns that have data.
    """
    path = FOLDER / name
    if not path.exists():
        pixels = real_pixels()[list(bands)]
        mirrored = np.pad(pixels, ((0, 0), (0, pixels.shape[1]), (0, pixels.shape[2])), "symmetric")
        profile = {
            "driver": "GTiff", "count": len(bands), "dtype": "uint16", "width": side, "height": side,
            "crs": "EPSG:32633", "transform": from_origin(WEST, NORTH, 10, 10), "compress": "deflate",
            "tiled": True, "blockxsize": 512, "blockysize": 512, "num_threads": "all_cpus", **profile,
        }  # fmt: skip
        path.parent.mkdir(parents=True, exist_ok=True)
        with rasterio.open(path.with_suffix(".part"), "w", **profile) as dataset:
            dataset.descriptions = tuple(OPTICAL_BANDS[band] for band in bands)
            for _, window in dataset.block_windows(1):
                rows, columns = (np.arange(*span) + shift for span in window.toranges())
                values = mirrored.take(rows, 1, mode="wrap").take(columns, 2, mode="wrap")
                dataset.write(values * (columns - shift < filled * side), window=window)
        path.with_suffix(".part").replace(path)
    return path


def as_jp2(path: Path) -> Path:
    """A lossless copy in 1,024-pixel tiles, as in a Sentinel-2 product."""
    if not (copy := path.with_suffix(".jp2")).exists():
        rasterio.shutil.copy(path, copy, driver="JP2OpenJPEG", quality=100, reversible=True, codec="JP2")
    return copy


def in_degrees(path: Path) -> Path:
    if not (copy := path.with_stem(f"degrees_{path.stem}")).exists():
        with rasterio.open(path) as dataset, WarpedVRT(dataset, crs="EPSG:4326", nodata=0) as warped:
            rasterio.shutil.copy(warped, copy, driver="GTiff", compress="deflate", tiled=True)
    return copy


def fields(side: int, count: int) -> Path:
    """Squares that cover a scene, with a track between them."""
    path = FOLDER / f"fields_{side}_{count}.gpkg"
    if not path.exists():
        across = int(np.ceil(count**0.5))
        step = side * 10 / across
        rows, columns = np.divmod(np.arange(count), across)
        left, top = WEST + columns * step, NORTH - rows * step
        shapes = shapely.box(left, top - 0.9 * step, left + 0.9 * step, top)
        gpd.GeoDataFrame({"id": np.arange(count)}, geometry=shapes, crs=32633).to_file(path)
    return path


def season(side: int, count: int = 12) -> list[Path]:
    """A scene per date through 2021. Each is shifted, so that a pixel changes over time."""
    days = [date(2021, 1, 5) + timedelta(360 * index // count) for index in range(count)]
    return [scene(f"season_{side}_{count}/{day}.tif", side, 7 * index) for index, day in enumerate(days)]
