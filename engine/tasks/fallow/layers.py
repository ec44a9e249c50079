"""The optional layers beside the imagery: a land-use map and an AlphaEarth embedding."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from rasterio.windows import Window

from ....jobs.errors import InputError
from ....jobs.fallow import FallowInputs
from ....jobs.layer import Layer
from ...imagery.band import Band, list_bands, require_georeferencing, single_band
from ...imagery.grid import Grid, overlap
from ...imagery.inputs import is_table
from ...imagery.reader import Reader
from ...run import Run

if TYPE_CHECKING:
    import pandas as pd

EMBEDDING_SIZE, LAND_KINDS = 64, 4
UNKNOWN, CULTIVATED, GRASS, FOREST, OTHER = range(LAND_KINDS + 1)
_CDL_CROPS = (*range(1, 37), *range(38, 59), 61, *range(66, 81), *range(200, 255))
_CODES: dict[str, dict[int, Sequence[int]]] = {
    "worldcover": {CULTIVATED: (40,), GRASS: (30,), FOREST: (10, 95), OTHER: (20, 50, 60, 70, 80, 90, 100)},
    "nlcd": {
        CULTIVATED: (82,),
        GRASS: (71, 72, 81),
        FOREST: (41, 42, 43, 90),
        OTHER: (11, 12, 21, 22, 23, 24, 31, 51, 52, 73, 74, 95),
    },
    "cdl": {
        CULTIVATED: (*_CDL_CROPS, 59),
        GRASS: (37, 60, 62, 171, 176, 181),
        FOREST: (63, 141, 142, 143, 190),
        OTHER: (64, 65, 82, 83, 87, 88, 92, 111, 112, 121, 122, 123, 124, 131, 152, 195),
        UNKNOWN: (81,),
    },
}
_NO_DATA, _FIRST_CDL_ONLY = {0, 250, 255}, 111


def one_hot(kinds: np.ndarray) -> np.ndarray:
    """(LAND_KINDS, ...), all zero where the kind is unknown."""
    return np.stack([kinds == kind for kind in range(1, LAND_KINDS + 1)]).astype(np.float32)


def not_farmland(kinds: np.ndarray) -> np.ndarray:
    return kinds >= FOREST


def sample_windows(grid: Grid, side: int = 96, per_axis: int = 5) -> Iterator[Window]:
    """Windows spread evenly over a grid."""
    tops, lefts = (
        np.linspace(0, max(0, size - side), min(per_axis, -(-size // side))).astype(int).tolist()
        for size in (grid.height, grid.width)
    )
    return (overlap(Window(left, top, side, side), grid.window) for top in tops for left in lefts)


def values_at(bands: Sequence[Band], units: "pd.DataFrame") -> np.ndarray:
    """(bands, units) at a point inside each unit, from its geometry or its lon and lat columns."""
    import pandas as pd

    from ...imagery.labels import label_windows

    grid = bands[0].grid
    points = _points(units, bands[0].title).to_crs(grid.crs.to_wkt())
    rows, columns = np.floor(grid.positions(points.x.to_numpy(), points.y.to_numpy()))
    pixels = pd.DataFrame({"row": rows, "column": columns})[np.isfinite(rows + columns)].astype(int)
    values = np.full((len(bands), len(units)), np.nan, np.float32)
    with Reader(grid) as reader:
        for window, cell in label_windows(pixels):
            place = cell.row - window.row_off, cell.column - window.col_off
            values[:, cell.index] = reader.read(bands, window)[:, *place]
    if np.isnan(values).all():
        raise _elsewhere(bands[0])
    return values


def _points(units: "pd.DataFrame", title: str) -> Any:
    import geopandas as gpd

    from ...imagery.columns import numbers
    from ...imagery.tables import find_column

    if getattr(units, "crs", None):
        return units.geometry.make_valid().representative_point()
    names = [find_column(units, options) for options in (("lon", "longitude"), ("lat", "latitude"))]
    if not all(names):
        raise InputError(
            f"{title} is a raster, but the table has no places. Give FIELDS, or lon and lat columns."
        )
    return gpd.GeoSeries.from_xy(*(numbers(units[name], "The table").to_numpy() for name in names), crs=4326)


def _elsewhere(band: Band) -> InputError:
    return InputError(f"{band.title} has no data for this area. Check the layer and its coordinate system.")


def covering_part(band: Band, grid: Grid) -> Grid:
    """The part of a layer's own grid that lies over ``grid``."""
    require_georeferencing(band)
    if not (part := band.grid.crop(grid.bounds_in(band.grid.crs))):
        raise _elsewhere(band)
    return part


def _kinds_by_code(values: np.ndarray, job: FallowInputs, run: Run) -> np.ndarray:
    """The kind of each code from 0 to 255, in the system that a sample of the map's values fits."""
    assert job.land_use
    found = set(np.unique(values[np.isfinite(values)]).tolist()) - _NO_DATA
    fitting = [
        name for name, kinds in _CODES.items() if found <= {c for codes in kinds.values() for c in codes}
    ]
    # The Cropland Data Layer uses nearly every small number, so fitting it proves nothing by itself.
    is_cdl = max(found, default=0) >= _FIRST_CDL_ONLY or "cdl" in job.land_use.title.lower()
    named = "cdl" if "cdl" in job.land_use.title.lower() and "cdl" in fitting else None
    system = (
        job.land_use_codes or named or next((n for n in fitting if found and (n != "cdl" or is_cdl)), None)
    )
    if system not in fitting:
        listed = ", ".join(f"{value:g}" for value in sorted(found)[:12]) or "none"
        raise InputError(
            f"LAND_USE {job.land_use.title} is not recognised as {system or 'NLCD, CDL or WorldCover'} "
            f"(its values here: {listed}). Use one of those maps with its own codes, or set LAND_USE_CODES."
        )
    run.log(f"LAND_USE has {system.upper()} codes. Only its cultivated land and grassland count as farmland.")
    table = np.zeros(256, np.uint8)
    for kind, codes in _CODES[system].items():
        table[list(codes)] = kind
    return table


def _look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return table[np.fmin(np.fmax(codes, 0), 255).astype(np.uint8)]


def _embedding_bands(layer: Layer) -> list[Band]:
    bands = [] if is_table(layer) else list_bands(layer)
    if len(bands) != EMBEDDING_SIZE:
        raise InputError(
            f"EMBEDDING {layer.title} must be a raster with AlphaEarth's {EMBEDDING_SIZE} bands."
        )
    require_georeferencing(bands[0])
    return bands


def decode_embedding(numbers: np.ndarray) -> np.ndarray:
    """(EMBEDDING_SIZE, ...) with a root mean square of 1, or 0 where there is none, from either published form."""
    numbers = np.nan_to_num(numbers)
    # Old versions of GDAL read the signed bytes as unsigned.
    numbers = np.where(numbers > 127, numbers - 256, numbers)
    numbers = np.where((numbers == -128).all(0), 0, numbers)
    values = np.where(np.abs(numbers).max(0) > 1, numbers * np.abs(numbers), numbers)
    return (values / np.sqrt(np.mean(values**2, 0)).clip(1e-9)).astype(np.float32)


def _wanted_embedding(job: FallowInputs, is_read: bool, run: Run) -> Layer | None:
    if job.embedding and not is_read:
        run.warn(
            "EMBEDDING is ignored, since this model was not trained with one. Train a model with it to use it."
        )
    return job.embedding if is_read else None


class GridLayers:
    """LAND_USE and EMBEDDING, read on the imagery's grid."""

    def __init__(self, job: FallowInputs, reader: Reader, reads_embedding: bool, run: Run) -> None:
        self._reader, self._land_use = reader, single_band(job.land_use) if job.land_use else None
        if self._land_use:
            with Reader(part := covering_part(self._land_use, reader.grid)) as own:
                sample = [own.read([self._land_use], window).ravel() for window in sample_windows(part, 256)]
            self._kinds = _kinds_by_code(np.concatenate(sample), job, run)
        layer = _wanted_embedding(job, reads_embedding, run)
        self._embedding = _embedding_bands(layer) if layer else []
        if layer:
            covering_part(self._embedding[0], reader.grid)
        self.planes = 1 + 3 * len(self._embedding)

    def read(self, window: Window) -> dict[str, np.ndarray]:
        arrays = {}
        if self._land_use:
            arrays["land_use"] = _look_up(self._kinds, self._reader.read([self._land_use], window)[0])
        if self._embedding:
            arrays["embedding"] = decode_embedding(self._reader.read(self._embedding, window))
        return arrays


def unit_layers(
    job: FallowInputs, units: "pd.DataFrame", reads_embedding: bool, run: Run
) -> dict[str, np.ndarray]:
    """The same for the rows of a table, as arrays that end in (units,)."""
    arrays = {}
    if job.land_use:
        codes = values_at([single_band(job.land_use)], units)[0]
        arrays["land_use"] = _look_up(_kinds_by_code(codes, job, run), codes)
    if layer := _wanted_embedding(job, reads_embedding, run):
        numbers = (
            _embedding_rows(layer, job, units)
            if is_table(layer)
            else values_at(_embedding_bands(layer), units)
        )
        arrays["embedding"] = decode_embedding(numbers)
    return arrays


def _embedding_rows(layer: Layer, job: FallowInputs, units: "pd.DataFrame") -> np.ndarray:
    import pandas as pd

    from ...imagery.columns import identifiers, numbers
    from ...imagery.long_table import ID_NAMES
    from ...imagery.tables import find_column, read_table, require_column
    from ...imagery.unit_series import match_ids

    frame = read_table(layer)
    names = [find_column(frame, [f"A{index:02}"]) for index in range(EMBEDDING_SIZE)]
    ids = identifiers(
        frame[require_column(frame, [job.id_field] if job.id_field else ID_NAMES, layer.title, "ID_FIELD")]
    )
    if not all(names) or not ids.is_unique:
        raise InputError(f"EMBEDDING {layer.title} must have one row per id, with the columns A00 to A63.")
    position = match_ids(units.index.to_series(), pd.Index(ids))
    if (position < 0).all():
        raise InputError(f"No id of EMBEDDING {layer.title} is among those of INPUTS. Check ID_FIELD.")
    return np.where(
        position >= 0, np.array([numbers(frame[name], layer.title) for name in names])[:, position], 0
    )
