"""Jobs that sample a map and measure its accuracy."""

from __future__ import annotations

from typing import ClassVar

from .errors import InputError
from .job import Job
from .layer import Layer
from .parameters import Kind, parameter
from .shared import ReportOptions, label_map_parameter


class MapInput(Job):
    input: Layer = parameter(
        Kind.LAYER, "Map", "A class raster, or a layer of classified fields.", required=True
    )
    class_field: str | None = parameter(
        Kind.COLUMN, "Class column of a field layer", "Empty means class.", of="input", advanced=True
    )


class SamplePoints(MapInput):
    """Draws points to label: a stratified random sample for Assess accuracy, or the places to label next.

    With a confidence layer, the points are the least certain, well-spread places. Those are good for training,
    but would bias an assessment. Fill in the label column of each point.
    """

    command = "sample-points"
    title = "Sample points"
    runner = "engine.tasks.sample_points:sample_points"

    count: int = parameter(
        Kind.INTEGER,
        "Number of points",
        "Rare classes get more than their share.",
        150,
        minimum=1,
        maximum=100_000,
    )
    confidence: Layer | None = parameter(
        Kind.RASTER, "Confidence (to find the least certain places)", "The confidence output of the same run."
    )
    least_certain: bool = parameter(
        Kind.FLAG,
        "Least certain fields",
        "For a field layer: use its confidence column in the same way.",
        False,
    )
    seed: int = parameter(
        Kind.INTEGER, "Random seed", "The same seed gives the same points.", 0, minimum=0, advanced=True
    )
    output: str = parameter(
        Kind.VECTOR_OUTPUT, "Points to label", "Points with an empty label column.", required=True
    )


class AssessAccuracy(MapInput, ReportOptions):
    """Compares a map with reference labels, and estimates each class's true area with a 95% interval.

    The estimates follow Olofsson et al. (2014). They hold for a random sample, as Sample points draws it, and
    for labels that the model was not trained on.
    """

    command = "assess-accuracy"
    title = "Assess accuracy"
    runner = "engine.tasks.accuracy:assess_accuracy"
    results: ClassVar[dict[str, str]] = {"OVERALL_ACCURACY": "Overall accuracy (0 to 1)"}

    reference: Layer = parameter(
        Kind.LAYER, "Reference labels", "Points, polygons or a raster.", required=True
    )
    label_field: str | None = parameter(
        Kind.COLUMN, "Label column", "Empty means label or class.", of="reference"
    )
    label_map: str | None = label_map_parameter()
    table: str | None = parameter(
        Kind.VECTOR_OUTPUT,
        "Accuracy by class",
        "The confusion matrix, the scores and the areas.",
        by_default=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.input == self.reference and (self.label_field or "class") == (self.class_field or "class"):
            raise InputError(
                "INPUT and REFERENCE are the same. Choose the reference labels, or their LABEL_FIELD."
            )
