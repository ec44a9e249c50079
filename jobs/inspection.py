"""The job behind the inspector."""

from __future__ import annotations

from .job import Job
from .parameters import Kind, parameter


class Inspect(Job):
    """Explains one pixel or field of a FieldLens result: its series, its class probabilities and what decided it.

    It reads the inputs that the result records, so they must still be where they were.
    """

    command = "inspect"
    title = "Inspect a result"
    runner = "engine.tasks.inspection:inspect_place"

    result: str = parameter(
        Kind.TEXT, "Result", "A GeoTIFF or a GeoPackage layer that FieldLens wrote.", required=True
    )
    x: float = parameter(Kind.NUMBER, "X", "In the result's coordinate system.", required=True)
    y: float = parameter(Kind.NUMBER, "Y", "In the result's coordinate system.", required=True)
    reach: float = parameter(
        Kind.NUMBER, "Reach", "How far away a feature may be, in the same units.", 0.0, minimum=0
    )
