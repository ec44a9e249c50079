"""One band of one file, and what the file itself says about it."""

import contextlib
import math
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from .grid import Grid

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
_DATE_TAGS = ("SENSING_TIME", "PRODUCT_START_TIME", "DATE_ACQUIRED", "ACQUISITION_DATE", "RANGEBEGINNINGDATE")
_TIME_UNITS = re.compile(r"(second|minute|hour|day)s? since (\d+)-(\d+)-(\d+)(?:[ T](\d+):(\d+))?")


@dataclass(frozen=True)
class Band:
    """Where to read a band, and how its numbers become values: ``number * scale + offset``.

    Attributes:
        title: The layer's name, for messages.
        label: The band's description or variable name.
        when: Text that holds its date, from a time axis or the layer's temporal settings.
        tagged_date: The acquisition date in the file's tags.
        missing: Inclusive ranges of stored numbers that mean no data.
        has_mask: Whether the file has an alpha band or a mask.
        is_power: Whether the values are linear backscatter, to be turned into dB.
        scene_id: The scene that a prepared series took this band from.
    """

    source: str
    index: int
    title: str
    grid: Grid
    dtype: str
    block: tuple[int, int]
    label: str = ""
    when: str = ""
    tagged_date: str = ""
    missing: tuple[tuple[float, float], ...] = ()
    has_mask: bool = False
    scale: float = 1.0
    offset: float = 0.0
    is_power: bool = False
    resampling: Resampling = Resampling.nearest
    scene_id: str = ""
    files: tuple[str, ...] = ()


@contextlib.contextmanager
def reading(title: str, source: str) -> Iterator[None]:
    """Turn GDAL's failures into an error that names the layer."""
    try:
        yield
    except RasterioError as error:
        if not source.startswith("/vsi") and ":" not in source[2:] and not Path(source).exists():
            raise InputError(f"{title}: the file {source} does not exist. Check the layer's path.") from error
        cause = re.sub(r"\?\S+", "", str(error.__cause__ or error))  # A query may hold an access token.
        raise InputError(
            f"{title} cannot be read as a raster: it is truncated, damaged or of another kind. "
            f"Copy or download it again. ({cause})"
        ) from error


def list_bands(layer: Layer) -> list[Band]:
    """The bands of a raster layer, those of its subdatasets included."""
    # The workers of a cluster have another working folder.
    if os.path.exists(layer.source):  # noqa: PTH110 - any GDAL name
        layer = replace(layer, source=str(Path(layer.source).absolute()))
    with reading(layer.title, layer.source), rasterio.open(layer.source) as dataset:
        if not dataset.count:
            parts = [replace(layer, source=name, name=layer.title.strip('"')) for name in dataset.subdatasets]
            return [band for part in parts if not part.source.count(":TCI:") for band in list_bands(part)]
        if dataset.driver in ("WMS", "WMTS"):
            raise InputError(
                f"{layer.title} is a web map, which holds colours and not measurements. Use a file."
            )
        if dataset.gcps[0] and re.search("grd", layer.source, re.IGNORECASE):
            raise raw_radar(layer.title)
        grid = Grid(_crs(dataset, layer), dataset.transform, dataset.width, dataset.height)
        tags = dataset.tags()
        tagged_date = next((tags[name] for name in _DATE_TAGS if name in tags), "")
        common = Band(layer.source, 0, layer.title, grid, "", (0, 0), tagged_date=tagged_date)
        # These properties are rebuilt on each access, and a stack may have a thousand bands.
        details = zip(
            dataset.indexes, dataset.dtypes, dataset.block_shapes, dataset.descriptions, dataset.nodatavals,
            dataset.scales, dataset.offsets, dataset.colorinterp, dataset.mask_flag_enums, strict=True,
        )  # fmt: skip
        files, bands = tuple(dataset.files), []
        for index, dtype, block, description, nodata, scale, offset, colour, flags in details:
            own = dataset.tags(index)
            # GDAL calls the fourth band of any 8-bit TIFF alpha, so a description overrules it.
            if colour is ColorInterp.alpha and not description:
                continue
            variable = own.get("NETCDF_VARNAME") or (
                layer.source.rpartition(":")[2] if dataset.driver == "HDF5Image" else ""
            )
            chosen = layer.dates[index - 1] if len(layer.dates) == dataset.count else "".join(layer.dates[:1])
            bands.append(
                replace(
                    common,
                    index=index,
                    dtype=dtype,
                    block=block,
                    label=description or variable,
                    when=_time_on_axis(tags, own) or chosen,
                    missing=_missing(layer, index, dtype, [nodata, own.get("nodata")]),
                    has_mask=MaskFlags.per_dataset in flags and MaskFlags.nodata not in flags,
                    scale=scale,
                    offset=offset,
                    scene_id=own.get("FIELDLENS_SCENE", ""),
                    files=files,
                )
            )
        return bands


def single_band(layer: Layer) -> Band:
    """The first band of a layer that must be georeferenced, such as a DEM or a label raster."""
    bands = list_bands(layer)
    if not bands:
        raise InputError(f"{layer.title} has no raster bands. Choose another layer.")
    require_georeferencing(bands[0])
    return bands[0]


def require_georeferencing(band: Band) -> None:
    if band.grid.transform.is_identity:
        raise InputError(
            f"{band.title} is not georeferenced, so it has no place or area. Use the original product."
        )
    if not band.grid.crs or not (band.grid.crs.is_geographic or band.grid.crs.is_projected):
        raise InputError(f"{band.title} has no coordinate system. Assign one in the layer's properties.")


def raw_radar(title: str) -> InputError:
    return InputError(
        f"{title} is raw Sentinel-1 GRD, neither calibrated nor terrain-corrected. Get the corrected scene with "
        "Download imagery (sentinel-1 on Planetary Computer), from ASF HyP3 or Earth Engine, or correct it in SNAP."
    )


def _crs(dataset: rasterio.DatasetReader, layer: Layer) -> CRS:
    # xarray writes the CRS of a NetCDF variable as a plain attribute.
    text = layer.crs or (None if dataset.crs else dataset.tags(1).get("crs"))
    if text:
        with contextlib.suppress(CRSError):
            return CRS.from_user_input(text.removeprefix("+init="))
    tags = dataset.tags()
    in_degrees = any(value == "degrees_east" for key, value in tags.items() if key.endswith("#units"))
    return dataset.crs or (CRS.from_epsg(4326) if in_degrees else CRS())


def _missing(
    layer: Layer, index: int, dtype: str, declared: list[float | str | None]
) -> tuple[tuple[float, float], ...]:
    ranges = [(low, high) for number, low, high in layer.nodata if number == index]
    for value in declared if layer.file_nodata else []:
        with contextlib.suppress(TypeError, ValueError):
            number = float(np.float32(value) if dtype == "float32" else value)  # type: ignore[arg-type]
            ranges += [] if math.isnan(number) else [(number, number)]
    return tuple(dict.fromkeys(ranges))


def _time_on_axis(file_tags: dict[str, str], band_tags: dict[str, str]) -> str:
    """The date of a band on a NetCDF time axis."""
    for key, value in band_tags.items():
        units = _TIME_UNITS.match(file_tags.get(key.removeprefix("NETCDF_DIM_") + "#units", ""))
        if key.startswith("NETCDF_DIM_") and units:
            origin = datetime(*(int(part) for part in units.groups()[1:] if part))  # type: ignore[arg-type]
            return (origin + timedelta(**{f"{units[1]}s": float(value)})).date().isoformat()
    return ""
