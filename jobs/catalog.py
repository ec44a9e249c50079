"""Every job. A class in this package that has a ``command`` is on the command line, in the worker and in the manual."""

from __future__ import annotations

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from .errors import InputError
from .job import FORMAT_VERSION, Job


def classes_in(package: str, folder: Path, attribute: str) -> list[Any]:
    """The classes in a package's modules that set ``attribute`` themselves."""
    modules = [
        importlib.import_module(f"{package}.{found.name}") for found in pkgutil.iter_modules([str(folder)])
    ]
    values = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    return [value for value in dict.fromkeys(values) if attribute in vars(value)]


JOBS: dict[str, type[Job]] = {
    job.command: job for job in classes_in(__package__, Path(__file__).parent, "command")
}


def job_from_json(stored: Any) -> Job:
    """The inverse of ``Job.to_json``."""
    try:
        if stored["format"] > FORMAT_VERSION:
            raise InputError("This job was saved by a newer FieldLens. Update FieldLens here.")
        return JOBS[stored["command"]](**stored["parameters"])
    except (KeyError, TypeError) as error:
        raise InputError(f"This is not a job that this version of FieldLens knows ({error}).") from error
