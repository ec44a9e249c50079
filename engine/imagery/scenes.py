"""Sorting the bands of many files into scenes: one sensor, one date, one mask."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ...jobs.shared import ImageryOptions
from .band import Band, list_bands, require_georeferencing
from .dates import read_dates, readings
from .files import Files
from .masks import MASKS, NONZERO, MaskRule
from .metadata import Declared, find_metadata
from .naming import REMEDY, chosen_bands, name_bands, refuse_pictures
from .products import expand, file_of, siblings, split_file_name
from .sensors import Sensor, is_numbered, sensor_called, sensor_in, sensor_with, split_band_name


@dataclass(frozen=True)
class Scene:
    """One acquisition.

    Attributes:
        name: Its id, for logs and evidence.
        bands: By role, such as ``nir``.
        band_names: The sensor's own name of each role's band, such as ``b8``.
    """

    name: str
    title: str
    date: date | None
    sensor: Sensor
    bands: dict[str, Band]
    band_names: dict[str, str]
    declared: Declared
    mask: tuple[Band, MaskRule] | None = None


@dataclass(frozen=True)
class _Named:
    band: Band
    name: str
    product: str


def find_scenes(layers: Sequence[Layer], options: ImageryOptions) -> tuple[list[Scene], list[str]]:
    """The scenes in the layers, not yet calibrated, and the titles of files in folders that are not imagery."""
    files = Files()
    named, skipped = _named_bands(layers, options.bands, files)
    declared: dict[str, Declared] = {}
    for item in sorted(named, key=lambda item: item.name in MASKS):
        if item.product not in declared:
            # A prepared series is already converted, whatever metadata lies beside it.
            is_prepared = bool(item.band.scene_id)
            declared[item.product] = Declared() if is_prepared else find_metadata(item.band.source, files)
    texts = [_date_text(item.band, declared[item.product]) for item in named]
    dates = read_dates(texts, options.date_order, "The layer names")
    groups: dict[tuple[str, date | None, int], list[_Named]] = defaultdict(list)
    repeats: Counter[tuple[str, str, date | None]] = Counter()
    for item, text in zip(named, texts, strict=True):
        # A stack may hold one date twice, from two sensors or two tiles.
        repeats[item.band.source, item.name, dates[text]] += 1
        groups[item.product, dates[text], repeats[item.band.source, item.name, dates[text]]].append(item)
    for (_, day, repeat), items in groups.items():
        if day is None and repeat > 1:
            raise InputError(
                f"{items[0].band.title} has several {items[0].name} bands and no dates to tell them apart. "
                "Put the date in each band's name, or choose bands by number in BANDS."
            )
    scenes = [
        build_scene([(item.name, item.band) for item in items], product, day, declared[product], options)
        for (product, day, _), items in groups.items()
        if any(item.name not in MASKS for item in items)
    ]
    if not scenes:
        raise InputError(
            f"{layers[0].title} is a cloud mask with no reflectance bands beside it. Add the bands."
        )
    return _with_chosen_mask(scenes, options), skipped


def _named_bands(
    layers: Sequence[Layer], setting: str | None, files: Files
) -> tuple[list[_Named], list[str]]:
    chosen = {_identity(layer): layer for layer in expand(layers, files)}
    pending, named, visited = list(chosen.values()), [], set()
    skipped: list[str] = []
    for layer in pending:
        product = split_file_name(layer.source)[1]
        bands = list_bands(layer)
        if layer in layers:
            refuse_pictures(bands)
        names = name_bands(bands, setting) if bands else []
        if not any(names):
            if layer in layers or len(pending) == len(skipped) + 1:
                raise _unnamed(layer, bands)
            skipped.append(layer.title)
            continue
        # A file that holds several kinds of band is a whole scene, whatever its name suggests.
        is_stack = len(set(names) - {None}) > 1
        if is_stack and split_file_name(layer.source)[0]:
            product = file_of(layer.source)
        elif product not in visited:
            visited.add(product)
            for other in siblings(layer, files):
                if chosen.setdefault(_identity(other), other) is other:
                    pending.append(other)
        named += [_Named(band, name, product) for band, name in zip(bands, names, strict=True) if name]
    return named, skipped


def _identity(layer: Layer) -> str:
    path = file_of(layer.source)
    return path if path.endswith(layer.source.replace("\\", "/").lstrip("./")) else layer.source


def _unnamed(layer: Layer, bands: Sequence[Band]) -> InputError:
    found = ", ".join(band.label for band in bands[:15] if band.label) or "no names"
    if len(bands) == 1 or all(readings(band.label) for band in bands):
        return InputError(
            f"Nothing says what {layer.title} holds ({found}). Set BANDS to its name, such as ndvi or vv."
        )
    return InputError(
        f"The {len(bands)} bands of {layer.title} ({found}) could be from several sensors. {REMEDY}"
    )


def _date_text(band: Band, declared: Declared) -> str:
    folder, name = posixpath.split(file_of(band.source))
    sources = [split_band_name(band.label)[1], band.when, declared.date, band.tagged_date]
    sources += [name, band.title.strip('"'), posixpath.basename(folder)]
    return next((text for text in sources if readings(text)), "")


def build_scene(
    named: Sequence[tuple[str, Band]],
    product: str,
    day: date | None,
    declared: Declared,
    options: ImageryOptions,
) -> Scene:
    """Give the named bands of one acquisition their roles."""
    # Sentinel-2 has bands at three resolutions, and Planet has radiance beside surface reflectance.
    ranked = sorted(named, key=lambda item: (-item[1].grid.width, "_SR" not in item[1].source))
    bands = {name: replace(band, grid=declared.georeference(band.grid)) for name, band in reversed(ranked)}
    first = next(band for name, band in named if name not in MASKS)
    folder, file_name = posixpath.split(file_of(first.source))
    sensor = (
        sensor_called(options.bands or "")
        or sensor_in(declared.platform, file_name, " ".join(band.label for band in bands.values()))
        or sensor_with(bands)
        or sensor_in(posixpath.basename(folder))
    )
    if first.dtype == "uint8" and not sensor and first.scale == 1 and options.scale is None:
        raise uncalibrated(first.title, "8-bit")
    names = sensor.assign(bands) if sensor else {}
    if not sensor or (not names and any(map(is_numbered, bands))):
        found = ", ".join(sorted(bands)).upper()
        raise InputError(f"The bands of {first.title} ({found}) could be from several sensors. {REMEDY}")
    if chosen := chosen_bands(options.bands):
        names = {role: name for role, name in names.items() if {role, name} & chosen}
    mask = next(((bands[name], rule) for name, rule in MASKS.items() if name in bands), None)
    for band in [bands[name] for name in names.values()] + ([mask[0]] if mask else []):
        require_georeferencing(band)
    name = first.scene_id or posixpath.basename(product).strip("_.- ") or posixpath.basename(folder)
    return Scene(
        name, first.title, day, sensor, {role: bands[n] for role, n in names.items()}, names, declared, mask
    )


def uncalibrated(title: str, what: str) -> InputError:
    return InputError(
        f"{title} holds uncalibrated numbers ({what}), not reflectance. Keep the product's metadata file beside "
        "it, use a surface-reflectance product, or set SCALE and OFFSET."
    )


def _with_chosen_mask(scenes: list[Scene], options: ImageryOptions) -> list[Scene]:
    """Apply MASK: its one band to every scene, or its dated bands to the scenes of their dates."""
    if not options.mask:
        return scenes
    bands = list_bands(options.mask)
    require_georeferencing(bands[0])
    name = split_band_name(bands[0].label)[0] or split_file_name(options.mask.source)[0]
    rule = MASKS.get(name or "", NONZERO)
    texts = [band.when or band.label for band in bands]
    dates = read_dates(texts, options.date_order, f"MASK {options.mask.title}")
    if len(bands) == 1 or not any(dates.values()):
        return [replace(scene, mask=(bands[0], rule)) for scene in scenes]
    remaining = defaultdict(list)
    for band, text in zip(bands, texts, strict=True):
        remaining[dates[text]].append(band)
    masked = []
    for scene in scenes:
        if not (left := remaining[scene.date]):
            raise InputError(f"MASK {options.mask.title} has no band for {scene.date}. Give it one per date.")
        masked.append(replace(scene, mask=(left.pop(0) if len(left) > 1 else left[0], rule)))
    return masked
