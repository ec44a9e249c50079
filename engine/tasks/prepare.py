"""Prepare imagery."""

from typing import Any

from ...jobs.imagery import PrepareImagery
from ...jobs.layer import Layer
from ..imagery.series import open_series
from ..outputs.series_file import write_series
from ..run import Run


def prepare_imagery(job: PrepareImagery, run: Run) -> dict[str, Any]:
    layers = [*job.inputs, *([Layer(job.folder)] if job.folder else [])]
    return {"DATE_COUNT": write_series(open_series(layers, job, run), job, run)}
