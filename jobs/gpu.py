"""The NVIDIA cards of this computer, and the build of the runtime that they can run."""

from __future__ import annotations

import re
import shutil
import subprocess
from typing import NamedTuple


class Gpu(NamedTuple):
    name: str
    driver: str
    capability: float

    def __str__(self) -> str:
        return f"{self.name} (driver {self.driver}, compute capability {self.capability})"


def find_gpus() -> list[Gpu]:
    """Empty without a working driver."""
    program = shutil.which("nvidia-smi")
    if not program:
        return []
    try:
        answer = subprocess.run(
            [program, "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=10,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    rows = re.findall(r"^(.+), (\d[\d.]*), (\d+\.\d+)$", answer, re.MULTILINE)
    return [Gpu(name, driver, float(capability)) for name, driver, capability in rows]


def usable_builds(gpus: list[Gpu]) -> list[str]:
    """Best first. CUDA 13 has dropped the cards before Turing, although its driver still serves them."""
    driver = min((int(gpu.driver.split(".")[0]) for gpu in gpus), default=0)
    capability = max((gpu.capability for gpu in gpus), default=0)
    needs = {"cuda13": (580, 7.5), "cuda12": (525, 6.0), "cpu": (0, 0)}
    return [build for build, oldest in needs.items() if driver >= oldest[0] and capability >= oldest[1]]
