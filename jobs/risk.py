"""Jobs that zone risk from climate, soil, vegetation, crop and human-pressure layers."""

from __future__ import annotations

import datetime
from typing import Any, ClassVar

from .layer import Layer
from .parameters import Kind, parameter
from .shared import (
    ImageryOptions,
    InferenceOptions,
    PlaceOptions,
    ReportOptions,
    TableOptions,
    TrainingOptions,
    base_model_parameter,
    confidence_parameter,
    model_parameter,
)


def _source(label: str, text: str) -> Any:
    return parameter(
        Kind.LAYERS, label, f"{text} Rasters, tables or polygon attributes, on any grid and calendar."
    )


def _advanced(kind: Kind, label: str, text: str, default: Any = None, **details: Any) -> Any:
    return parameter(kind, label, text, default, advanced=True, **details)


class RiskInputs(PlaceOptions, TableOptions):
    climate: tuple[Layer, ...] = _source("Climate", "Such as precipitation and temperature.")
    soil: tuple[Layer, ...] = _source("Soil and terrain", "Such as soil moisture, texture and slope.")
    vegetation: tuple[Layer, ...] = _source("Vegetation", "Such as NDVI.")
    crop: tuple[Layer, ...] = _source(
        "Crops", "Land cover or cropland share also gives the cropland at risk."
    )
    pressure: tuple[Layer, ...] = _source("Human pressure", "Population also gives the people at risk.")
    zones: Layer | None = parameter(
        Kind.POLYGONS, "Zones", "Districts, catchments or fields. Tables join them by id."
    )
    variables: str | None = parameter(
        Kind.TEXT,
        "Variables (only if they are not recognised)",
        "What a layer or column holds, such as RR=precipitation; sm=soil moisture z-score; geology=categorical; "
        "pop=people per km2; notes=- where - leaves it out.",
    )
    baseline_start: int | None = _advanced(
        Kind.INTEGER, "First year of normal", "Anomalies are measured against these years. Empty means all."
    )
    baseline_end: int | None = _advanced(
        Kind.INTEGER, "Last year of normal", "Empty means the last there is."
    )
    date_order: str | None = parameter(**vars(ImageryOptions.parameters()["date_order"]))


class RiskZoning(RiskInputs, InferenceOptions, ReportOptions):
    """Ranks places by how often their risk is high, and names the source that drives it.

    The bundled model maps drought from any of precipitation, temperature, NDVI and soil moisture, with at least
    five years of history or as z-scores. For another hazard, use Train a risk model.

    One month is a status and not a zoning. Set a date to get that month's classes instead.
    """

    command = "risk-zoning"
    title = "Risk zoning"
    runner = "engine.tasks.risk.zoning:zone_risk"
    results: ClassVar[dict[str, str]] = {"HIGH_RISK_AREA_HA": "Area at high risk (ha)"}

    date: datetime.date | None = parameter(
        Kind.DATE,
        "Status on this date",
        "Gives the classes of that month. Empty gives a zoning of the period.",
    )
    start: datetime.date | None = parameter(Kind.DATE, "Period from", "Empty means the start of the data.")
    end: datetime.date | None = parameter(Kind.DATE, "Period to", "Empty means the end of the data.")
    months: str | None = parameter(
        Kind.TEXT, "Months of the year", "Counts only these, such as 6,7,8 or 11-3. Empty means all."
    )
    model: str | None = model_parameter("risk")
    every_date: bool = parameter(
        Kind.FLAG, "A row for every month", "Gives each zone's status in every month of the period.", False
    )
    high_class: int | None = _advanced(
        Kind.INTEGER,
        "Lowest class that counts as high risk",
        "Empty means the upper half of the model's classes. For drought that is 3, severe (D2).",
        minimum=1,
    )
    breaks: str = _advanced(
        Kind.TEXT, "Limits between the five levels", "In percent of the months at high risk.", "10,15,20,25"
    )
    crop_classes: str | None = _advanced(
        Kind.TEXT,
        "Land-cover values that are cropland",
        "Such as 12,14. Those of MODIS and ESA are recognised.",
    )
    index_months: int = _advanced(
        Kind.INTEGER, "Months in SPI and SPEI", "How many months they add up.", 3, minimum=1, maximum=48
    )
    output: str | None = parameter(
        Kind.RASTER_OUTPUT,
        "Risk",
        "0 is the lowest level, and 255 unobserved. Needs a raster source.",
        by_default=True,
    )
    score: str | None = parameter(
        Kind.RASTER_OUTPUT,
        "Risk score",
        "From 0 to 1: the share of months at high risk, or for a status the expected class.",
    )
    confidence: str | None = confidence_parameter()
    driver: str | None = parameter(
        Kind.RASTER_OUTPUT, "Leading driver", "0 climate, 1 soil, 2 vegetation, 3 crop, 4 pressure, 5 none."
    )
    indices: str | None = parameter(
        Kind.RASTER_OUTPUT,
        "Drought indices",
        "SPI, SPEI, VCI and VHI of the date, or of the period's last month.",
    )
    zones_output: str | None = parameter(
        Kind.VECTOR_OUTPUT, "Risk by zone", "A row per zone, or per id of a table.", by_default=True
    )


class TrainRisk(RiskInputs, TrainingOptions):
    """Trains a risk model for any hazard, from ordered classes, event points or a number such as yield loss.

    Labels with a date or a year get a model that reads the 12 months up to each. The latest years, or else
    whole areas, are held out to score it. Every variable of the sources is used, so leave out any that is
    derived from the labels.
    """

    command = "train risk"
    title = "Train a risk model"
    runner = "models.tasks.risk:train_risk"
    takes_new_classes = True
    applied_by = RiskZoning

    base_model: str | None = parameter(
        **{
            **vars(base_model_parameter("risk").metadata["parameter"]),
            "help": "The model to start from. Empty means the bundled one for Drought Monitor classes, and random "
            "weights for any other hazard.",
        }
    )
    hazard: str | None = parameter(
        Kind.TEXT, "Name of the hazard", "For titles. Empty means the label column."
    )
    class_order: str | None = parameter(
        Kind.TEXT,
        "Classes from lowest to highest risk",
        "Such as stable; creeping; active. Numbers need none.",
    )
    low_is_risk: bool = parameter(Kind.FLAG, "Low numbers mean high risk", "As with yield.", False)
    lead: int = parameter(
        Kind.INTEGER,
        "Months ahead",
        "Learns the risk this long after the last input.",
        0,
        minimum=0,
        maximum=24,
    )
    constraints: str | None = parameter(
        Kind.TEXT,
        "What is known to raise the risk",
        "Such as slope=more; precipitation=less. Training penalises a model that says otherwise.",
    )
    season_end: int = _advanced(
        Kind.INTEGER,
        "Month that a yearly label belongs to",
        "Such as the harvest.",
        12,
        minimum=1,
        maximum=12,
    )
    temporal: str = _advanced(
        Kind.CHOICE,
        "Temporal module",
        "How a new network reads the months.",
        "gru",
        options=("gru", "transformer"),
    )
