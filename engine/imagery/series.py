"""Scenes on one grid, read as masked values by date. Every raster task gets its pixels here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from rasterio.windows import Window

from ...jobs.errors import InputError
from ...jobs.layer import Layer
from ...jobs.shared import ImageryOptions
from ..run import Run
from .band import Band
from .calibration import calibrate
from .dates import describe_dates
from .grid import Grid, covering, padded
from .indices import INGREDIENTS, compute_index
from .place import Place, find_place
from .reader import Reader
from .scenes import Scene, find_scenes
from .sensors import INDEX_BANDS, ROLES

MOST_DATES = 3000


@dataclass(frozen=True)
class Series:
    """Calibrated scenes by date. Its reader closes when the run ends.

    Attributes:
        dates: In order. A single image may have the date ``date.min``, for unknown.
        scenes: For each date, the scenes to mosaic, best first.
        bands: The roles that at least one date can give, derived indices included.
    """

    place: Place
    dates: list[date]
    scenes: list[list[Scene]]
    bands: tuple[str, ...]
    reader: Reader

    @property
    def grid(self) -> Grid:
        return self.place.grid

    @property
    def leading_band(self) -> Band:
        """The band whose blocks the tiles should follow."""
        return next(iter(self.scenes[0][0].bands.values()))

    def only(self, keep: Callable[[date], bool]) -> "Series":
        """The same series with fewer dates."""
        kept = [index for index, day in enumerate(self.dates) if keep(day)]
        return replace(self, dates=[self.dates[i] for i in kept], scenes=[self.scenes[i] for i in kept])

    def given_bands(self) -> list[str]:
        """The roles that these dates' files hold, without derived indices."""
        return [
            role for role in self.bands if any(role in scene.bands for day in self.scenes for scene in day)
        ]

    def require(self, needed: Sequence[str]) -> None:
        available = {role for day in self.scenes for scene in day for role in _available(scene)}
        if missing := [role for role in needed if role not in available]:
            found = self.given_bands()
            raise InputError(
                f"{self.scenes[0][0].title} lacks {', '.join(missing)}. Needed: {', '.join(needed)}. Found: "
                f"{', '.join(found)}. Use an image with these bands, or set BANDS if they have other names."
            )

    def read(self, window: Window, bands: Sequence[str], hide_snow: bool = True) -> np.ndarray:
        """(dates, bands, height, width) float32: reflectance, index or dB, and NaN where not seen."""
        values = np.empty((len(self.dates), len(bands), window.height, window.width), np.float32)
        views, targets = [], []
        for out, scenes in zip(values, self.scenes, strict=True):
            views.append([_View(scene, bands, out, position == 0) for position, scene in enumerate(scenes)])
            targets += [target for view in views[-1] for target in view.targets()]
        self.reader.read_into(targets, window)
        for out, day in zip(values, views, strict=True):
            for view in day:
                view.finish(hide_snow)
                if view is not day[0]:
                    view.fill_gaps(out)
        return values


class _View:
    """One scene's share of a window. The first scene of a date writes straight into the result."""

    def __init__(self, scene: Scene, bands: Sequence[str], out: np.ndarray, is_first: bool) -> None:
        self.scene, self.out = scene, out if is_first else np.empty_like(out)
        self.planes = dict(zip(bands, self.out, strict=True))
        self.given = [role for role in bands if role in _available(scene)]
        self.derived = [role for role in self.given if role not in scene.bands]
        for role in (part for index in self.derived for part in INGREDIENTS[index] if part not in bands):
            self.planes.setdefault(role, np.empty_like(out[0]))
        self.codes = np.empty_like(out[0]) if scene.mask and self.given else None

    def targets(self) -> list[tuple[Band, np.ndarray]]:
        bands = [
            (self.scene.bands[role], plane) for role, plane in self.planes.items() if role in self.scene.bands
        ]
        return bands + (
            [(self.scene.mask[0], self.codes)] if self.scene.mask and self.codes is not None else []
        )

    def finish(self, hide_snow: bool) -> None:
        hidden = None
        stored = {role: plane for role, plane in self.planes.items() if role in self.scene.bands}
        measured = [plane for role, plane in stored.items() if role not in INDEX_BANDS] or [*stored.values()]
        # Zero in every band is fill, also in an index that comes alone. Zero in one band is dark water.
        if measured and not measured[0].all():
            hidden = np.logical_and.reduce([plane == 0 for plane in measured])
        if self.scene.mask and self.codes is not None:
            cloud = self.scene.mask[1].hidden(self.codes, hide_snow)
            hidden = cloud if hidden is None else cloud | hidden
        for role, plane in self.planes.items():
            if role in self.derived:
                plane[...] = compute_index(role, self.planes)
            elif role not in self.scene.bands:
                plane.fill(np.nan)
        if hidden is not None and hidden.any():
            # Adding NaN is several times faster than a masked assignment.
            self.out += np.where(hidden, np.float32("nan"), np.float32(0))

    def fill_gaps(self, mosaic: np.ndarray) -> None:
        """Take whole pixels, so that bands of two scenes are not mixed where both have them."""
        rows = [index for index, role in enumerate(self.planes) if role in self.given]
        better = np.isnan(mosaic[rows]).any(0) & np.isfinite(self.out[rows]).all(0)
        for row in rows:
            np.copyto(mosaic[row], self.out[row], where=better)


def _available(scene: Scene) -> set[str]:
    return set(scene.bands) | {
        index for index, parts in INGREDIENTS.items() if set(parts) <= set(scene.bands)
    }


def open_series(layers: Sequence[Layer], options: ImageryOptions, run: Run) -> Series:
    """Open dated rasters, products, folders or archives, and log what was recognised."""
    scenes = _find(layers, options, run)
    if undated := [scene for scene in scenes if scene.date is None]:
        raise InputError(
            f"{undated[0].title} has no date. Put one such as 2021-07-16 in its file name or band names, "
            "or set it under Temporal in the layer's properties."
        )
    return assemble(scenes, options, run)


def open_image(
    layer: Layer,
    options: ImageryOptions,
    run: Run,
    day: date | None = None,
    parameter: str = "DATE",
    otherwise: Callable[[list[date]], date] = max,
    place: Place | None = None,
) -> Series:
    """Open one image, dated or not. From a series it takes ``day``, which ``parameter`` set, or else the last."""
    scenes = _find([layer], options, run)
    dates = sorted({scene.date for scene in scenes if scene.date})
    if len(scenes) > 1 and not all(scene.date for scene in scenes):
        raise InputError(f"{layer.title} holds several images, and not all have a date. Choose one file.")
    if day and dates and day not in dates:
        raise InputError(
            f"{layer.title} has no image of {day}. Set {parameter} to one of: {describe_dates(dates)}."
        )
    if len(dates) > 1:
        if not day:
            day = otherwise(dates)
            run.warn(f"{layer.title} has {len(dates)} dates, and {day} is used. {parameter} chooses another.")
        scenes = [scene for scene in scenes if scene.date == day]
    return assemble(scenes, options, run, place)


def _find(layers: Sequence[Layer], options: ImageryOptions, run: Run) -> list[Scene]:
    scenes, skipped = find_scenes(layers, options)
    if skipped:
        run.warn(f"Not used, since their bands have no known names (see BANDS): {', '.join(skipped[:20])}.")
    if len({scene.date for scene in scenes}) > MOST_DATES:
        raise InputError(
            f"The input has more than {MOST_DATES:,} dates, which is the limit. Use a shorter period."
        )
    if not any(scene.bands for scene in scenes):
        raise InputError(f"{scenes[0].title} has none of the bands {', '.join(ROLES)}. Check BANDS.")
    return [scene for scene in scenes if scene.bands]


def assemble(
    scenes: Sequence[Scene], options: ImageryOptions, run: Run, place: Place | None = None
) -> Series:
    """Put scenes on ``place``, by default the grid that covers them, and calibrate them."""
    used = [band for scene in scenes for band in scene.bands.values()] + [s.mask[0] for s in scenes if s.mask]
    run.outputs.protect({path for band in used for path in band.files})
    if place is None:
        _require_overlap(scenes)
        whole = covering([band.grid for scene in scenes for band in scene.bands.values()])
        place = find_place(whole, options, scenes[0].title if len(scenes) == 1 else "the imagery", run)
    here = [scene for scene in scenes if place.grid.crop(_grid(scene).bounds_in(place.grid.crs))]
    if not here:
        raise InputError(
            f"{scenes[0].title} does not overlap the area of the run. Check the layers, EXTENT and AREA."
        )
    if len(here) < len(scenes):
        run.log(f"{len(scenes) - len(here)} scenes lie outside the area and are not used.")
    _log_scenes(here, run)
    by_date = defaultdict(list)
    for scene in calibrate(here, place.grid, options, run):
        by_date[scene.date or date.min].append(scene)
    dates = sorted(by_date)
    run.log(f"Dates: {describe_dates(dates)}." if dates != [date.min] else "Date: not recorded.")
    ranked = [
        sorted(by_date[day], key=lambda s: (-len(s.bands), round(_grid(s).pixel_size_m), s.name))
        for day in dates
    ]
    roles = tuple(role for role in ROLES if any(role in _available(scene) for scene in here))
    return Series(place, dates, ranked, roles, run.resources.enter_context(Reader(place.grid)))


def _grid(scene: Scene) -> Grid:
    return next(iter(scene.bands.values())).grid


def _require_overlap(scenes: Sequence[Scene]) -> None:
    """Every footprint must touch the rest, directly or through other tiles."""
    footprints = {_grid(scene): scene for scene in scenes}
    apart = list(footprints)
    joined = [apart.pop(0)]
    for grid in joined:
        reach = grid.part(padded(grid.window, 1))
        near = [other for other in apart if reach.crop(other.bounds_in(grid.crs))]
        joined += near
        apart = [other for other in apart if other not in near]
    if apart:
        raise InputError(
            f"{footprints[apart[0]].title} does not overlap {footprints[joined[0]].title}. "
            "Remove it from INPUTS, or check its coordinate system."
        )


def _log_scenes(scenes: Sequence[Scene], run: Run) -> None:
    def describe(scene: Scene) -> str:
        bands = ", ".join(
            f"{role} = {scene.band_names[role].upper()}" if scene.band_names[role] != role else
            f"{role} = band {band.index}" if len(scenes) == 1 else role
            for role, band in scene.bands.items()
        )  # fmt: skip
        return f"Bands ({scene.sensor.title}): {bands}. Cloud mask: {scene.mask[1].title if scene.mask else 'none'}"

    for text, count in Counter(map(describe, scenes)).items():
        run.log(text + (f" ({count} of {len(scenes)} scenes)." if len(scenes) > 1 else "."))
