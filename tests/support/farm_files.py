"""The simulated farm as files, for the suites that have rasterio."""

import geopandas as gpd
import pandas as pd
import shapely

from support import NORTH, WEST
from support.farm import BOXES, COVERS, DATES, NDVI, farm
from support.rasters import write_tif


def write_season(folder, values=None, dates=DATES, **options):
    values = farm() if values is None else values
    return [
        write_tif(folder / f"{day}.tif", image, **options) for day, image in zip(dates, values, strict=True)
    ]


def read_result(path):
    return gpd.read_file(path, layer=0)


def box(left, top, right, bottom):
    return shapely.box(WEST + left * 10, NORTH - bottom * 10, WEST + right * 10, NORTH - top * 10)


def write_fields(path, shapes=None, crs=32633, **columns):
    shapes = [box(*corners) for corners in BOXES] if shapes is None else shapes
    frame = gpd.GeoDataFrame({"id": range(1, len(shapes) + 1), **columns}, geometry=shapes, crs=32633)
    frame.to_crs(crs).to_file(path)
    return path


def write_table(path, covers=COVERS, shift=0, **constants):
    """A row per field and month. ``shift`` moves the year by that many months."""
    rows = [
        {"id": number, "date": day, "ndvi": NDVI[cover][(month + shift) % 12], **constants}
        for number, cover in enumerate(covers, 1)
        for month, day in enumerate(DATES)
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
    return path
