"""Jobs that map water on one image."""

from __future__ import annotations

import datetime
from typing import Any, ClassVar

from .layer import Layer
from .parameters import Kind, parameter
from .shared import (
    ImageryOptions,
    InferenceOptions,
    ReportOptions,
    TrainingOptions,
    base_model_parameter,
    confidence_parameter,
    model_parameter,
)


def dem_parameter() -> Any:
    return parameter(
        Kind.RASTER, "Elevation in metres", "A DEM on any grid. It helps to tell shaded slopes from water."
    )


class WaterInputs(ImageryOptions):
    input: Layer = parameter(
        Kind.RASTER,
        "Satellite image",
        "An optical image with at least blue, green, red and near-infrared, or terrain-corrected Sentinel-1. "
        "Any one band of a product is enough: the others and the cloud mask are found beside it.",
        required=True,
    )
    dem: Layer | None = dem_parameter()
    date: datetime.date | None = parameter(
        Kind.DATE,
        "Date (if the image is a series)",
        "Which date of a series to use. Empty means the last.",
        advanced=True,
    )


class WaterExtent(WaterInputs, InferenceOptions, ReportOptions):
    """Maps open water on one optical or radar image, and measures its area.

    Bands, scale and cloud mask are recognised for Sentinel-2, Landsat, HLS, PlanetScope and Sentinel-1.
    Cloud and missing data become nodata, never land.
    """

    command = "water-extent"
    title = "Water extent"
    runner = "engine.tasks.water.extent:map_water"
    results: ClassVar[dict[str, str]] = {
        "WATER_AREA_HA": "Water area (ha)",
        "LAND_AREA_HA": "Land area (ha)",
        "UNOBSERVED_AREA_HA": "Unobserved area (ha)",
    }

    model: str | None = model_parameter("water")
    min_area_ha: float = parameter(
        Kind.NUMBER,
        "Smallest water polygon (ha)",
        "Smaller water bodies stay in the raster and the total, but get no polygon.",
        0.1,
        minimum=0,
    )
    output: str = parameter(
        Kind.RASTER_OUTPUT, "Water extent", "0 land, 1 water, 255 unobserved.", required=True
    )
    confidence: str | None = confidence_parameter()
    polygons: str | None = parameter(
        Kind.VECTOR_OUTPUT, "Water bodies", "A polygon per water body, with its area."
    )


class TrainWater(WaterInputs, TrainingOptions):
    """Fine-tunes a water model on your own labels: water and land, or 1 and 0.

    Whole polygons or blocks are held out, and the log compares the new model with the base on them.
    """

    command = "train water"
    title = "Train a water model"
    runner = "models.tasks.water:train_water"
    classes = ("land", "water")
    applied_by = WaterExtent

    base_model: str | None = base_model_parameter("water")
