"""uv, the tool that builds the environments. It needs neither pip nor ensurepip."""

from __future__ import annotations

import hashlib
import io
import json
import os
import re
import uuid
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Callable

from ...jobs.errors import SetupError
from .download import fetch_wheel
from .mirrors import certificate_files, network_variables, pip_setting
from .plan import LOCKS
from .systems import System, this_system


class Uv:
    """The locked version of uv, fetched into ``folder`` if it is not there.

    Attributes:
        variables: What each call needs in its environment.
        sources: The options that say where packages come from.
    """

    def __init__(
        self,
        folder: Path,
        given: Mapping[str, str] | None = None,
        wheel_folder: Path | None = None,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self.variables = {**network_variables(given or {}), "UV_PYTHON_INSTALL_DIR": str(folder / "python")}
        self.variables["NO_COLOR"] = "1"
        self.sources = [f"--find-links={link}" for link in pip_setting("find-links").split()]
        if wheel_folder:
            self.sources = ["--offline", "--no-index", f"--find-links={wheel_folder.as_uri()}"]
            self.variables["UV_PYTHON_INSTALL_MIRROR"] = (wheel_folder / "python").as_uri()
        if bundles := certificate_files(self.variables):
            together = folder / "installer-certificates.pem"
            write_whole(together, b"\n".join(file.read_bytes() for file in bundles))
            self.variables["SSL_CERT_FILE"] = str(together)
        name, _ = locked_wheel(this_system())
        self.program = folder / f"uv-{name.split('-')[1]}" / ("uv.exe" if os.name == "nt" else "uv")
        if not self.program.exists():
            with zipfile.ZipFile(
                io.BytesIO(uv_wheel(this_system(), self.variables, is_cancelled, wheel_folder))
            ) as wheel:
                member = next(n for n in wheel.namelist() if n.endswith(f"/scripts/{self.program.name}"))
                write_whole(self.program, wheel.read(member), 0o755)


def locked_wheel(system: System) -> tuple[str, str]:
    """The name and the hash of uv's wheel."""
    wheels = json.loads((LOCKS / "uv.json").read_text())
    return next(item for item in wheels.items() if re.search(system.wheel_name, item[0]))


def uv_wheel(
    system: System, variables: Mapping[str, str], is_cancelled: Callable[[], bool], folder: Path | None = None
) -> bytes:
    name, digest = locked_wheel(system)
    if folder and not (folder / name).is_file():
        raise SetupError(
            f"{folder} lacks {name}. Fill it again, for {system.name}, with this version of FieldLens."
        )
    content = (folder / name).read_bytes() if folder else fetch_wheel(name, variables, is_cancelled)
    if hashlib.sha256(content).hexdigest() != digest:
        raise SetupError(f"{name} is damaged or was altered: its hash is not the locked one.")
    return content


def write_whole(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Neither a kill nor a second writer leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.part")
    partial.write_bytes(content)
    partial.chmod(mode)
    partial.replace(path)
