"""Copying the part of a remote band that an area needs. Finished parts are kept, so a download resumes."""

import contextlib
import hashlib
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import rasterio
from filelock import FileLock, Timeout
from rasterio.crs import CRS
from rasterio.errors import RasterioIOError
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from ...jobs.errors import DownloadError
from ...jobs.home import home
from .grid import Bounds, Grid, overlap, padded

_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "GDAL_HTTP_LOW_SPEED_TIME": "60",
    "GDAL_HTTP_CONNECTTIMEOUT": "30",
    # GDAL would otherwise remember a failure for as long as the worker lives.
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",
}
_PIECE, _TRIES, _KEEP_S = 2048, 3, 14 * 86400


@contextlib.contextmanager
def download_folder(crs: CRS, bounds: Bounds, source: str) -> Iterator[Path]:
    """Where the parts of one area are kept until its download succeeds, or for two weeks."""
    root = home() / "downloads"
    for old in root.glob("*/"):
        if time.time() - old.stat().st_mtime > _KEEP_S:
            shutil.rmtree(old, ignore_errors=True)
    folder = root / digest(f"{crs} {bounds} {source}")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield folder
    except Timeout as error:
        raise DownloadError(
            "The same area is being downloaded by another run. Wait for it to end."
        ) from error
    shutil.rmtree(folder, ignore_errors=True)


def digest(text: str) -> str:
    """A file name that is safe whatever a catalogue sent."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def fetch_band(url: str, crs: CRS, bounds: Bounds, target: Path) -> bool:
    """Copy the stored numbers under ``bounds``. False where the band lies elsewhere."""
    for attempt in range(_TRIES):
        try:
            with rasterio.Env(**_SETTINGS):
                return _copy(url, crs, bounds, target)
        except RasterioIOError as error:
            cause = re.sub(r"\?[^\s'\"]+", "", str(error.__cause__ or error))  # The query is an access token.
            time.sleep(0.3 * attempt)
    raise DownloadError(
        f"{url.partition('?')[0]} could not be fetched ({cause}). Check the network, the proxy and the free disk "
        "space, and run again: the download continues where it stopped."
    )


def _copy(url: str, crs: CRS, bounds: Bounds, target: Path) -> bool:
    # Other formats, such as VRT, can name further files.
    with rasterio.open(f"/vsicurl/{url}", driver="JP2OpenJPEG" if ".jp2" in url else "GTiff") as remote:
        if not remote.crs:
            raise DownloadError(
                f"{url.partition('?')[0]} is not georeferenced. Choose a corrected collection."
            )
        grid = Grid(remote.crs, remote.transform, remote.width, remote.height)
        area = overlap(padded(grid.window_of(transform_bounds(crs, grid.crs, *bounds)), 2), grid.window)
        if not area:
            return False
        profile = {
            "driver": "GTiff", "count": 1, "dtype": remote.dtypes[0], "nodata": remote.nodata, "crs": grid.crs,
            "transform": grid.part(area).transform, "width": area.width, "height": area.height,
            "tiled": True, "compress": "zstd", "zstd_level": 1, "bigtiff": "if_safer",
        }  # fmt: skip
        partial = target.with_suffix(".part")
        with rasterio.open(partial, "w", **profile) as local:
            local.scales, local.offsets = remote.scales[:1], remote.offsets[:1]
            for top in range(0, area.height, _PIECE):
                for left in range(0, area.width, _PIECE):
                    size = min(_PIECE, area.width - left), min(_PIECE, area.height - top)
                    piece = remote.read(1, window=Window(area.col_off + left, area.row_off + top, *size))
                    local.write(piece, 1, Window(left, top, *size))
    partial.replace(target)
    return True
