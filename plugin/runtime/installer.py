"""Build, adopt or remove the environment of a runtime tier."""

from __future__ import annotations

import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Callable

from ...jobs.errors import SetupError
from ...jobs.events import Event, Listener
from ...jobs.home import home, receipt_path, worker_command
from ...jobs.setup import TIERS, Setup
from .mirrors import mirror
from .plan import LOCKS, STANDALONE_PYTHON, Plan, lock_digest, make_plan
from .pythons import probe, python_in, pythons_near
from .state import Runtime, package_records
from .steps import DownloadProgress, Steps, logged
from .uv import Uv

_TORCH_BUILDS = {"cpu": "cpu", "cuda12": "cu126", "cuda13": "cu130"}


def set_up(
    job: Setup, listener: Listener, is_cancelled: Callable[[], bool], variables: Mapping[str, str]
) -> dict[str, Any]:
    """Returns the diagnostics of the new runtime."""
    runtime = Runtime(home(), job.tier)
    before = runtime.receipt
    waiting = Event("info", "Waiting for another job or QGIS window that is using this runtime.")
    with runtime.locked(True, is_cancelled, lambda: listener(waiting)):
        if job.remove:
            _remove(runtime)
            listener(Event("info", f"The {job.tier} runtime was removed."))
            return {}
        with logged(runtime.log_file, listener, is_cancelled) as steps:
            if runtime.receipt != before and not runtime.problem() and job == Setup(tier=job.tier):
                return _try_model(runtime.python, job.tier, steps)
            try:
                return (
                    _adopt(runtime, job, steps)
                    if job.environment
                    else _install(runtime, job, steps, variables)
                )
            finally:
                # Deleting many files would delay Cancel, so that waits for the next set-up.
                if not is_cancelled():
                    runtime.sweep()


def _remove(runtime: Runtime) -> None:
    receipt_path(runtime.home, runtime.tier).unlink(missing_ok=True)
    runtime.sweep()
    shutil.rmtree(runtime.cache, ignore_errors=True)
    if not any(Runtime(runtime.home, tier).has_files() for tier in TIERS):
        for tool in [*runtime.root.glob("uv-*"), runtime.root / "python"]:
            shutil.rmtree(tool, ignore_errors=True)


def _adopt(runtime: Runtime, job: Setup, steps: Steps) -> dict[str, Any]:
    python = python_in(Path(str(job.environment)).absolute())
    found = probe(python, steps.is_cancelled) if python else None
    if not python or not found or int(found.version.rstrip("dt").split(".")[1]) < 11:
        raise SetupError(
            f"ENVIRONMENT: {job.environment} is not the folder of a working Python 3.11 or newer."
        )
    results = _try_model(python, job.tier, steps)
    runtime.write_receipt({"python": str(python)})
    return results


def _install(runtime: Runtime, job: Setup, steps: Steps, given: Mapping[str, str]) -> dict[str, Any]:
    plan, wheels = make_plan(job), Path(job.wheel_folder).absolute() if job.wheel_folder else None
    steps.start(
        f"{plan}, from {wheels}." if wheels else f"{plan}: a download of about {plan.megabytes:,} MB.", 0
    )
    runtime.sweep()
    needed, free = plan.disk_megabytes, shutil.disk_usage(runtime.root).free // 10**6
    # An earlier attempt may have fetched most of it.
    if free < needed and not runtime.cache.exists():
        raise SetupError(
            f"There is not enough space in {runtime.root}: {free:,} MB, where about {needed:,} are needed."
        )
    steps.start("Fetching the installer", 0.01)
    uv = Uv(runtime.root, {"UV_CACHE_DIR": str(runtime.cache), **given}, wheels, steps.is_cancelled)
    uv.variables["UV_COMPILE_BYTECODE"] = os.environ.get("UV_COMPILE_BYTECODE", "1")
    folder = runtime.root / f"{job.tier}-{uuid.uuid4().hex[:4]}"
    python, packages = create_environment(folder, plan, uv, steps)
    steps.start("Installing packages", 0.1)
    progress = DownloadProgress(steps, plan.megabytes, 0.1, 0.85)
    install = [uv.program, "pip", "install", "--python", python, "--only-binary", ":all:", *uv.sources]
    steps.run([*install, "--require-hashes", "--no-deps", "-r", plan.lock], uv.variables, progress)
    if job.tier == "training":
        steps.emit(Event("info", "Installing PyTorch"))
        _install_torch([*install, "-r", LOCKS / "torch.txt"], plan, uv, steps, progress)
    # The environment's files are links to the cache's, so damage to one would outlive a repair.
    shutil.rmtree(runtime.cache, ignore_errors=True)
    results = _try_model(python, job.tier, steps)
    if plan.build != "cpu" and not results["DEVICE"].startswith("CUDA"):
        steps.emit(Event("warning", f"The GPU build was installed, but it runs on the {results['DEVICE']}."))
    receipt = {"python": python.relative_to(runtime.home).as_posix(), "build": plan.build}
    runtime.write_receipt(
        {**receipt, "lock": lock_digest(job.tier, plan.build), "packages": len(package_records(packages))}
    )
    return results


def _python_requests(plan: Plan) -> Iterator[list[str]]:
    """uv's options for each Python worth trying: QGIS's own, the system's, and last a download."""
    for path in pythons_near(Path(sys.executable), Path(sys.prefix)):
        yield ["--no-python-downloads", "--python", str(path)]
    # On a Mac, searching would start the stub that offers to install Xcode.
    if not plan.system.name.startswith("macos"):
        yield ["--no-python-downloads", "--python", f"cpython>={plan.pythons[0]},<={plan.pythons[-1]}.99"]
    version = STANDALONE_PYTHON if STANDALONE_PYTHON in plan.pythons else plan.pythons[-1]
    yield ["--managed-python", "--python", f"cpython-{version}-{plan.system.python}"]


def create_environment(folder: Path, plan: Plan, uv: Uv, steps: Steps) -> tuple[Path, Path]:
    """Returns its interpreter and its folder of packages."""
    steps.start("Finding a Python", 0.05)
    reason = ""
    for request in _python_requests(plan):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            steps.run([uv.program, "venv", "--no-project", *request, folder], uv.variables)
        except SetupError as error:
            reason = str(error)
            continue
        python = python_in(folder)
        found = probe(python, steps.is_cancelled) if python else None
        if python and found and found.version in plan.pythons and found.machine == plan.system.machine:
            return python, found.packages
        reason = f"{request[-1]} does not start on its own, or has another version."
        steps.emit(Event("debug", reason))
    raise SetupError(f"No Python {', '.join(plan.pythons)} could be found or fetched.\n{reason}")


def _install_torch(command: list[Any], plan: Plan, uv: Uv, steps: Steps, progress: DownloadProgress) -> None:
    """PyTorch's own index has a build for each device. The general one has a single build per system."""
    if not (uv.sources or mirror() or plan.system.name == "macos"):
        try:
            steps.run([*command, "--torch-backend", _TORCH_BUILDS[plan.build]], uv.variables, progress)
            return
        except SetupError:
            steps.emit(
                Event(
                    "warning",
                    "PyTorch's own index failed. Using the general one: 3 GB on Linux, CPU only on Windows.",
                )
            )
    steps.run(command, uv.variables, progress)


def _try_model(python: Path, tier: str, steps: Steps) -> dict[str, Any]:
    steps.start("Trying a model", 0.95)
    output = steps.run([*worker_command(python), "doctor", "--tier", tier], {})
    results = json.loads(next(line for line in output.splitlines() if line.startswith('{"DEVICE')))
    steps.start(results["DIAGNOSTICS"], 1)
    return results
