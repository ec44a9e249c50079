"""The ``fieldlens`` command line, derived from the jobs."""

import argparse
import importlib.util
import inspect
import json
import signal
import subprocess
import sys
from pathlib import Path

from .. import __version__
from ..jobs.catalog import JOBS, job_from_json
from ..jobs.errors import FieldLensError, InputError, SetupError
from ..jobs.events import Event
from ..jobs.home import home, runtime_python, worker_command
from ..jobs.job import Job
from ..jobs.parameters import Kind
from .execute import execute, prepare_process
from .server import serve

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
    if options.command != "run":
        return options.job(**{name: getattr(options, name) for name in options.job.parameters()})
    try:
        return job_from_json(json.loads(options.file.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f"{options.file} is not a saved job ({error}).") from error


def _show(event: Event) -> None:
    if event.kind in ("info", "warning"):
        print("Warning: " * (event.kind == "warning") + event.value, file=sys.stderr)
    elif event.kind == "progress" and sys.stderr.isatty():
        print(f"{event.value:4.0%}", end="\r", file=sys.stderr)


def _run_in_training_tier(arguments: list[str]) -> int:
    python = runtime_python(home(), "training")
    if not python.exists() or python == Path(sys.executable):
        raise SetupError("This needs PyTorch. Install the training runtime, or the package's training extra.")
    return subprocess.call([*worker_command(python), *arguments])


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # argparse would take a value such as -95.1,-95,30,31 for an option.
    arguments = [
        f" {text}" if text[:1] == "-" and "," in text and text[:2] != "--" else text for text in arguments
    ]
    options = _parser(arguments).parse_args(arguments)
    prepare_process()
    if options.command == "serve":
        serve()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        job = _job(options)
        if job.needs_training() and not importlib.util.find_spec("torch"):
            return _run_in_training_tier(arguments)
        print(json.dumps(execute(job, _show)))
    except FieldLensError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Cancelled. Nothing was written.", file=sys.stderr)
        return 130
    return 0
