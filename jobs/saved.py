"""A job as a file, for another computer. Paths below the file's folder are relative, so that the folder can move."""

from __future__ import annotations

import itertools
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, Callable

from . import catalog  # Not its names, since it imports every module here.
from .errors import InputError, OutputError
from .job import Job
from .layer import Layer
from .library import SUFFIX, find_model, is_bundled
from .parameters import Kind

# A URL, or a GDAL name such as /vsizip/a.zip or NETCDF:"a.nc":rain.
_NOT_A_PATH = re.compile(r"/vsi|\w{2,}:")


def save_job(job: Job, file: Path, temporary: Path | None = None) -> list[str]:
    """Write the job, and return the paths outside its folder, which the other computer needs too.

    What would not be found there is copied beside the file: the user's models, and inputs below ``temporary``.
    Outputs below ``temporary`` are written there instead.
    """
    file, outside = file.absolute(), []
    beside = file.with_name(f"{file.stem}-files")
    if file.suffix.lower() != ".json" or file in [Path(layer.source).absolute() for layer in job.layers()]:
        raise OutputError(f"SAVE_JOB: {file} must be a .json file that is not one of the inputs.")

    def place(text: str, kind: Kind) -> str:
        if _NOT_A_PATH.match(text) or (kind is Kind.MODEL and _ships(text)):
            return text
        path = Path(os.path.abspath(find_model(text) if kind is Kind.MODEL else text))  # noqa: PTH100 - keeps links
        is_temporary = temporary is not None and temporary in path.parents
        if is_temporary and kind.is_output:
            path = _unused(file.with_name(f"{file.stem}-{path.name}"))
        elif is_temporary or (kind is Kind.MODEL and file.parent not in path.parents):
            path = _copy(path, _unused(beside / "input"))
        if file.parent in path.parents:
            return path.relative_to(file.parent).as_posix()
        outside.append(str(path))
        return str(path)

    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(f"{file.name}.part")
        partial.write_text(json.dumps(_moved(job, place).to_json(), ensure_ascii=False, indent=2), "utf-8")
        partial.replace(file)
    except OSError as error:
        raise OutputError(f"SAVE_JOB: {file} cannot be written ({error}). Choose another folder.") from error
    return outside


def load_job(file: Path) -> Job:
    try:
        job = catalog.job_from_json(json.loads(file.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f"{file} is not a saved job ({error}).") from error

    def place(text: str, kind: Kind) -> str:
        if PureWindowsPath(text).drive and os.name != "nt" and not text.startswith("/"):
            raise InputError(f"{file} names the Windows path {text}. Change it to that file's path here.")
        is_name = kind is Kind.MODEL and not text.endswith(SUFFIX)
        return text if is_name or _NOT_A_PATH.match(text) else str(file.absolute().parent / text)

    return _moved(job, place)


def _moved(job: Job, place: Callable[[str, Kind], str]) -> Job:
    """The job with each of its paths passed through ``place``."""

    def move(value: Any, kind: Kind) -> Any:
        if isinstance(value, tuple):
            return tuple(move(item, kind) for item in value)
        if isinstance(value, Layer):
            return replace(value, source=place(value.source, kind))
        return (
            place(value, kind) if value and (kind.is_output or kind in (Kind.FOLDER, Kind.MODEL)) else value
        )

    return replace(job, **{name: move(getattr(job, name), p.kind) for name, p in job.parameters().items()})


def _ships(model: str) -> bool:
    return model == "none" or (not model.endswith(SUFFIX) and is_bundled(find_model(model)))


def _unused(path: Path) -> Path:
    numbered = (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())


def _copy(path: Path, folder: Path) -> Path:
    """Each input gets a folder, since its name may hold a date or a band. Files such as a .prj come along."""
    folder.mkdir(parents=True)
    for part in path.parent.iterdir():
        if part == path or (path.suffix != SUFFIX and part.name.startswith(f"{path.stem}.")):
            (shutil.copytree if part.is_dir() else shutil.copyfile)(part, folder / part.name)
    return folder / path.name
