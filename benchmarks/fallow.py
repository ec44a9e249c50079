"""Fallow and pasture against reading its season once, with and without many fields."""

from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from .scenes import NORTH, WEST, season
from .timing import FOLDER, Timing, baseline, command_line, timed

_SIDE, _FIELDS = 3660, 50_000


def _fields() -> Path:
    """Squares that cover the scene, with a track between them."""
    path = FOLDER / f"fallow_fields_{_FIELDS}.gpkg"
    if not path.exists():
        across = int(np.ceil(_FIELDS**0.5))
        step = _SIDE * 10 / across
        rows, columns = np.divmod(np.arange(_FIELDS), across)
        left, top = WEST + columns * step, NORTH - rows * step
        shapes = shapely.box(left, top - 0.9 * step, left + 0.9 * step, top)
        gpd.GeoDataFrame({"id": np.arange(_FIELDS)}, geometry=shapes, crs=32633).to_file(path)
    return path


def cases() -> Iterator[Timing]:
    inputs, output, layer = season(_SIDE), FOLDER / "out.tif", FOLDER / "fallow.gpkg"
    yield (floor := timed(f"reading 12 dates of {_SIDE:,} px once", baseline("read", *inputs)))
    command = command_line("fallow-pasture", inputs=inputs, output=output)
    yield (raster := timed(f"Fallow and pasture, 12 dates of {_SIDE:,} px", command).against(floor))
    command = command_line(
        "fallow-pasture", inputs=inputs, fields=_fields(), output=output, fields_output=layer
    )
    yield timed(f"Fallow and pasture, {_FIELDS:,} fields", command).against(raster)
    command = command_line("fallow-evidence", inputs=inputs, fields=_fields(), fields_output=layer)
    yield timed(f"Fallow evidence, {_FIELDS:,} fields", command, 1).against(floor)
