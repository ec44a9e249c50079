"""Jobs that read a series of crop growth: stage, forecast and the user's own land cover classes."""

from __future__ import annotations

import datetime
from typing import Any, ClassVar

from .layer import Layer
from .parameters import Kind, parameter
from .shared import (
    InferenceOptions,
    ReportOptions,
    SeriesOptions,
    TrainingOptions,
    base_model_parameter,
    confidence_parameter,
    model_parameter,
)


def _fields_output(label: str) -> Any:
    text = "A copy of the fields, or a row per id of a table, with the result of each."
    return parameter(Kind.VECTOR_OUTPUT, label, text, by_default=True)


class CropMapping(SeriesOptions, InferenceOptions, ReportOptions):
    """What the three mapping jobs have. Each gives these parameters its own wording."""

    date: datetime.date | None = parameter(Kind.DATE, "Date", "The day asked about.")
    output: str | None = parameter(Kind.RASTER_OUTPUT, "Map", "A result per pixel.")
    fields_output: str | None = _fields_output("Fields")


class StageInputs(SeriesOptions):
    crop_type: str = parameter(
        Kind.CHOICE,
        "Crop type, if all fields share it",
        "The same greenness is an earlier stage in wheat than in maize. unknown judges by the shape of the curve.",
        "unknown",
        options=("unknown", "winter-cereal", "maize-or-soybean"),
    )


class CropStage(StageInputs, CropMapping):
    """Maps the growth stage on one day, from the images up to that day: early, development, full canopy or senescent.

    Give bands, NDVI or EVI, starting before the crop emerged. Fields also get the day on which each stage
    began, and how far ahead of the same crop they are. Land with no crop cycle is nodata.
    """

    command = "crop-stage"
    title = "Crop stage"
    runner = "engine.tasks.crops.stage:map_stage"

    date: datetime.date | None = parameter(
        Kind.DATE, "Date", "The day asked about. Later images are not read. Empty means the last one seen."
    )
    crop_field: str | None = parameter(
        Kind.TEXT,
        "Crop column",
        "Fields are compared with others of the same crop. Empty means crop, if there is one.",
    )
    model: str | None = model_parameter("crop-stage")
    output: str | None = parameter(
        Kind.RASTER_OUTPUT,
        "Crop stage",
        "0 early, 1 development, 2 full canopy, 3 senescent, 255 unobserved or no crop cycle.",
        by_default=True,
    )
    fields_output: str | None = _fields_output("Crop stage by field")
    confidence: str | None = confidence_parameter()
    series_output: str | None = parameter(
        Kind.RASTER_OUTPUT, "Crop stage at every date", "A band per date, set up for the temporal controller."
    )


class NdviForecast(CropMapping):
    """Forecasts NDVI on a later day, with an interval that should hold 90% of the outcomes.

    Give NDVI, or red and near-infrared. Up to two years are read, and earlier seasons help. The forecast
    knows nothing of coming weather or of a farmer's plans.
    """

    command = "ndvi-forecast"
    title = "NDVI forecast"
    runner = "engine.tasks.crops.ndvi_forecast:forecast_ndvi"
    results: ClassVar[dict[str, str]] = {"MEAN_NDVI": "Mean forecast"}

    date: datetime.date | None = parameter(
        Kind.DATE,
        "Date to forecast",
        "At most 64 days after the last image. Only earlier images are read. Empty means one usual step later.",
    )
    model: str | None = model_parameter("ndvi-forecast")
    output: str | None = parameter(
        Kind.RASTER_OUTPUT, "NDVI forecast", "Three bands: forecast, lower and upper.", by_default=True
    )
    fields_output: str | None = _fields_output("NDVI forecast by field")


class LandCoverInputs(SeriesOptions):
    auxiliary: tuple[Layer, ...] = parameter(
        Kind.LAYERS,
        "Soil or weather layers",
        "Rasters of quantities, such as clay content or the season's rain. With a table as input, tables with "
        "a row per id.",
    )
    date: datetime.date | None = parameter(
        Kind.DATE, "Last date", "Later images are not read. Empty means the whole series.", advanced=True
    )


class LandCover(LandCoverInputs, CropMapping):
    """Maps your own classes, such as crop or wetland types, from a season of images.

    It needs a model from Train a land cover model, and images of the same bands and months.
    """

    command = "land-cover"
    title = "Land cover"
    runner = "engine.tasks.crops.land_cover:map_land_cover"

    model: str | None = parameter(
        Kind.MODEL, "Model", "One that Train a land cover model made. None is bundled.", of="land-cover"
    )
    output: str | None = parameter(
        Kind.RASTER_OUTPUT, "Land cover", "The model's classes from 0, and 255 unobserved.", by_default=True
    )
    fields_output: str | None = _fields_output("Land cover by field")
    confidence: str | None = confidence_parameter()


class TrainCropStage(StageInputs, TrainingOptions):
    """Fine-tunes the crop stage model on dated observations: stage names or BBCH codes.

    Whole fields or blocks are held out, and the log compares the new model with the base on them.
    """

    command = "train crop-stage"
    title = "Train a crop stage model"
    runner = "models.tasks.crop_stage:train_crop_stage"
    classes = ("early", "development", "full canopy", "senescent", "no crop cycle")
    applied_by = CropStage

    label_date_field: str | None = parameter(
        Kind.COLUMN, "Label date column", "The day of each observation. Empty means date.", of="labels"
    )
    date: datetime.date | None = parameter(
        Kind.DATE, "Date of all labels", "For labels that have no date column.", advanced=True
    )
    base_model: str | None = base_model_parameter("crop-stage")


class TrainNdviForecast(SeriesOptions, TrainingOptions):
    """Fine-tunes the NDVI forecast on your own series. It needs no labels.

    The last quarter of the dates is held out, to compare the new model with the base and to set its interval.
    """

    command = "train ndvi-forecast"
    title = "Train an NDVI forecast model"
    runner = "models.tasks.ndvi_forecast:train_forecast"
    applied_by = NdviForecast

    labels: Layer | None = parameter(  # type: ignore[assignment]
        Kind.LAYER, "Labels (not used)", "Each observation is the label of those before it.", advanced=True
    )
    base_model: str | None = base_model_parameter("ndvi-forecast")


class TrainLandCover(LandCoverInputs, TrainingOptions):
    """Trains a model of your own classes, such as crop or wetland types, on a season of images.

    Whole fields or blocks are held out, and the log gives the score on them.
    """

    command = "train land-cover"
    title = "Train a land cover model"
    runner = "models.tasks.land_cover:train_land_cover"
    takes_new_classes = True
    applied_by = LandCover

    base_model: str | None = parameter(
        Kind.MODEL,
        "Base model",
        "An earlier model of yours to start from. Empty means none.",
        of="land-cover",
    )
