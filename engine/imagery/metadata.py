"""What a product's metadata file declares: date, sensor, scale and offset."""

import json
import math
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from affine import Affine
from defusedxml import ElementTree
from rasterio.crs import CRS

from ...jobs.errors import InputError
from .files import Files
from .grid import Bounds, Grid
from .products import file_of
from .scaling import LANDSAT_OFFSET, LANDSAT_SCALE
from .sensors import OPTICAL_BANDS, split_band_name

EVERY_BAND = "*"
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_SAFE_DEPTH = 5


@dataclass(frozen=True)
class Declared:
    """The facts of one metadata file.

    Attributes:
        origin: Its name, for the log.
        platform: Text that names the sensor.
        conversions: (scale, offset) to reflectance, by band name or for EVERY_BAND.
        offset_removed: Earth Search's claim that it has already applied the offset that it declares.
        footprint: The CRS and bounds of a tile whose files lack them.
    """

    origin: str = ""
    date: str = ""
    platform: str = ""
    conversions: dict[str, tuple[float, float]] = field(default_factory=dict)
    offset_removed: bool = False
    footprint: tuple[CRS, Bounds] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.date, str):
            raise TypeError(f"its date is {self.date}")
        for scale, offset in self.conversions.values():
            if not (0 < scale < math.inf and math.isfinite(offset)):
                raise ValueError(f"it declares the scale {scale} and the offset {offset}")

    def georeference(self, grid: Grid) -> Grid:
        if not (self.footprint and grid.transform.is_identity):
            return grid
        crs, (left, bottom, right, top) = self.footprint
        transform = Affine((right - left) / grid.width, 0, left, 0, (bottom - top) / grid.height, top)
        return Grid(crs, transform, grid.width, grid.height)


def find_metadata(source: str, files: Files) -> Declared:
    """Look beside a band file, and above it inside a .SAFE folder."""
    folder, name = posixpath.split(file_of(source))
    beside = files.inside(folder)
    above = []
    for _ in range(_SAFE_DEPTH if "/GRANULE/" in source.replace("\\", "/") else 0):
        folder = posixpath.dirname(folder)
        above += files.inside(folder)
    for pattern, parse in _PARSERS:
        for path in beside + above:
            match = pattern.fullmatch(posixpath.basename(path))
            if match and name.startswith(match.groupdict().get("scene") or ""):
                try:
                    declared = parse(files.read(path), posixpath.basename(path), name)
                except (*MALFORMED, ElementTree.ParseError) as error:
                    raise InputError(
                        f"The metadata file {path} is damaged ({error}). Download it again."
                    ) from error
                if declared:
                    return declared
    return Declared()


def _elements(content: bytes) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for element in ElementTree.fromstring(content).iter():
        found.setdefault(element.tag.rpartition("}")[2], []).append((element.text or "").strip())
    return found


def _sentinel2(content: bytes, origin: str, band_file: str) -> Declared | None:
    found = _elements(content)
    start = found["PRODUCT_START_TIME"][0]
    # Loose bands of another date may share the folder.
    if (stamp := re.search(r"\d{8}(?=T\d{6})", band_file)) and stamp[0] != start[:10].replace("-", ""):
        return None
    divisor = float(
        (found.get("BOA_QUANTIFICATION_VALUE") or found.get("QUANTIFICATION_VALUE") or ["10000"])[0]
    )
    shift = float((found.get("BOA_ADD_OFFSET") or found.get("RADIO_ADD_OFFSET") or ["0"])[0])
    return Declared(origin, start, "sentinel-2", {EVERY_BAND: (1 / divisor, shift / divisor)})


def _landsat(content: bytes, origin: str, band_file: str) -> Declared:
    # The text, XML and JSON forms all list NAME, a separator and the value, with Level 2 before Level 1.
    found: dict[str, str] = {}
    for name, value in re.findall(r'\b([A-Z][A-Z_0-9]+)(?: = |>|": )"?([\w.+-]+)', content.decode()):
        found.setdefault(name, value)
    is_surface = found.get("PROCESSING_LEVEL", "").startswith("L2")
    sun = 1 if is_surface else math.sin(math.radians(float(found["SUN_ELEVATION"])))
    conversions = {
        f"b{number}": (float(scale) / sun, float(found[f"REFLECTANCE_ADD_BAND_{number}"]) / sun)
        for number in range(1, 10)
        if (scale := found.get(f"REFLECTANCE_MULT_BAND_{number}"))
    }
    return Declared(origin, found["DATE_ACQUIRED"], found["SPACECRAFT_ID"], conversions)


def _planet(content: bytes, origin: str, band_file: str) -> Declared:
    found = _elements(content)
    factors = [float(text) for text in found.get("reflectanceCoefficient", [])]
    factors = [factors[index] for index in (1, 3, 5, 7)] if len(factors) == 8 else factors
    conversions = {band: (factor, 0.0) for band, factor in zip(OPTICAL_BANDS, factors, strict=False)}
    if "_SR" in band_file:  # The coefficients are for the radiance file.
        conversions = {EVERY_BAND: (1e-4, 0.0)}
    return Declared(origin, found["acquisitionDateTime"][0], "PSScene", conversions)


def _tile_info(content: bytes, origin: str, band_file: str) -> Declared:
    tile = json.loads(content)
    xs, ys = zip(*tile["tileGeometry"]["coordinates"][0], strict=True)
    crs = CRS.from_epsg(tile["tileGeometry"]["crs"]["properties"]["name"].rpartition(":")[2])
    conversions = _by_baseline(
        baseline[1] if (baseline := re.search(r"_N(\d\d)", content.decode())) else None
    )
    return Declared(
        origin,
        tile["timestamp"],
        "sentinel-2",
        conversions,
        False,
        (crs, (min(xs), min(ys), max(xs), max(ys))),
    )


def _by_baseline(baseline: str | None) -> dict[str, tuple[float, float]]:
    return {EVERY_BAND: (1e-4, -0.1 if float(baseline) >= 4 else 0.0)} if baseline else {}


def _stac_file(content: bytes, origin: str, band_file: str) -> Declared | None:
    if b'"stac_version"' not in content:
        return None
    item = json.loads(content)
    links = [asset["href"].split("?")[0] for asset in item.get("assets", {}).values()]
    return from_stac_item(item, origin) if band_file in map(posixpath.basename, links) else None


def from_stac_item(item: dict[str, Any], origin: str) -> Declared:
    properties = item["properties"]
    conversions = _by_baseline(properties.get("s2:processing_baseline"))
    if properties.get("landsat:correction", "").startswith("L2"):
        conversions = {EVERY_BAND: (LANDSAT_SCALE, LANDSAT_OFFSET)}
    for key, asset in item["assets"].items():
        band = (asset.get("raster:bands") or asset.get("bands") or [asset])[0]
        scale = band.get("scale", band.get("raster:scale"))
        for text in (key, posixpath.basename(asset["href"].split("?")[0])) if scale else ():
            if name := split_band_name(text)[0]:
                conversions.setdefault(name, (scale, band.get("offset", band.get("raster:offset", 0.0))))
    when = properties.get("datetime") or properties["start_datetime"]
    removed = bool(properties.get("earthsearch:boa_offset_applied"))
    return Declared(origin, when, f"{item['id']} {properties.get('platform', '')}", conversions, removed)


_PARSERS: list[tuple[re.Pattern[str], Callable[[bytes, str, str], Declared | None]]] = [
    (re.compile(r"MTD_MSIL..\.xml"), _sentinel2),
    (re.compile(r"(?P<scene>.+_)MTL\.(txt|xml|json)"), _landsat),
    (re.compile(r"(?P<scene>.+_Analytic(MS)?).*_metadata.*\.xml"), _planet),
    (re.compile(r"(?!tileInfo).*\.json"), _stac_file),
    (re.compile(r"tileInfo\.json"), _tile_info),
]
