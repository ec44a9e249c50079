"""Water extent on one image."""

from typing import Any

import numpy as np
from rasterio.windows import Window

from ...jobs.water import WaterExtent, WaterInputs
from ..imagery.series import Series, open_image
from ..imagery.terrain import Terrain
from ..inference.blocks import trim
from ..inference.model_file import open_model
from ..inference.tiling import Arrays, Tiling, map_tiles
from ..outputs.areas import describe_area
from ..outputs.class_map import ClassMap, ClassTile
from ..outputs.legend import UNOBSERVED, LegendEntry
from ..outputs.preview import Preview
from ..outputs.report import Section, write_report
from ..outputs.styles import feature_style
from ..run import Run
from .water_network import NEEDED, WaterNetwork, confidence_of, image_kind, usable_bands

LAND, WATER = LEGEND = (LegendEntry(0, "Land", "#eee8d5"), LegendEntry(1, "Water", "#0072b2"))
LIMITS = {
    "optical": "Water under trees, ice and streams narrower than a pixel are missed. Deep shadow can pass for water.",
    "radar": "Radar misses water in towns, under trees and when wind roughens it. "
    "Smooth ground, such as sand or a runway, and radar shadow can pass for water.",
}


class WaterImage:
    """The image and the DEM of a water job, read the same way for mapping and for training."""

    def __init__(self, job: WaterInputs, run: Run) -> None:
        self.series: Series = open_image(job.input, job, run, job.date)
        self.kind = image_kind(self.series.bands)
        self.series.require(NEEDED[self.kind])
        self.bands = usable_bands(self.kind, self.series.bands)
        given = {role for scene in self.series.scenes[0] for role in scene.bands}
        ignored = (
            f" It ignores {', '.join(sorted(given - set(self.bands)))}." if given - set(self.bands) else ""
        )
        run.log(f"The model reads {', '.join(self.bands)}.{ignored}")
        self.terrain = Terrain(job.dem, self.series.reader, run) if job.dem else None

    def read(self, window: Window) -> Arrays:
        # Snow is seen, and it is not water.
        arrays = {"values": self.series.read(window, self.bands, hide_snow=False)[0]}
        return {**arrays, "terrain": self.terrain.read(window)} if self.terrain else arrays


def map_water(job: WaterExtent, run: Run) -> dict[str, Any]:
    model = open_model(job.model, "water")
    image = WaterImage(job, run)
    grid = image.series.grid
    run.log(f"Model: {model.title}.")
    network = WaterNetwork(model, image.bands, bool(image.terrain), job.device, run.log)
    result, seen = ClassMap(run, image.series.place, LEGEND), Preview(grid, len(image.bands))

    def compute(arrays: Arrays, window: Window) -> ClassTile:
        classes, logits = network.classify(**arrays)
        seen.add(trim(arrays["values"], network.card.halo), window)
        return result.tile(
            classes, confidence_of(logits, classes) if result.wants_confidence else None, window
        )

    tiling = Tiling.following(image.series.leading_band, grid, len(image.bands))
    result.write(map_tiles(grid, tiling, image.read, compute, network.card.halo, run.progress))
    network.familiarity().check(
        seen.samples(np.isfinite(seen.values).all(0) & np.isfinite(result.preview.values[0])), run
    )
    if job.polygons:
        _write_polygons(job, run, result)
    if job.report:
        sections = [
            Section("Areas", table=result.area_table(job.area_unit)),
            Section("Map", LIMITS[image.kind], pictures=_pictures(image, seen, result)),
        ]
        write_report(
            run, f"Water covers {describe_area(result.areas_m2[WATER.code], job.area_unit)}.", sections, model
        )
    codes = {"WATER_AREA_HA": WATER.code, "LAND_AREA_HA": LAND.code, "UNOBSERVED_AREA_HA": UNOBSERVED}
    return {name: result.hectares(code) for name, code in codes.items()}


def _write_polygons(job: WaterExtent, run: Run, result: ClassMap) -> None:
    from ..outputs.polygons import class_polygons
    from ..outputs.vectors import write_vector

    bodies = class_polygons(result.path, [WATER.code], job.min_area_ha, job.area_unit)
    bodies.insert(0, "class", "water")
    run.log(f"{len(bodies):,} water bodies of at least {job.min_area_ha:g} ha.")
    write_vector(run, "polygons", bodies, feature_style((WATER,)), geometry_type="Polygon")


def _pictures(image: WaterImage, seen: Preview, result: ClassMap) -> list[tuple[str, str]]:
    if image.kind == "radar":
        source = "VV backscatter", seen.colour_picture([0, 0, 0], -25, 0)
    else:
        source = "Natural colour", seen.colour_picture([2, 1, 0], 0, 0.3, gamma=0.65)
    return [source, ("Water extent", result.preview.class_picture(LEGEND))]
