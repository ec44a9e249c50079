"""Groups of parameters that several jobs have."""

from __future__ import annotations

from typing import Any, ClassVar

from .job import Job
from .layer import Layer
from .parameters import Extent, Kind, parameter

# Square metres in one unit.
AREA_UNITS = {
    "ha": 1e4,
    "acres": 4046.8564224,
    "m2": 1.0,
    "km2": 1e6,
    "ft2": 0.09290304,
    "yd2": 0.83612736,
    "mi2": 2589988.110336,
}


def model_parameter(task: str) -> Any:
    text = "A model from the library, or a .fieldlens file. Empty means the bundled model."
    return parameter(Kind.MODEL, "Model", text, of=task)


def label_map_parameter() -> Any:
    text = "Such as Idle=fallow; 61=fallow; X=- where - leaves a value out."
    return parameter(Kind.TEXT, "Your values as classes", text)


def confidence_parameter() -> Any:
    return parameter(
        Kind.RASTER_OUTPUT, "Confidence", "The probability, from 0 to 1, that a pixel's class is right."
    )


class PlaceOptions(Job):
    """Where to work."""

    extent: Extent | None = parameter(Kind.EXTENT, "Limit to extent", "Work only inside this rectangle.")
    area: Layer | None = parameter(Kind.POLYGONS, "Limit to polygons", "Work only inside these polygons.")


class ImageryOptions(PlaceOptions):
    """What settles an image whose bands or numbers cannot be recognised."""

    bands: str | None = parameter(
        Kind.TEXT,
        "Bands (only if they are not recognised)",
        "The bands in file order, such as blue,green,red,nir, with - for one to skip; or their numbers, "
        "such as green=3,nir=8; or the sensor, such as landsat-8.",
        advanced=True,
    )
    scale: float | None = parameter(
        Kind.NUMBER,
        "Scale (reflectance = value x scale + offset)",
        "Overrides the scale found in the metadata or the pixels. Sentinel-2 uses 0.0001.",
        advanced=True,
        minimum=0,
    )
    offset: float | None = parameter(
        Kind.NUMBER,
        "Offset",
        "Overrides the offset, in reflectance. Sentinel-2 has -0.1 since 2022, unless the provider removed it.",
        advanced=True,
    )
    mask: Layer | None = parameter(
        Kind.RASTER,
        "Cloud mask (replaces the product's own)",
        "An SCL, QA_PIXEL, Fmask or UDM2 layer, or any raster that is 0 where the view is clear.",
        advanced=True,
    )
    date_order: str | None = parameter(
        Kind.CHOICE,
        "Order of day and month",
        "Needed only where every date reads both ways, as 03/04/2021 does.",
        options=("day-first", "month-first"),
        advanced=True,
    )


class TableOptions(Job):
    """Which columns of a table hold the unit and the date."""

    id_field: str | None = parameter(
        Kind.TEXT, "Id column", "Joins a table to the fields. Empty means id or field_id.", advanced=True
    )
    date_field: str | None = parameter(Kind.TEXT, "Date column", "Empty means date.", advanced=True)


class SeriesOptions(ImageryOptions, TableOptions):
    """A series of images or a table of one, and the fields that it is about."""

    inputs: tuple[Layer, ...] = parameter(
        Kind.LAYERS,
        "Dated images, or a table",
        "A layer per date, a layer per band with dates as band names, a prepared series, or a table with a "
        "row per field and date.",
        required=True,
    )
    fields: Layer | None = parameter(
        Kind.POLYGONS, "Fields", "Gives a result per field, in a copy of this layer."
    )


class DeviceOptions(Job):
    """Where a network runs."""

    device: str = parameter(
        Kind.CHOICE,
        "Device",
        "auto uses an NVIDIA GPU when a trial run on it succeeds, and otherwise the CPU.",
        "auto",
        options=("auto", "cuda", "cpu"),
        advanced=True,
    )


class InferenceOptions(DeviceOptions):
    """Where the tiles of a map are computed."""

    scheduler: str | None = parameter(
        Kind.TEXT,
        "Dask scheduler",
        "The address of a cluster on a trusted network, such as tcp://host:8786. Its workers need FieldLens, "
        "and the inputs under the same paths.",
        advanced=True,
    )


class ReportOptions(Job):
    """The report, and the unit of its areas."""

    area_unit: str | None = parameter(
        Kind.CHOICE,
        "Area unit besides hectares",
        "In QGIS, empty means the project's unit.",
        options=tuple(AREA_UNITS),
        advanced=True,
    )
    report: str | None = parameter(
        Kind.REPORT_OUTPUT,
        "Report",
        "One HTML file with the figures, a picture and the settings.",
        by_default=True,
    )


class TrainingOptions(DeviceOptions):
    """What every training job has. A subclass adds the task's inputs and ``base_model``.

    Attributes:
        classes: The names that labels are mapped to. Empty where the labels bring their own.
        takes_new_classes: Whether LABEL_MAP may add to them.
        applied_by: The job that maps with the trained model. Inputs of the same name carry over to it.
    """

    classes: ClassVar[tuple[str, ...]] = ()
    takes_new_classes: ClassVar[bool] = False
    applied_by: ClassVar[type[Job]]
    results: ClassVar[dict[str, str]] = {"SCORE": "Score of the new model", "BASE_SCORE": "Score of the base"}

    labels: Layer = parameter(
        Kind.LAYER,
        "Labels",
        "Points, polygons or a raster. Places without a label are not used.",
        required=True,
    )
    label_field: str | None = parameter(
        Kind.COLUMN, "Label column", "The column with the class.", of="labels"
    )
    label_map: str | None = label_map_parameter()
    preset: str = parameter(
        Kind.CHOICE,
        "Network size",
        "fast fine-tunes the base model. paper trains a network of the published size, which is much slower.",
        "fast",
        options=("fast", "paper"),
        advanced=True,
    )
    epochs: int = parameter(
        Kind.INTEGER,
        "Most epochs",
        "Training stops earlier once it no longer improves.",
        30,
        minimum=1,
        advanced=True,
    )
    seed: int = parameter(
        Kind.INTEGER, "Random seed", "The same seed gives the same model.", 0, minimum=0, advanced=True
    )
    output: str = parameter(Kind.MODEL_OUTPUT, "Trained model", "The new .fieldlens file.", required=True)


def base_model_parameter(task: str) -> Any:
    text = "The model to start from. Empty means the bundled model, and none means random weights."
    return parameter(Kind.MODEL, "Base model", text, of=task)
