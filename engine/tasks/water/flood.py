"""Flood extent: water after that was land before."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from rasterio.windows import Window

from ....jobs.errors import InputError
from ....jobs.water_change import FloodExtent
from ...imagery.series import open_image
from ...imagery.terrain import Terrain, steepest_descent
from ...inference.model_file import open_model
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...outputs.areas import describe_area
from ...outputs.class_map import ClassMap, ClassTile
from ...outputs.legend import UNOBSERVED, LegendEntry
from ...outputs.report import Section, write_report
from ...run import Run
from .image import LIMITS, WaterImage, WaterMapper

DRY, WATER_BEFORE, FLOODED = LEGEND = (
    LegendEntry(0, "Dry", "#eee8d5"),
    LegendEntry(1, "Water before", "#0072b2"),
    LegendEntry(2, "Flooded", "#d55e00"),
)


def flood_classes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """From two water maps. Water that may or may not have been there before is unobserved."""
    cases = [before == 1, after == 0, (before == 0) & (after == 1)]
    return np.select(
        cases, np.array([WATER_BEFORE.code, DRY.code, FLOODED.code], np.uint8), np.uint8(UNOBSERVED)
    )


def map_flood(job: FloodExtent, run: Run) -> dict[str, Any]:
    model = open_model(job.model, "water")
    images = _open(job, run)
    series = images["after"].series
    terrain = Terrain(job.dem, series.reader, run) if job.dem else None
    if not terrain and any(image.kind == "radar" for image in images.values()):
        run.warn("Without a DEM, radar shadow on hills can pass for water.")
    run.log(f"Model: {model.title}.")
    mappers = {
        name: WaterMapper(image, model, bool(terrain), job.device, run) for name, image in images.items()
    }
    halo, limit = max(mapper.halo for mapper in mappers.values()), np.tan(np.radians(job.max_slope))
    result, zones = ClassMap(run, series.place, LEGEND), None
    if job.zones:
        from .flood_zones import FloodZones

        zones = FloodZones(job.zones, series.grid)

    def read(window: Window) -> Arrays:
        arrays = {name: image.read(window) for name, image in images.items()}
        return {**arrays, "terrain": terrain.read(window)} if terrain else arrays

    def compute(arrays: Arrays, window: Window) -> ClassTile:
        ground, wanted = arrays.get("terrain"), result.wants_confidence
        (before, sure_before), (after, sure_after) = (
            mappers[name].classify(arrays[name], ground, window, wanted) for name in ("before", "after")
        )
        if ground is not None:
            steep = steepest_descent(ground, halo) > limit
            before, after = (
                np.where(steep & (classes == 1), np.uint8(0), classes) for classes in (before, after)
            )
        classes, confidence = flood_classes(before, after), None
        if sure_before is not None and sure_after is not None:
            confidence = np.where(before == 1, sure_before, sure_after * np.where(after == 1, sure_before, 1))
        tile = result.tile(classes, confidence, window)
        if zones:
            zones.add(tile.classes, window)
        return tile

    tiling = Tiling.following(
        series.leading_band, series.grid, sum(len(image.bands) for image in images.values())
    )
    result.write(map_tiles(series.grid, tiling, read, compute, halo, run.progress))
    for mapper in mappers.values():
        mapper.check_familiarity(run)
    by_zone = [zones.write(job, run)] if zones else []
    if job.report:
        pictures = [(name.title(), mapper.picture()) for name, mapper in mappers.items()]
        limits = " ".join(LIMITS[kind] for kind in dict.fromkeys(image.kind for image in images.values()))
        sections = [
            Section("Areas", table=result.area_table(job.area_unit)),
            Section(
                "Map", limits, pictures=[*pictures, ("Flood extent", result.preview.class_picture(LEGEND))]
            ),
        ]
        flooded = describe_area(result.areas_m2[FLOODED.code], job.area_unit)
        write_report(run, f"The flood covers {flooded}.", sections + by_zone, model)
    return {
        "FLOODED_AREA_HA": result.hectares(FLOODED.code),
        "UNOBSERVED_AREA_HA": result.hectares(UNOBSERVED),
    }


def _open(job: FloodExtent, run: Run) -> dict[str, WaterImage]:
    """Both images, on the grid of the flood's."""
    run.log(f"After: {job.after.title}.")
    after = WaterImage(open_image(job.after, job, run, job.after_date, "AFTER_DATE"), run)
    run.log(f"Before: {job.before.title}.")
    options = replace(job, bands=job.before_bands or job.bands)
    later = after.series.dates[0]

    def usual(dates: list[date]) -> date:
        # In a series that holds the flood, the dates just before it may be flooded already.
        return (
            min(dates) if later in dates else max((day for day in dates if day < later), default=min(dates))
        )

    before = open_image(job.before, options, run, job.before_date, "BEFORE_DATE", usual, after.series.place)
    earlier = before.dates[0]
    if date.min < later < earlier:
        raise InputError(f"BEFORE ({earlier}) is later than AFTER ({later}). Swap the two images.")
    if before.leading_band == after.series.leading_band:
        raise InputError("BEFORE and AFTER are the same image. Choose one from before the flood.")
    return {"before": WaterImage(before, run), "after": after}
