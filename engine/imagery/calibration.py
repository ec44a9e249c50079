"""Deciding each scene's scale and offset from settings, metadata and pixels, in that order."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice

import numpy as np
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.shared import ImageryOptions
from ..run import Run
from . import scaling as rules
from .band import Band
from .grid import Grid, overlap
from .metadata import EVERY_BAND
from .reader import Reader
from .scaling import Samples, Scaling
from .scenes import Scene

_SAMPLE_SIDE, _MOST_WINDOWS, _MOST_TRIES = 256, 9, 256
# Exports often fill gaps with -9999 or the lowest number of their type without declaring it.
_UNDECLARED_FILL = (-math.inf, -9000.0)


@dataclass
class _Case:
    """The bands of one scene that share a scale, and what is known of it so far."""

    scene: Scene
    bands: dict[str, Band]
    places: Iterator[Window]
    grid: Grid
    chunks: list[np.ndarray] = field(default_factory=list)
    scaling: Scaling | None = None

    @property
    def first(self) -> Band:
        return next(iter(self.bands.values()))


def calibrate(scenes: Sequence[Scene], working: Grid, options: ImageryOptions, run: Run) -> list[Scene]:
    """The scenes with bands that read as reflectance, index values or dB. Logs each decision."""
    cases = [case for scene in scenes for case in _cases(scene, working)]
    readers = {grid: Reader(grid) for grid in {case.grid for case in cases}}
    try:
        # Rounds come first, so that the dates of one stack share each decoded block.
        pending = cases
        while pending := [case for case in pending if _sample(case, readers[case.grid], options)]:
            pass
    finally:
        for reader in readers.values():
            reader.close()
    bands: dict[int, dict[str, Band]] = defaultdict(dict)
    decisions: Counter[str] = Counter()
    for case in cases:
        scaling = _settle(case, cases)
        if "although" in scaling.reason:
            run.warn(
                f"{case.scene.name}: {scaling.reason}. An offset of {scaling.offset:g} is used; OFFSET overrides it."
            )
        bands[id(case.scene)].update({role: _scaled(case, role, scaling) for role in case.bands})
        scales = "/".join(dict.fromkeys(f"{bands[id(case.scene)][role].scale:.4g}" for role in case.bands))
        decisions[
            f"Scale {scales} and offset {scaling.offset:.4g} for {', '.join(case.bands)}: {scaling.reason}"
        ] += 1
    for text, count in decisions.items():
        run.log(text + (f" ({count} of {len(scenes)} scenes)." if len(scenes) > 1 else "."))
    return [replace(scene, bands=bands[id(scene)]) for scene in scenes]


def _cases(scene: Scene, working: Grid) -> Iterator[_Case]:
    families: dict[str, dict[str, Band]] = defaultdict(dict)
    for role, band in scene.bands.items():
        missing = band.missing + (_UNDECLARED_FILL,) * (not band.dtype.startswith("u"))
        families[rules.family(role)][role] = replace(band, missing=missing)
    for bands in families.values():
        first = next(iter(bands.values()))
        # Declared values need only a check, which the working area gives without fetching other blocks.
        near = first.grid.crop(working.bounds_in(first.grid.crs)) if scene.declared.conversions else None
        part = overlap(first.grid.window_of(near.bounds), first.grid.window) if near else None
        yield _Case(scene, bands, _spread(part or first.grid.window), first.grid)


def _spread(area: Window) -> Iterator[Window]:
    """Cells of an area, each far from the ones before, starting in the middle."""
    rows, columns = (
        range(start // _SAMPLE_SIDE, (stop - 1) // _SAMPLE_SIDE + 1) for start, stop in area.toranges()
    )
    # Steps by powers of the plastic number cover a square evenly.
    points = ((0.5 + step * 0.7548777, 0.5 + step * 0.5698403) for step in range(_MOST_TRIES))
    for row, column in dict.fromkeys(
        (rows[int(y % 1 * len(rows))], columns[int(x % 1 * len(columns))]) for y, x in points
    ):
        yield overlap(Window(column * _SAMPLE_SIDE, row * _SAMPLE_SIDE, _SAMPLE_SIDE, _SAMPLE_SIDE), area)


def _sample(case: _Case, reader: Reader, options: ImageryOptions) -> bool:
    """Read one more window and judge again. Returns whether another is wanted."""
    for window in islice(case.places, 1):
        stored = [replace(band, scale=1, offset=0) for band in case.bands.values()]
        numbers = reader.read(stored, window).reshape(len(stored), -1)
        numbers = numbers[:, :: numbers.shape[1] // 6000 * 2 + 1]
        numbers = numbers[:, np.isfinite(numbers).all(0) & numbers.any(0)]
        if numbers.size:
            case.chunks.append(numbers)
            case.scaling = _judge(
                case, dict(zip(case.bands, np.concatenate(case.chunks, 1), strict=True)), options
            )
        return not (case.scaling and case.scaling.proven) and len(case.chunks) < _MOST_WINDOWS
    return False


def _declared(case: _Case, role: str) -> tuple[float, float] | None:
    band, conversions = case.bands[role], case.scene.declared.conversions
    # Floats beside a metadata file have usually been converted already, so they are judged by their range.
    is_converted = band.dtype.startswith("float") and case.chunks and np.median(case.chunks[0]) < 2
    if rules.family(role) == "optical" and not is_converted:
        for name in (case.scene.band_names[role], role, EVERY_BAND):
            if name in conversions:
                return conversions[name]
    if band.scale != 1 or band.offset:
        # MODIS declares a divisor where GDAL expects a factor.
        return 1 / band.scale if band.scale == 10000 else band.scale, band.offset
    return None


def _judge(case: _Case, samples: Samples, options: ImageryOptions) -> Scaling:
    role, sensor = next(iter(samples)), case.scene.sensor
    if conversion := _declared(case, role):
        scaling = _check(case, samples, *conversion)
    elif sensor.scale and rules.family(role) != "radar" and np.abs(samples[role]).max() > 2:
        scaling = Scaling(sensor.scale, sensor.offset or 0, f"fixed for {sensor.title}")
    elif sensor.key == "planetscope" and "Analytic" in case.first.source and "_SR" not in case.first.source:
        doubt = "holds radiance, not reflectance. Keep its metadata XML beside it, or use the _SR file"
        scaling = Scaling(1, 0, "", doubt=doubt)
    else:
        scaling = rules.infer_scaling(samples, sensor.key)
    # Beside reflectance bands, SCALE and OFFSET are not meant for an index or for radar.
    is_meant = rules.family(role) == "optical" or all(
        rules.family(other) != "optical" for other in case.scene.bands
    )
    if is_meant and (options.scale is not None or options.offset is not None):
        return rules.told_scaling(samples, options.scale, options.offset, scaling)
    return scaling


def _check(case: _Case, samples: Samples, scale: float, offset: float) -> Scaling:
    """Hold a declared scaling against the pixels."""
    declared = case.scene.declared
    reason = "from the product's metadata" if declared.conversions else "stored in the file"
    as_declared = rules.told_scaling(samples, scale, offset, Scaling(scale, offset, ""))
    may_have_offset = case.scene.sensor.key in ("sentinel-2", "generic") and not case.first.scene_id
    if (
        may_have_offset
        and rules.family(next(iter(samples))) == "optical"
        and np.isclose(scale, rules.SENTINEL_SCALE)
    ):
        reflectance = {role: values * scale for role, values in samples.items()}
        has_offset = np.isclose(offset, rules.SENTINEL_OFFSET)
        if has_offset and rules.has_dark_pixels(reflectance):
            if declared.offset_removed:
                return Scaling(
                    scale, 0, "the catalogue has removed the offset that it declares, as dark pixels confirm"
                )
            # A few dark pixels may be over-corrected water. Many cannot be.
            if any(np.mean(values < 0.07) > 0.05 for values in reflectance.values()):
                return Scaling(scale, 0, "dark pixels show no offset, although the metadata declares one")
        elif (declared.offset_removed or not (has_offset or declared.conversions)) and rules.shows_offset(
            reflectance
        ):
            return Scaling(
                scale,
                rules.SENTINEL_OFFSET,
                "the pixels hold an offset, although the metadata denies it",
                proven=False,
            )
        elif has_offset and declared.offset_removed:
            return Scaling(scale, 0, "the catalogue has removed the offset that it declares", proven=False)
        return replace(as_declared, reason=reason, proven=not has_offset or len(case.chunks) > 1)
    return replace(as_declared, reason=reason)


def _settle(case: _Case, cases: Sequence[_Case]) -> Scaling:
    """Where a scene's own pixels leave doubt, follow the nearest like scene, or stop."""
    own = case.scaling
    if own and not own.doubt:
        return own
    if own is None and (conversion := _declared(case, next(iter(case.bands)))):
        return Scaling(*conversion, "as declared; no pixels were found to check it")

    def kind(other: _Case) -> tuple[object, ...]:
        era = other.scene.date and other.scene.date >= rules.OFFSET_BEGAN
        return other.scene.sensor.key, other.first.dtype, tuple(other.bands), era

    peers = [peer for peer in cases if peer.scaling and not peer.scaling.doubt and kind(peer) == kind(case)]
    day = case.scene.date or date.min
    for peer in sorted(peers, key=lambda peer: abs((peer.scene.date or date.min) - day)):
        # A doubt about the offset alone is no reason to take another scale.
        if peer.scaling and (own is None or not own.reason or own.scale == peer.scaling.scale):
            return replace(peer.scaling, reason="as for the nearest date whose pixels tell")
    if own is None:
        if any(other.scaling for other in cases):
            return Scaling(math.nan, 0, "the scene is empty")
        raise InputError(
            f"{case.scene.title} holds no data where it was sampled. Check its nodata value, or clip it."
        )
    if not own.harmless:
        raise InputError(f"{case.scene.title} {own.doubt}.")
    return own


def _scaled(case: _Case, role: str, scaling: Scaling) -> Band:
    band, scale, offset = case.bands[role], scaling.scale, scaling.offset
    # Landsat Level 1 and Planet declare a conversion for each band.
    first, own = _declared(case, next(iter(case.bands))), _declared(case, role)
    if first and own:
        scale, offset = own[0] if scale == first[0] else scale, own[1] if offset == first[1] else offset
    missing = band.missing
    if rules.family(role) == "optical" and offset < -0.05:
        missing += ((0.0, 0.0),)
    if rules.family(role) == "index" and scale != 1:
        missing += ((rules.MODIS_INDEX_FILL, rules.MODIS_INDEX_FILL),)
    return replace(band, scale=scale, offset=offset, is_power=scaling.is_power, missing=missing)
