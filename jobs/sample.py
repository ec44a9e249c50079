"""The job that makes sample data."""

from __future__ import annotations

from typing import Any

from .job import Job
from .parameters import Kind, parameter


def _output(kind: Kind, label: str, text: str) -> Any:
    return parameter(kind, f"Synthetic {label}", text, by_default=True)


class SampleLandscape(Job):
    """Generates a small synthetic landscape on which every algorithm can be tried offline.

    Nothing in it was measured, so results on it say nothing about accuracy.
    """

    command = "sample-landscape"
    title = "Make a synthetic landscape"
    runner = "engine.tasks.sample:make_sample"

    precipitation: str | None = _output(Kind.RASTER_OUTPUT, "precipitation", "Fifteen years, by month.")
    temperature: str | None = _output(Kind.RASTER_OUTPUT, "temperature", "Fifteen years, by month.")
    dem: str | None = _output(Kind.RASTER_OUTPUT, "elevation", "In metres.")
    flood: str | None = _output(Kind.RASTER_OUTPUT, "flood image", "Radar, after the season.")
    series: str | None = _output(
        Kind.RASTER_OUTPUT, "imagery", "Six bands on 24 dates of 2024, with some cloud."
    )
    fields: str | None = _output(Kind.VECTOR_OUTPUT, "fields", "Their true use is in the column label.")
    plots: str | None = _output(Kind.VECTOR_OUTPUT, "plots", "With a disturbance level.")
    seed_bank: str | None = _output(Kind.VECTOR_OUTPUT, "seed bank", "Seedlings by plot and species.")
    vegetation: str | None = _output(Kind.VECTOR_OUTPUT, "vegetation", "Cover by plot and species.")
