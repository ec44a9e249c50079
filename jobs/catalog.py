"""Every job. A job listed here is on the command line, in the worker and in the manual."""

from __future__ import annotations

from typing import Any

from .errors import InputError
from .imagery import DownloadImagery, PrepareImagery
from .job import Job
from .setup import Doctor
from .water import TrainWater, WaterExtent

JOBS: dict[str, type[Job]] = {
    job.command: job
    for job in (
        WaterExtent,
        PrepareImagery,
        DownloadImagery,
        TrainWater,
        Doctor,
    )
}


def job_from_json(stored: Any) -> Job:
    """The inverse of ``Job.to_json``."""
    try:
        return JOBS[stored["command"]](**stored["parameters"])
    except (KeyError, TypeError) as error:
        raise InputError(f"This is not a job that this version of FieldLens knows ({error}).") from error
