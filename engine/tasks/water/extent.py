"""Water extent on one image."""

from typing import Any

from rasterio.windows import Window

from ....jobs.water import WaterExtent
from ...imagery.series import open_image
from ...imagery.terrain import Terrain
from ...inference.model_file import open_model
from ...inference.tiling import Arrays, Tiling, map_tiles
from ...outputs.areas import describe_area
from ...outputs.class_map import ClassMap, ClassTile
from ...outputs.legend import UNOBSERVED, LegendEntry
from ...outputs.report import Section, write_report
from ...outputs.styles import feature_style
from ...run import Run
from .image import LIMITS, WaterImage, WaterMapper

LAND, WATER = LEGEND = (LegendEntry(0, "Land", "#eee8d5"), LegendEntry(1, "Water", "#0072b2"))


def map_water(job: WaterExtent, run: Run) -> dict[str, Any]:
    model = open_model(job.model, "water")
    image = WaterImage(open_image(job.input, job, run, job.date), run)
    grid, terrain = image.series.grid, Terrain(job.dem, image.series.reader, run) if job.dem else None
    run.log(f"Model: {model.title}.")
    mapper, result = (
        WaterMapper(image, model, bool(terrain), job.device, run),
        ClassMap(run, image.series.place, LEGEND),
    )

    def read(window: Window) -> Arrays:
        return {"values": image.read(window), **({"terrain": terrain.read(window)} if terrain else {})}

    def compute(arrays: Arrays, window: Window) -> ClassTile:
        return result.tile(
            *mapper.classify(arrays["values"], arrays.get("terrain"), window, result.wants_confidence), window
        )

    tiling = Tiling.following(image.series.leading_band, grid, len(image.bands))
    result.write(map_tiles(grid, tiling, read, compute, mapper.halo, run.progress))
    mapper.check_familiarity(run)
    if job.polygons:
        _write_polygons(job, run, result)
    if job.report:
        pictures = [("The image", mapper.picture()), ("Water extent", result.preview.class_picture(LEGEND))]
        sections = [
            Section("Areas", table=result.area_table(job.area_unit)),
            Section("Map", LIMITS[image.kind], pictures=pictures),
        ]
        write_report(
            run, f"Water covers {describe_area(result.areas_m2[WATER.code], job.area_unit)}.", sections, model
        )
    codes = {"WATER_AREA_HA": WATER.code, "LAND_AREA_HA": LAND.code, "UNOBSERVED_AREA_HA": UNOBSERVED}
    return {name: result.hectares(code) for name, code in codes.items()}


def _write_polygons(job: WaterExtent, run: Run, result: ClassMap) -> None:
    from ...outputs.polygons import class_polygons
    from ...outputs.vectors import write_vector

    bodies = class_polygons(result.path, [WATER.code], job.min_area_ha, job.area_unit)
    bodies.insert(0, "class", "water")
    run.log(f"{len(bodies):,} water bodies of at least {job.min_area_ha:g} ha.")
    write_vector(run, "polygons", bodies, feature_style((WATER,)), geometry_type="Polygon")
