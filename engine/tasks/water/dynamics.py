"""Water dynamics: how often each pixel is water, and how the area moved."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from rasterio.windows import Window

from ....jobs.errors import InputError
from ....jobs.water_change import WaterDynamics
from ...imagery.dates import describe_dates
from ...imagery.inputs import is_table
from ...imagery.series import Series, open_series
from ...imagery.terrain import Terrain
from ...inference.blocks import trim
from ...inference.model_file import Model, open_model
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...outputs.areas import M2_PER_HECTARE, PixelAreas, describe_area
from ...outputs.charts import Line, line_chart
from ...outputs.class_map import ClassMap, ClassTile
from ...outputs.legend import UNOBSERVED, LegendEntry
from ...outputs.preview import Preview
from ...outputs.rasters import RasterFormat, write_raster
from ...outputs.report import Section, Table, write_report
from ...run import Run
from .image import LIMITS
from .network import BANDS, NEEDED, WaterNetwork, image_kind, usable_bands

NEVER, EPHEMERAL, SEASONAL, PERMANENT = LEGEND = (
    LegendEntry(0, "Never water", "#eee8d5"),
    LegendEntry(1, "Ephemeral", "#f0e442"),
    LegendEntry(2, "Seasonal", "#56b4e9"),
    LegendEntry(3, "Permanent", "#08306b"),
)
_, LOST, GAINED, _ = CHANGES = (
    LegendEntry(0, "Land", "#eee8d5"),
    LegendEntry(1, "Lost", "#d55e00"),
    LegendEntry(2, "Gained", "#56b4e9"),
    LegendEntry(3, "Water in both", "#08306b"),
)
# Frequencies at which each regime begins. Over a long series, stray errors would make all land ephemeral.
_REGIMES = np.array([0.02, 0.25, 0.9], np.float32)
_RAMP = ((0.0, "#eee8d5"), (0.05, "#c6dbef"), (0.5, "#4292c6"), (1.0, "#08306b"))
_COLUMNS = ("water", "land", "hidden", "hidden_wet")


@dataclass(frozen=True)
class _Tile:
    """``by_date_m2`` is (dates, _COLUMNS). ``hidden_wet`` is the hidden ground that is water on other dates."""

    regime: ClassTile
    frequency: np.ndarray
    change: np.ndarray
    change_m2: dict[int, float]
    by_date_m2: np.ndarray


class _Networks:
    """The water network for each date, whose sensors may differ."""

    def __init__(self, series: Series, model: Model, job: WaterDynamics, run: Run) -> None:
        wanted = []
        for day in series.dates:
            available = series.only(day.__eq__).given_bands()
            series.only(day.__eq__).require(NEEDED[image_kind(available)])
            wanted.append(tuple(usable_bands(image_kind(available), available)))
        self.distinct = {
            bands: WaterNetwork(model, bands, bool(job.dem), job.device, run.log)
            for bands in dict.fromkeys(wanted)
        }
        self.by_date = [self.distinct[bands] for bands in wanted]
        self.bands = [
            role for roles in BANDS.values() for role in roles if any(role in bands for bands in wanted)
        ]
        self.halo = max(network.card.halo for network in self.by_date)
        run.log(f"Model: {model.title}. It reads {', '.join(self.bands)}.")

    def own(self, network: WaterNetwork) -> slice:
        """A network's bands among ``bands``, where they always stand together."""
        first = self.bands.index(network.bands[0])
        return slice(first, first + len(network.bands))

    def classify(self, values: np.ndarray, terrain: np.ndarray | None) -> np.ndarray:
        """(dates, height, width) classes."""
        maps = []
        for network, image in zip(self.by_date, values, strict=True):
            extra = self.halo - network.card.halo
            ground = None if terrain is None else trim(terrain, extra)
            maps.append(network.classify(trim(image[self.own(network)], extra), ground)[0])
        return np.stack(maps)


def map_dynamics(job: WaterDynamics, run: Run) -> dict[str, Any]:
    model, series = open_model(job.model, "water"), _open(job, run)
    grid, networks, periods = (
        series.grid,
        _Networks(series, model, job, run),
        _periods(series.dates, job, run),
    )
    terrain = Terrain(job.dem, series.reader, run) if job.dem else None
    result, areas, sample = (
        ClassMap(run, series.place, LEGEND),
        PixelAreas(grid),
        Preview(grid, len(networks.bands)),
    )

    def read(window: Window) -> Arrays:
        arrays = {"values": series.read(window, networks.bands, hide_snow=False)}
        return {**arrays, "terrain": terrain.read(window)} if terrain else arrays

    def compute(arrays: Arrays, window: Window) -> _Tile:
        maps, inside = networks.classify(arrays["values"], arrays.get("terrain")), series.place.inside(window)
        sample.add(trim(arrays["values"][-1], networks.halo), window)
        if inside is not None:
            maps[:, ~inside] = UNOBSERVED - 1
        frequency = _frequency(maps, job.min_views)
        regime = (frequency >= _REGIMES[:, None, None]).sum(0, np.uint8)
        regime[np.isnan(frequency)] = UNOBSERVED
        first, last = (_frequency(maps[period], 1) for period in periods)
        change = np.where(np.isnan(first + last), UNOBSERVED, (first >= 0.5) + 2 * (last >= 0.5)).astype(
            np.uint8
        )
        maps[(maps == UNOBSERVED) & (frequency >= _REGIMES[0])] = 2
        by_date = [list(areas.by_class(day, [1, 0, UNOBSERVED, 2], window).values()) for day in maps]
        change_m2 = areas.by_class(change, [LOST.code, GAINED.code], window)
        return _Tile(result.tile(regime, None, window), frequency, change, change_m2, np.array(by_date))

    tiling = Tiling.following(series.leading_band, grid, len(series.dates) * len(networks.bands))
    by_date, change_m2 = np.zeros((len(series.dates), len(_COLUMNS))), Counter[int]()

    def regimes() -> Iterator[tuple[Window, ClassTile]]:
        for window, tile in _written(
            map_tiles(grid, tiling, read, compute, networks.halo, run.progress), series, run
        ):
            by_date[:] += tile.by_date_m2
            change_m2.update(tile.change_m2)
            yield window, tile.regime

    result.write(regimes())
    last = networks.by_date[-1]
    seen = np.asarray(np.isfinite(sample.values).any(0))
    last.familiarity().check(sample.samples(seen)[:, networks.own(last)], run)
    by_date[:, 2] += by_date[:, 3] + series.place.beyond_m2
    if job.table:
        _write_table(job, run, series.dates, by_date)
    gain, loss = (describe_area(change_m2[entry.code], job.area_unit) for entry in (GAINED, LOST))
    run.log(moved := f"Between the first and the last period, water gained {gain} and lost {loss}.")
    if job.report:
        limits = " ".join(
            LIMITS[kind] for kind in dict.fromkeys(network.kind for network in networks.by_date)
        )
        sections = [
            Section("Areas", moved, table=result.area_table(job.area_unit)),
            Section("Map", limits, pictures=[("Water regime", result.preview.class_picture(LEGEND))]),
            _area_section(series.dates, by_date / M2_PER_HECTARE),
        ]
        permanent = describe_area(result.areas_m2[PERMANENT.code], job.area_unit)
        write_report(run, f"Permanent water covers {permanent}.", sections, model)
    return {
        "PERMANENT_AREA_HA": result.hectares(PERMANENT.code),
        "SEASONAL_AREA_HA": result.hectares(SEASONAL.code),
        **{
            name: round(change_m2[e.code] / M2_PER_HECTARE, 4)
            for name, e in (("GAIN_HA", GAINED), ("LOSS_HA", LOST))
        },
    }


def _open(job: WaterDynamics, run: Run) -> Series:
    if tables := [layer for layer in job.inputs if is_table(layer)]:
        raise InputError(f"{tables[0].title} is a table or a vector layer. Water dynamics needs images.")
    series = open_series(job.inputs, job, run)
    if len(series.dates) < max(2, job.min_views):
        raise InputError(
            f"INPUTS has too few dates ({describe_dates(series.dates)}). Give at least {max(2, job.min_views)}, "
            "or compare two with Flood extent."
        )
    return series


def _periods(dates: list[date], job: WaterDynamics, run: Run) -> tuple[slice, slice]:
    """Whole years where there are two, so that the same seasons are compared."""
    span = (dates[-1] - dates[0]).days + 1
    length = job.period_days or (365 if span >= 730 else max(1, span // 3))
    first = sum((day - dates[0]).days < length for day in dates)
    last = sum((dates[-1] - day).days < length for day in dates)
    if first + last > len(dates):
        raise InputError(f"Periods of {length} days overlap in a series of {span} days. Lower PERIOD_DAYS.")
    run.log(f"First period: {dates[0]} to {dates[first - 1]}. Last period: {dates[-last]} to {dates[-1]}.")
    return slice(first), slice(-last, None)


def _frequency(maps: np.ndarray, fewest_views: int) -> np.ndarray:
    water, views = (maps == 1).sum(0, np.uint16), (maps <= 1).sum(0, np.uint16)
    return np.where(views >= fewest_views, water / views.clip(1).astype(np.float32), np.float32("nan"))


def _written(
    tiles: Iterable[tuple[Window, _Tile]], series: Series, run: Run
) -> Iterator[tuple[Window, _Tile]]:
    """Pass tiles on, writing FREQUENCY and CHANGE from them."""
    layouts = {
        "frequency": RasterFormat.of_values(_RAMP, ["frequency"]),
        "change": RasterFormat.of_classes(CHANGES),
    }
    with contextlib.ExitStack() as stack:
        writers = {
            name: stack.enter_context(write_raster(run, name, series.grid, layout))
            for name, layout in layouts.items()
            if run.outputs.wanted(name)
        }
        for window, tile in tiles:
            for name, writer in writers.items():
                writer.write(getattr(tile, name), window)
            yield window, tile


def _write_table(job: WaterDynamics, run: Run, dates: list[date], by_date_m2: np.ndarray) -> None:
    import pandas as pd

    from ...outputs.units import area_columns
    from ...outputs.vectors import write_vector

    columns: dict[str, Any] = {"date": list(map(str, dates))}
    for name, areas in zip(_COLUMNS, by_date_m2.T, strict=True):
        columns |= area_columns(areas, job.area_unit, name)
    write_vector(run, "table", pd.DataFrame(columns))


def _area_section(dates: list[date], hectares: np.ndarray) -> Section:
    water, land, hidden, hidden_wet = hectares.T
    lines = [
        Line("Seen", dates, water),
        Line("Possible, under cloud", dates, water, "#999999", upper=water + hidden_wet),
    ]
    shares = [f"{share:.0%}" for share in hidden / (water + land + hidden)]
    rows = list(zip(dates, water.tolist(), hidden_wet.tolist(), shares, strict=True))
    return Section(
        "Water area by date",
        table=Table(["Date", "Water seen, ha", "Hidden but wet on other dates, ha", "Area hidden"], rows),
        pictures=[("Water area", line_chart(lines[::-1], "ha"))],
    )
