"""The ``fieldlens`` command line, derived from the jobs."""

from __future__ import annotations

import argparse
import importlib
import inspect
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from .. import __version__
from ..jobs.catalog import JOBS
from ..jobs.errors import FieldLensError
from ..jobs.events import Event
from ..jobs.home import home, runtime_python, worker_command
from ..jobs.job import Job
from ..jobs.parameters import Kind
from ..jobs.saved import load_job, save_job
from ..jobs.setup import InstallerJob
from .dispatch import can_run_here, run_here

_TRAINING = {command.split()[1]: job for command, job in JOBS.items() if command.startswith("train ")}


def _add_parameters(parser: argparse.ArgumentParser, job: type[Job]) -> None:
    parser.set_defaults(job=job)
    for name, parameter in job.parameters().items():
        default = f" Default: {parameter.default}." if parameter.default is not None else ""
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            required=parameter.required,
            nargs="+" if parameter.kind.is_list else "?" if parameter.kind is Kind.FLAG else None,
            const="true" if parameter.kind is Kind.FLAG else None,
            choices=parameter.options or None,
            help=f"{parameter.label}. {parameter.help}{default}".replace("%", "%%"),
        )
    if not issubclass(job, InstallerJob):
        parser.add_argument(
            "--save-job", type=Path, help="Write the job to this JSON file instead of running it."
        )


def _parser(arguments: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "fieldlens", description="Results are printed as JSON, and the log goes to stderr."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="command")
    for command, job in JOBS.items():
        if job not in _TRAINING.values():
            _add_parameters(
                commands.add_parser(command, help=job.title, description=inspect.getdoc(job)), job
            )
    train = commands.add_parser("train", help="Train a model; add --task to see its options")
    train.add_argument("--task", required=True, choices=_TRAINING)
    peek = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    peek.add_argument("--task")
    if job_type := _TRAINING.get(peek.parse_known_args(arguments)[0].task):
        _add_parameters(train, job_type)
    commands.add_parser("run", help="Run a job saved as JSON").add_argument("file", type=Path)
    commands.add_parser("serve", help="Serve the QGIS plugin")
    return parser


def _job(options: argparse.Namespace) -> Job:
    if options.command == "run":
        return load_job(options.file)
    return options.job(**{name: getattr(options, name) for name in options.job.parameters()})


def _show(event: Event) -> None:
    if event.kind in ("info", "warning"):
        print("Warning: " * (event.kind == "warning") + event.value, file=sys.stderr)
    elif event.kind == "progress" and sys.stderr.isatty():
        print(f"{event.value:4.0%}", end="\r", file=sys.stderr)


def _other_python(job: Job) -> Path | None:
    """The installed runtime, if this environment lacks what the job needs."""
    python = None if can_run_here(job) else runtime_python(home(), job.runtime_tier())
    return python if python and python.exists() and python != Path(sys.executable) else None


def _serve() -> None:
    from .execute import prepare_process

    prepare_process()
    # QGIS may still be starting, so what every job needs loads meanwhile.
    importlib.import_module("..engine.execution", __package__)
    importlib.import_module(".server", __package__).serve()


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # argparse would take a value such as -95.1,-95,30,31 for an option.
    arguments = [
        f" {text}" if text[:1] == "-" and "," in text and text[:2] != "--" else text for text in arguments
    ]
    options = _parser(arguments).parse_args(arguments)
    if options.command == "serve":
        _serve()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        job = _job(options)
        if file := getattr(options, "save_job", None):
            print(json.dumps({"SAVE_JOB": str(file), "OUTSIDE_PATHS": save_job(job, file)}))
        elif python := _other_python(job):
            command = [*worker_command(python), *arguments]
            if os.name == "posix":  # So that a signal reaches the job, and no parent waits in memory.
                os.execv(command[0], command)
            return subprocess.call(command)
        else:
            print(json.dumps(run_here(job, _show)))
    except FieldLensError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(
            f"Error: {sys.executable} lacks {error.name}. Install it, or set FieldLens up again.",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        print("Cancelled. Nothing was written.", file=sys.stderr)
        return 130
    return 0
