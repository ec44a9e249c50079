"""Running one job, from any interface."""

import errno
import importlib
from typing import Any

from ..jobs.errors import OutputError
from ..jobs.events import Listener
from ..jobs.job import Job
from .inference.tiling import SCHEDULER
from .run import Run

_ROOT = __name__.rsplit(".", 2)[0]


def run_job(job: Job, listener: Listener = lambda event: None) -> dict[str, Any]:
    """Returns the job's outputs and figures by their public names."""
    module, function = job.entry_point().split(":")
    run = Run(job, listener)
    SCHEDULER.set(getattr(job, "scheduler", None))
    try:
        run.outputs.open()
        with run.resources:
            figures = getattr(importlib.import_module(f"{_ROOT}.{module}"), function)(job, run)
        return {**run.outputs.commit(), **figures}
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG):
            raise OutputError("The disk is full. Free some space, or write the outputs elsewhere.") from error
        raise
    finally:
        run.outputs.close()
