"""Download imagery."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from rasterio.crs import CRS
from rasterio.warp import transform_bounds

from ...jobs.errors import DownloadError
from ...jobs.imagery import DownloadImagery
from ...jobs.layer import Layer
from ..imagery.band import Band, single_band
from ..imagery.catalogue import COLLECTIONS, ELEVATION, Catalogue, Item
from ..imagery.fetch import digest, download_folder, fetch_band
from ..imagery.grid import LON_LAT, Bounds, covering
from ..imagery.place import Place, extent_bounds, find_place
from ..imagery.reader import Reader
from ..imagery.scenes import build_scene
from ..imagery.series import assemble
from ..imagery.tables import read_features, read_polygons
from ..inference.tiling import Tiling, map_tiles
from ..outputs.rasters import RasterFormat, write_raster
from ..outputs.series_file import write_series
from ..run import Run

_CONNECTIONS = 8


def download_imagery(job: DownloadImagery, run: Run) -> dict[str, Any]:
    if job.extent and not job.extent.crs:
        job = replace(job, extent=replace(job.extent, crs="EPSG:4326"))
    collection, usual = COLLECTIONS[job.collection]
    collection, catalogue = job.collection_id or collection, Catalogue(job.catalog or usual)
    crs, bounds = _rectangle(job)
    items = _search(job, catalogue, collection, transform_bounds(crs, LON_LAT, *bounds), run)
    if job.list_only:
        return {"SCENE_COUNT": len(items), "DATE_COUNT": len({item.day for item in items})}
    with download_folder(crs, bounds, f"{catalogue.url} {collection}") as folder, run.resources:
        bands = _fetch(items, catalogue, collection, (crs, bounds), folder, run)
        items = [item for item in items if set(item.links.values()) <= set(bands)]
        if not items:
            raise DownloadError(
                "The scenes that the catalogue lists do not reach the area. Check AREA and EXTENT."
            )
        place = find_place(covering([band.grid for band in bands.values()]), job, "the scenes found", run)
        if job.collection == "dem":
            _write_elevation([bands[item.links[ELEVATION]] for item in items], place, run)
            return {"SCENE_COUNT": len(items), "DATE_COUNT": 0}
        scenes = [
            build_scene(
                [(n, bands[link]) for n, link in item.links.items()], item.id, item.day, item.declared, job
            )
            for item in items
        ]
        return {
            "SCENE_COUNT": len(items),
            "DATE_COUNT": write_series(assemble(scenes, job, run, place), job, run),
        }


def _rectangle(job: DownloadImagery) -> tuple[CRS, Bounds]:
    """The area's bounds in its own coordinate system, where the antimeridian does not split it."""
    if job.extent:
        degrees = extent_bounds(job.extent, LON_LAT)
        if not (np.abs(degrees) <= (180, 90, 180, 90)).all():
            raise DownloadError("EXTENT is not in degrees. Add its coordinate system, as in [EPSG:32633].")
        crs = CRS.from_user_input(job.extent.crs)
        return crs, extent_bounds(job.extent, crs)
    assert job.area
    crs = CRS.from_user_input(read_features(job.area).crs.to_wkt())
    return crs, tuple(shapely.total_bounds(read_polygons(job.area, crs)))


def _search(
    job: DownloadImagery, catalogue: Catalogue, collection: str, degrees: Bounds, run: Run
) -> list[Item]:
    end, is_dem = job.end or date.today(), job.collection == "dem"
    start = job.start or end - timedelta(30)
    when = "" if is_dem else f" from {start} to {end}"
    run.log(f"Searching {catalogue.url} for {collection}{when}.")
    crosses_antimeridian = degrees[0] > degrees[2]
    area = (
        shapely.union_all(read_polygons(job.area, LON_LAT)) if job.area and not crosses_antimeridian else None
    )
    found = catalogue.scenes(
        catalogue.search(collection, degrees, None if is_dem else (start, end)), area, is_dem
    )
    if not found:
        raise DownloadError(
            f"The catalogue has no {collection} scene of this area{when}. Check START, END and AREA."
        )
    items = [item for item in found if (item.cloud or 0) <= job.max_cloud]
    if not items:
        raise DownloadError(
            f"All {len(found)} scenes have more than {job.max_cloud:g}% cloud. Raise MAX_CLOUD."
        )
    run.log(f"{len(items)} scenes, besides {len(found) - len(items)} that are too cloudy:")
    for item in items:
        run.log(f"{item.id}: {item.day}" + ("" if item.cloud is None else f", {item.cloud:.0f}% cloud"))
    return items


def _fetch(
    items: list[Item], catalogue: Catalogue, collection: str, area: tuple[CRS, Bounds], folder: Path, run: Run
) -> dict[str, Band]:
    """The local copy of each link that reaches the area."""
    owners = {link: item for item in items for link in item.links.values()}
    paths = {link: folder / f"{digest(link)}.tif" for link in owners}
    missing = [link for link, path in paths.items() if not path.exists()]
    if len(missing) < len(paths):
        run.log(f"Resuming: {len(paths) - len(missing)} of {len(paths)} bands were already fetched.")

    def fetch(link: str) -> None:
        fetch_band(catalogue.signed(link, collection), *area, paths[link])

    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        for done, future in enumerate(as_completed([pool.submit(fetch, link) for link in missing]), 1):
            future.result()
            run.progress(done / len(missing))
    finally:
        pool.shutdown(cancel_futures=True)
    return {
        link: single_band(Layer(str(path), owners[link].id)) for link, path in paths.items() if path.exists()
    }


def _write_elevation(tiles: list[Band], place: Place, run: Run) -> None:
    reader = run.resources.enter_context(Reader(place.grid))
    # The whole rectangle is kept, since slopes at the edge of an area need the ground around it.
    ramp = ((0.0, "#1b7837"), (500.0, "#f6e8c3"), (1500.0, "#8c510a"), (4000.0, "#ffffff"))
    mosaic = map_tiles(
        place.grid,
        Tiling.following(tiles[0], place.grid, len(tiles)),
        lambda window: {"tiles": reader.read(tiles, window)},
        lambda arrays, window: np.fmax.reduce(arrays["tiles"]),
    )
    with write_raster(run, "output", place.grid, RasterFormat.of_values(ramp, [ELEVATION])) as writer:
        for window, elevation in mosaic:
            writer.write(elevation, window)
