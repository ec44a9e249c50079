"""From what the user picked to all the raster files of the same products."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from .files import Files, is_container
from .masks import MASKS
from .sensors import INDEX_BANDS, sensor_in, split_band_name

_RASTER = re.compile(r"\.(tiff?|jp2|nc|vrt|img)$", re.IGNORECASE)
# Previews, and the angle, atmosphere, temperature and quality layers that come with products.
_EXTRA = re.compile(
    r"/QI_DATA/|/preview/|(^|[/_.])(TCI|PVI|AOT|WVP|[SV][AZ]A|QA_RADSAT|QA_AEROSOL|CLOUD_QA|ATMOS_OPACITY|thumb\w*|"
    r"visual|ST_(ATRAN|CDIST|DRAD|EMIS|EMSD|QA|TRAD|URAD))(_\d\dm)?\.\w+$",
    re.IGNORECASE,
)
_METADATA = re.compile(r"(MTD_MSIL..\.xml|manifest\.safe|_MTL\.(txt|xml|json)|\.json)$", re.IGNORECASE)
_RESOLUTION = re.compile(r"_[126]0m(?=\.|$)|/R[126]0m(?=/|$)")
_SUBDATASET = re.compile(r'\w{3,}:(?:\w+:)?"?((?:[A-Za-z]:)?[^:"]+)"?:.+')


def file_of(source: str) -> str:
    """The file behind a GDAL name such as ``NETCDF:"cube.nc":red``, with forward slashes."""
    match = _SUBDATASET.fullmatch(source)
    path = match[1] if match and "://" not in source else source
    return path if path.startswith("/vsi") or "://" in path else Path(path).absolute().as_posix()


def split_file_name(source: str) -> tuple[str | None, str]:
    """The band that a file's name gives, and a key that all files of its scene share."""
    folder, name = posixpath.split(_RESOLUTION.sub("", file_of(source)))
    band, rest = split_band_name(posixpath.splitext(name)[0])
    sensor = sensor_in(name)
    if sensor and sensor.scene and (scene := re.search(sensor.scene, name)):
        rest = scene[0]
    return band, posixpath.join(folder, rest)


def expand(layers: Sequence[Layer], files: Files) -> list[Layer]:
    """Replace each folder, archive or metadata file by the rasters in it."""
    found = []
    for layer in layers:
        container = (
            posixpath.dirname(file_of(layer.source)) if _METADATA.search(layer.source) else layer.source
        )
        if not is_container(container):
            found.append(layer)
            continue
        names = [name for name in files.below(container) if _RASTER.search(name) and not _EXTRA.search(name)]
        if re.search(r"_MTL\.", layer.source):  # One folder may hold several Landsat scenes.
            names = [
                name for name in names if Path(name).name.startswith(Path(layer.source).name.split("_MTL")[0])
            ]
        if not names:
            raise InputError(
                f"{layer.title} holds no image bands (GeoTIFF, JPEG 2000 or NetCDF). Get the whole product."
            )
        found += [replace(layer, source=name, name="") for name in names]
    return found


def siblings(layer: Layer, files: Files) -> list[Layer]:
    """The other band files and the masks of the scene that a file belongs to."""
    path = file_of(layer.source)
    own, key = split_file_name(layer.source)
    folder = posixpath.dirname(path)
    folders = [folder]
    if re.search(r"/R[126]0m$", folder):
        folders = [f"{folder[:-5]}/R{metres}m" for metres in (10, 20, 60)]
    # A cheap test first: a folder may hold thousands of files.
    clue = max(re.split(r"[\W_]", posixpath.basename(key)), key=len)
    found = []
    for name in (name for place in folders for name in files.inside(place)):
        if name == path or clue not in name or not _RASTER.search(name) or _EXTRA.search(name):
            continue
        band, other_key = split_file_name(name)
        # An index is its own product: it takes the scene's mask, and is never added unasked.
        is_band = own and band and own not in INDEX_BANDS and band not in INDEX_BANDS
        if other_key == key and (is_band or band in MASKS):
            found.append(Layer(name, crs=layer.crs, dates=layer.dates))
    return found
