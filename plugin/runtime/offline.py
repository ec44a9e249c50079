"""Fill a folder from which another computer can be set up without a network."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any, Callable
from urllib.parse import unquote

from ...jobs.errors import InputError
from ...jobs.events import Event, Listener
from ...jobs.home import home
from ...jobs.setup import OfflineFolder
from .download import fetch
from .installer import create_environment
from .plan import LOCKS, STANDALONE_PYTHON, Plan, plan_for
from .steps import Steps, logged
from .systems import MACOS_VERSION, SYSTEMS, this_system
from .uv import Uv, locked_wheel, uv_wheel, write_whole


def fill(
    job: OfflineFolder, listener: Listener, is_cancelled: Callable[[], bool], variables: Mapping[str, str]
) -> dict[str, Any]:
    folder, root = Path(job.wheel_folder).absolute(), home() / "runtime"
    plan = plan_for(SYSTEMS[job.system] if job.system else this_system(), job.tier, job.build)
    version = job.python_version or STANDALONE_PYTHON
    if version not in plan.pythons:
        raise InputError(f"PYTHON_VERSION must be one of {', '.join(plan.pythons)}, not {version}.")
    with (
        logged(root / "offline.log", listener, is_cancelled) as steps,
        tempfile.TemporaryDirectory() as scratch,
    ):
        steps.start(f"{plan}, for Python {version} on {plan.system.name}.", 0)
        uv = Uv(root, {"UV_CACHE_DIR": str(Path(scratch) / "cache"), **variables}, None, is_cancelled)
        write_whole(folder / locked_wheel(plan.system)[0], uv_wheel(plan.system, uv.variables, is_cancelled))
        if not job.python_version:
            _add_python(folder, plan, uv, steps)
        _add_wheels(folder, plan, version, Path(scratch), uv, steps)
        megabytes = round(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6)
        steps.start(f"{folder} is ready, with {megabytes:,} MB.", 1)
    return {"WHEEL_FOLDER": str(folder)}


def _add_python(folder: Path, plan: Plan, uv: Uv, steps: Steps) -> None:
    """Laid out as a mirror of the standalone Pythons. uv checks its hash when it installs it."""
    steps.start("Downloading Python", 0.05)
    request = f"cpython-{STANDALONE_PYTHON}-{plan.system.python}"
    options = ["--only-downloads", "--all-platforms", "--all-arches", "--output-format", "json"]
    listing = steps.run([uv.program, "python", "list", *options, request], uv.variables)
    url = json.loads(listing.splitlines()[-1])[0]["url"]
    target = folder.joinpath("python", *PurePosixPath(unquote(url)).parts[-2:])
    write_whole(target, fetch(url, uv.variables, steps.is_cancelled))


def _add_wheels(folder: Path, plan: Plan, version: str, scratch: Path, uv: Uv, steps: Steps) -> None:
    """uv says which packages the other system needs, which pip cannot. pip downloads them, which uv cannot."""
    python, _ = create_environment(scratch / "pip", plan_for(this_system(), "inference", "cpu"), uv, steps)
    steps.run([uv.program, "pip", "install", "--python", python, *uv.sources, "pip"], uv.variables)
    steps.start("Downloading packages", 0.1)
    locks, wanted = [plan.lock, *[LOCKS / "torch.txt"] * (plan.tier == "training")], scratch / "wanted.txt"
    resolve = [uv.program, "pip", "compile", "--quiet", *locks, "--only-binary", ":all:", *uv.sources]
    resolve += ["--python", python, "--python-platform", plan.system.triple, "--python-version", version]
    steps.run([*resolve, "-o", wanted], {**uv.variables, "MACOSX_DEPLOYMENT_TARGET": MACOS_VERSION})
    count, seen = len(re.findall(r"^\w", wanted.read_text("utf-8"), re.MULTILINE)), []

    def progress(line: str) -> None:
        if line.startswith(("Collecting", "Processing")):
            seen.append(line)
            steps.emit(Event("progress", 0.1 + 0.85 * min(1, len(seen) / count)))

    download = [python, "-I", "-X", "utf8", "-m", "pip", "download", "--no-deps", "--only-binary", ":all:"]
    download += ["--python-version", version, *(f"--platform={tag}" for tag in plan.system.wheel_tags)]
    for_pip = {"PIP_CERT": uv.variables.get("SSL_CERT_FILE", ""), "PIP_PROGRESS_BAR": "off"}
    steps.run([*download, "--dest", folder, "-r", wanted], {**uv.variables, **for_pip}, progress)
