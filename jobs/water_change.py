"""Jobs that compare water between dates."""

from __future__ import annotations

import datetime
from typing import ClassVar

from .layer import Layer
from .parameters import Kind, parameter
from .shared import ImageryOptions, InferenceOptions, ReportOptions, confidence_parameter, model_parameter
from .water import dem_parameter

_IMAGE_HELP = "An optical image or terrain-corrected Sentinel-1. From a series, the {} date is used."


class FloodExtent(ImageryOptions, InferenceOptions, ReportOptions):
    """Maps what is under water now that was dry before, and the hectares flooded in each zone.

    Each image may be optical or radar. Give a DEM with radar, since it rules out steep ground and radar
    shadow. Radar misses water in towns and under trees.
    """

    command = "flood-extent"
    title = "Flood extent"
    runner = "engine.tasks.water.flood:map_flood"
    results: ClassVar[dict[str, str]] = {
        "FLOODED_AREA_HA": "Flooded area (ha)",
        "UNOBSERVED_AREA_HA": "Unobserved area (ha)",
    }

    before: Layer = parameter(
        Kind.RASTER, "Image before the flood", _IMAGE_HELP.format("first"), required=True
    )
    after: Layer = parameter(Kind.RASTER, "Image of the flood", _IMAGE_HELP.format("last"), required=True)
    dem: Layer | None = dem_parameter()
    zones: Layer | None = parameter(
        Kind.POLYGONS, "Zones", "Districts or fields, each of which gets its flooded area."
    )
    model: str | None = model_parameter("water")
    max_slope: float = parameter(
        Kind.NUMBER,
        "Steepest flooded ground (degrees)",
        "Used with a DEM.",
        5.0,
        minimum=0,
        maximum=90,
        advanced=True,
    )
    before_date: datetime.date | None = parameter(
        Kind.DATE,
        "Date before",
        "Picks a date of a series. Empty means the last before the flood, or the first if the series holds it.",
        advanced=True,
    )
    after_date: datetime.date | None = parameter(
        Kind.DATE, "Date of the flood", "Picks a date of a series. Empty means the last.", advanced=True
    )
    before_bands: str | None = parameter(
        Kind.TEXT,
        "Bands of the image before",
        "Where they differ from those of the flood image.",
        advanced=True,
    )
    output: str = parameter(
        Kind.RASTER_OUTPUT, "Flood extent", "0 dry, 1 water before, 2 flooded, 255 unobserved.", required=True
    )
    confidence: str | None = confidence_parameter()
    zones_output: str | None = parameter(
        Kind.VECTOR_OUTPUT, "Flooding by zone", "A copy of the zones with their areas.", by_default=True
    )


class WaterDynamics(ImageryOptions, InferenceOptions, ReportOptions):
    """Shows where water is permanent, seasonal or ephemeral, and how its area moved over a series of images.

    Only clear views count, and the table shows how much cloud hid on each date.
    """

    command = "water-dynamics"
    title = "Water dynamics"
    runner = "engine.tasks.water.dynamics:map_dynamics"
    results: ClassVar[dict[str, str]] = {
        "PERMANENT_AREA_HA": "Permanent water (ha)",
        "SEASONAL_AREA_HA": "Seasonal water (ha)",
        "GAIN_HA": "Water gained (ha)",
        "LOSS_HA": "Water lost (ha)",
    }

    inputs: tuple[Layer, ...] = parameter(
        Kind.LAYERS, "Dated images", "A layer per date or a prepared series, optical or radar.", required=True
    )
    dem: Layer | None = dem_parameter()
    model: str | None = model_parameter("water")
    min_views: int = parameter(
        Kind.INTEGER,
        "Fewest clear views",
        "A pixel seen less often is unobserved.",
        3,
        minimum=1,
        advanced=True,
    )
    period_days: int | None = parameter(
        Kind.INTEGER,
        "Length of the first and last period (days)",
        "For gain and loss. Empty means a year, or a third of a series shorter than two years.",
        minimum=1,
        advanced=True,
    )
    output: str = parameter(
        Kind.RASTER_OUTPUT,
        "Water regime",
        "0 never, 1 ephemeral, 2 seasonal, 3 permanent, 255 unobserved.",
        required=True,
    )
    frequency: str | None = parameter(
        Kind.RASTER_OUTPUT,
        "Water frequency",
        "The share of clear views with water, from 0 to 1.",
        by_default=True,
    )
    change: str | None = parameter(
        Kind.RASTER_OUTPUT,
        "Gain and loss",
        "0 land, 1 lost, 2 gained, 3 water in both periods, 255 unobserved.",
    )
    table: str | None = parameter(
        Kind.VECTOR_OUTPUT, "Water area by date", "With the area hidden by cloud.", by_default=True
    )
