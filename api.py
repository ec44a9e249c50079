"""FieldLens from Python, without QGIS. See docs/python.md."""

import logging
import os
from pathlib import Path
from typing import Any

from .jobs.catalog import JOBS
from .jobs.errors import FieldLensError, InputError
from .jobs.events import Event, Listener
from .jobs.job import Job
from .jobs.layer import Layer
from .jobs.saved import load_job, save_job
from .worker.dispatch import run_here

__all__ = ["Event", "FieldLensError", "Job", "Layer", "commands", "job", "load", "run", "save"]

_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "debug": logging.DEBUG}


def commands() -> dict[str, type[Job]]:
    """Each command's job. Its docstring and ``parameters()`` describe it."""
    return dict(JOBS)


def job(command: str, /, **parameters: Any) -> Job:
    """A checked job. Parameters have their Processing names in lower case."""
    if command not in JOBS:
        raise InputError(f"There is no command {command!r}. Choose from: {', '.join(sorted(JOBS))}.")
    known = JOBS[command].parameters()
    if unknown := [name for name in parameters if name not in known]:
        raise InputError(f"{command} has no parameter {unknown[0]}. It takes: {', '.join(known)}.")
    return JOBS[command](**parameters)


def _log(event: Event) -> None:
    if event.kind in _LEVELS:
        logging.getLogger("fieldlens").log(_LEVELS[event.kind], "%s", event.value)


def run(what: str | Job, /, listener: Listener = _log, **parameters: Any) -> dict[str, Any]:
    """Run a command or a job in this process. Returns its outputs and figures by their Processing names.

    Args:
        what: A command such as ``water-extent``, or a job.
        listener: Gets each Event. By default, messages go to the logger ``fieldlens``.
        parameters: The command's parameters, or changes to the job's.
    """
    if isinstance(what, Job):
        what, parameters = what.command, {**vars(what), **parameters}
    return run_here(job(what, **parameters), listener)


def save(what: Job, file: str | os.PathLike[str]) -> list[str]:
    """Write a job for ``fieldlens run``. Returns the paths that lie outside the file's folder."""
    return save_job(what, Path(file))


def load(file: str | os.PathLike[str]) -> Job:
    return load_job(Path(file))
