"""Build and locate the environment of each runtime tier."""

from __future__ import annotations

import hashlib
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from ...jobs.errors import SetupError
from ...jobs.home import RESOURCES, runtime_python, worker_command
from .process import Child
from .uv import ensure_uv, index_options

_LOCKS = RESOURCES / "locks"
_PYTHON_RANGE = ">=3.11,<3.15"
_OLDEST_DRIVER = {"cuda13": 580, "cuda12": 525}


@dataclass(frozen=True)
class Runtime:
    """The environment of one tier, ``inference`` or ``training``, below a FieldLens home folder."""

    home: Path
    tier: str

    @property
    def folder(self) -> Path:
        return self.python.parents[1]

    @property
    def python(self) -> Path:
        return runtime_python(self.home, self.tier)

    @property
    def command(self) -> list[str]:
        """The ``fieldlens`` command line in this environment."""
        return worker_command(self.python)

    @property
    def _receipt(self) -> Path:
        return self.folder / "fieldlens-lock.txt"

    def is_ready(self) -> bool:
        """Whether an installation finished, from the lock files of this version of the plugin."""
        if not (self.python.exists() and self._receipt.exists()):
            return False
        return self._receipt.read_text() == _lock_digest()

    def install(
        self,
        log: Callable[[str], None],
        is_cancelled: Callable[[], bool] = lambda: False,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """Build the environment afresh. It counts as ready only once it has run a model."""

        def run(step: str, command: Sequence[object]) -> None:
            log(step)
            child = Child(command, {"UV_NATIVE_TLS": "1", **(variables or {})})
            output = []
            for line in child.lines(is_cancelled):
                output.append(line)
                log(line)
            if child.process.returncode:
                raise SetupError(f"{step} failed:\n" + "\n".join(output[-15:]))

        uv = ensure_uv(self.folder.parent)
        shutil.rmtree(self.folder, ignore_errors=True)
        run("Creating the environment", [uv, "venv", "--no-project", "--python", _base_python(), self.folder])
        install = [uv, "pip", "install", "--python", self.python, "--compile-bytecode", *index_options()]
        lock = _LOCKS / f"{'training' if self.tier == 'training' else inference_build()}.txt"
        run("Installing packages", [*install, "--require-hashes", "--no-deps", "-r", lock])
        if self.tier == "training":
            run("Installing PyTorch", [*install, "-r", _LOCKS / "torch.txt"])
        run("Trying a model", [*self.command, "doctor", "--tier", self.tier])
        self._receipt.write_text(_lock_digest())


def inference_build() -> str:
    """``cuda13``, ``cuda12`` or ``cpu``: the ONNX Runtime build that the NVIDIA driver can run."""
    program = shutil.which("nvidia-smi")
    if not program:
        return "cpu"
    child = Child([program, "--query-gpu=driver_version", "--format=csv,noheader"])
    version = re.match(r"\d+", "".join(child.lines(lambda: False)))
    driver = int(version[0]) if version else 0
    return next((build for build, oldest in _OLDEST_DRIVER.items() if driver >= oldest), "cpu")


def _base_python() -> str:
    """This interpreter if it suits; otherwise a version range, which uv finds or downloads."""
    # On Windows and macOS sys.executable is QGIS itself, and starting it opens another window.
    if Path(sys.executable).name.startswith("python") and (3, 11) <= sys.version_info < (3, 15):
        return sys.executable
    return _PYTHON_RANGE


def _lock_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_LOCKS.glob("*.txt")))).hexdigest()
