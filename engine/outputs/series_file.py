"""A series as one GeoTIFF, with a band per date and role, that every algorithm reads back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from rasterio.windows import Window

from ...jobs.imagery import SeriesOutput
from ..imagery.composites import clear_median, fill_months
from ..imagery.dates import MID_MONTH
from ..imagery.sensors import RADAR_BANDS
from ..imagery.series import Series
from ..inference.tiling import Arrays, Tiling, map_tiles
from ..run import Run
from .rasters import BLOCK, RasterFormat, write_raster
from .styles import picture_style, ramp_style

_NODATA, _FILLED = -32768, "gap filled"
# The writer may hold one row of unfinished blocks of every band in progress.
_BUFFER_BYTES = 192 << 20


@dataclass(frozen=True)
class _Step:
    """One date of the output: the input dates behind it, its bands, and the ids of its scenes."""

    day: date
    sources: list[date]
    roles: list[str]
    scenes: str


def write_series(series: Series, job: SeriesOutput, run: Run) -> int:
    """Stage OUTPUT, and return its number of dates."""
    steps = _steps(series, job)
    bands = [(step, role) for step in steps for role in step.roles]
    names, scales = [f"{step.day} {role}" for step, role in bands], [_scale(role) for _, role in bands]
    layout = RasterFormat(names, "int16", _NODATA, _style(series, bands), scales=scales)
    size = (
        len(steps) if job.fill_gaps else _BUFFER_BYTES // (2 * BLOCK * series.grid.width * len(series.bands))
    )
    sources = {band.source for day in series.scenes for scene in day for band in scene.bands.values()}
    # The dates of one stack share its decoded blocks. Separate files gain nothing from being read together.
    size, written = size if job.fill_gaps or len(sources) < len(series.dates) else min(size, 2), 0
    with write_raster(run, "output", series.grid, layout) as writer:
        for index, (step, _) in enumerate(bands, 1):
            writer.dataset.update_tags(index, FIELDLENS_SCENE=step.scenes)
        for first in range(0, len(steps), max(1, size)):
            batch = steps[first : first + max(1, size)]
            count, done = sum(len(step.roles) for step in batch), 0.0
            for window, numbers in _tiles(series, batch, job.fill_gaps):
                writer.write(numbers, window, written + 1)
                done += window.width * window.height / (series.grid.width * series.grid.height)
                run.progress((written + count * done) / len(bands))
            written += count
        run.log(f"Wrote {len(steps)} dates at {series.grid.pixel_size_m:.3g} m. Cloud and snow are nodata.")
    return len(steps)


def _scale(role: str) -> float:
    return 1 if role == _FILLED else 0.01 if role in RADAR_BANDS else 1e-4


def _steps(series: Series, job: SeriesOutput) -> list[_Step]:
    groups: dict[date, list[date]] = {}
    if job.fill_gaps:
        first, last = (day.year * 12 + day.month - 1 for day in (series.dates[0], series.dates[-1]))
        groups = {date(month // 12, month % 12 + 1, MID_MONTH): [] for month in range(first, last + 1)}
    for day in series.dates:
        groups.setdefault(day.replace(day=MID_MONTH) if job.interval == "month" else day, []).append(day)
    scenes_of, steps = dict(zip(series.dates, series.scenes, strict=True)), []
    for day, sources in groups.items():
        scenes = [scene for source in sources for scene in scenes_of[source]]
        pool = [scene for same_day in series.scenes for scene in same_day] if job.fill_gaps else scenes
        roles = [role for role in series.bands if any(role in scene.bands for scene in pool)]
        ids = ", ".join(scene.name for scene in scenes) or _FILLED
        steps.append(_Step(day, sources, roles + [_FILLED] * job.fill_gaps, ids))
    return steps


def _tiles(series: Series, steps: Sequence[_Step], fill: bool) -> Iterator[tuple[Window, np.ndarray]]:
    wanted = {day for step in steps for day in step.sources}
    series = series.only(wanted.__contains__)
    roles = [role for role in series.bands if any(role in step.roles for step in steps)]
    ends = np.cumsum([len(step.sources) for step in steps])

    def compute(arrays: Arrays, window: Window) -> np.ndarray:
        views = np.split(arrays["values"], ends[:-1])
        empty = np.full(arrays["values"].shape[1:], np.nan, np.float32)
        merged = [clear_median(v) if len(v) > 1 else v[0] if len(v) else empty for v in views]
        planes = [dict(zip(roles, values, strict=True)) for values in merged]
        for step, values in zip(planes, fill_months(np.stack(merged)), strict=True) if fill else ():
            step[_FILLED] = (np.isnan(list(step.values())) & np.isfinite(values)).any(0).astype(np.float32)
            step.update(zip(roles, values, strict=True))
        numbers = np.stack(
            [_stored(p[r], r) for step, p in zip(steps, planes, strict=True) for r in step.roles]
        )
        if (inside := series.place.inside(window)) is not None:
            numbers[:, ~inside] = _NODATA
        return numbers

    per_pixel = max(len(series.dates), len(steps)) * len(roles) * (8 if fill else 2)
    tiling = Tiling.following(series.leading_band, series.grid, per_pixel)
    return map_tiles(series.grid, tiling, lambda window: {"values": series.read(window, roles)}, compute)


def _stored(values: np.ndarray, role: str) -> np.ndarray:
    numbers = np.rint(values / np.float32(_scale(role))).clip(_NODATA + 1, -_NODATA - 1)
    return np.fmax(numbers, _NODATA).astype(np.int16)  # fmax turns NaN into nodata.


def _style(series: Series, bands: list[tuple[_Step, str]]) -> str:
    """Natural colour of the clearest date, judged in the middle of the area."""
    grid, shown = series.grid, next((role for role in ("red", "vv") if role in series.bands), series.bands[0])
    middle = Window(max(0, grid.width // 2 - 64), max(0, grid.height // 2 - 64), 128, 128)
    clear = dict(zip(series.dates, np.isfinite(series.read(middle, [shown])).mean((1, 2, 3)), strict=True))
    best = max(
        (step for step, _ in reversed(bands)), key=lambda s: max((clear[d] for d in s.sources), default=-1)
    )
    number = {role: index for index, (step, role) in enumerate(bands, 1) if step is best}
    if {"red", "green", "blue"} <= set(number):
        return picture_style((number["red"], number["green"], number["blue"]), 0, 0.3)
    if "vv" in number:
        return ramp_style(((-25, "#000000"), (0, "#ffffff")), number["vv"])
    return ramp_style(((0, "#f6e8c3"), (0.9, "#01665e")), number.get("ndvi", min(number.values())))
