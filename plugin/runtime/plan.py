"""What a set-up will install, and how large that is."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from ...jobs.errors import SetupError
from ...jobs.gpu import find_gpus, usable_builds
from ...jobs.home import RESOURCES
from ...jobs.setup import BUILDS, Setup
from .mirrors import mirror
from .systems import SYSTEMS, System, this_system

LOCKS = RESOURCES / "locks"
STANDALONE_PYTHON = "3.12"
_UV_MB = 20


@dataclass(frozen=True)
class Plan:
    """One tier and build on one system. ``pythons`` are the versions that it can be installed for."""

    system: System
    tier: str
    build: str
    pythons: tuple[str, ...]
    megabytes: int

    @property
    def lock(self) -> Path:
        return lock_file(self.tier, self.build)

    @property
    def disk_megabytes(self) -> int:
        """Unpacking and compiling quadruples Python packages. CUDA's libraries, the rest, grow by half."""
        return round(4 * min(self.megabytes, 350) + 1.5 * max(self.megabytes - 350, 0))

    def __str__(self) -> str:
        device = "the CPU" if self.build == "cpu" else f"an NVIDIA GPU (CUDA {self.build[4:]})"
        return f"The {self.tier} runtime for {device}"


def lock_file(tier: str, build: str) -> Path:
    return LOCKS / f"{tier if tier == 'training' else build}.txt"


def lock_digest(tier: str, build: str) -> str:
    files = [lock_file(tier, build), *[LOCKS / "torch.txt"] * (tier == "training")]
    return hashlib.sha256("".join(file.read_text() for file in files).encode()).hexdigest()


def _sizes(system: System, tier: str, build: str) -> dict[str, int]:
    """Megabytes by Python version. Empty where the system has no such runtime."""
    table = json.loads((LOCKS / "downloads.json").read_text())[system.name]
    return table.get(lock_file(tier, build).stem, {}) if build in table else {}


def plan_for(system: System, tier: str, build: str) -> Plan:
    sizes = _sizes(system, tier, build)
    if not sizes:
        raise SetupError(
            f"There is no {build} {tier} runtime for {system.name}: its packages are not made for it."
        )
    size = sizes[STANDALONE_PYTHON]
    if tier == "training" and system.name in ("windows", "linux") and not mirror():
        # Only PyPI's PyTorch can be measured when locking. Windows has its CPU build, and Linux its CUDA build.
        like = SYSTEMS["windows" if build == "cpu" else "linux"]
        size = _sizes(like, tier, build)[STANDALONE_PYTHON]
    return Plan(system, tier, build, tuple(sizes), size + _UV_MB)


def make_plan(job: Setup) -> Plan:
    """The best build that the driver can run and, if there is one, that the offline folder holds."""
    system = this_system()
    builds = usable_builds(find_gpus()) if job.build == "auto" else [job.build]
    if not job.wheel_folder:
        return plan_for(system, job.tier, builds[0])
    folder = Path(job.wheel_folder)
    # A CUDA build also runs on the CPU.
    for build in [*builds, *(BUILDS if job.build == "auto" else ())]:
        if _sizes(system, job.tier, build) and (pythons := _offered(folder, system, job.tier, build)):
            return Plan(system, job.tier, build, pythons, 0)
    raise SetupError(
        f"{folder} does not hold the {job.tier} runtime of this version of FieldLens for {system.name}. "
        "Fill it with Download for an offline computer."
    )


def _offered(folder: Path, system: System, tier: str, build: str) -> tuple[str, ...]:
    """The Python versions for which the folder has the wheels that tell one runtime from another."""
    pins = re.findall(r"^(onnxruntime[\w-]*)==(\S+)", lock_file(tier, build).read_text(), re.MULTILINE)
    starts = [f"{name.replace('-', '_')}-{version}" for name, version in pins]
    names = " ".join(path.name for path in folder.glob("*.whl") if re.search(system.wheel_name, path.name))
    if tier == "training" and "torch-" not in names:
        return ()
    return tuple(
        version
        for version in _sizes(system, tier, build)
        if any(f"{start}-cp{version.replace('.', '')}-" in names for start in starts)
    )
