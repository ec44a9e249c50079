"""Fetch uv, the tool that builds the environments, and tell it the user's package mirrors."""

from __future__ import annotations

import configparser
import hashlib
import io
import json
import os
import platform
import re
import sys
import zipfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

from ...jobs.errors import SetupError
from ...jobs.home import RESOURCES

_DEFAULT_INDEX = "https://pypi.org/simple"
_TIMEOUT_S = 120
_PLATFORM_TAGS = {
    ("linux", "x86_64"): "manylinux.*x86_64",
    ("linux", "aarch64"): "manylinux_2_17_aarch64",
    ("darwin", "x86_64"): "macosx.*x86_64",
    ("darwin", "arm64"): "macosx.*arm64",
    ("win32", "amd64"): "win_amd64",
    ("win32", "arm64"): "win_arm64",
}


def pip_setting(name: str) -> list[str]:
    """The values of one of the user's pip settings, such as ``index-url``. uv reads none of them."""
    variable = os.environ.get("PIP_" + name.upper().replace("-", "_"))
    if variable:
        return variable.split()
    config = configparser.RawConfigParser()
    config.read(
        [
            "/etc/pip.conf",
            Path.home() / ".pip" / "pip.conf",
            Path.home() / ".config" / "pip" / "pip.conf",
            Path(os.environ.get("APPDATA", Path.home())) / "pip" / "pip.ini",
        ],
        encoding="utf-8",
    )
    return config.get("global", name, fallback="").split()


def index_options() -> list[str]:
    """uv's options for the user's package mirror and wheel folders."""
    return [f"--{name}={value}" for name in ("index-url", "find-links") for value in pip_setting(name)]


def ensure_uv(folder: Path) -> Path:
    """Return the uv program in ``folder``, downloading the locked version if it is not there."""
    name, digest = _locked_wheel()
    program = folder / f"uv-{name.split('-')[1]}" / ("uv.exe" if os.name == "nt" else "uv")
    if program.exists():
        return program
    wheel = _download(name)
    if hashlib.sha256(wheel).hexdigest() != digest:
        raise SetupError(f"The download of {name} is damaged or was altered. Check the proxy and try again.")
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        content = archive.read(next(n for n in archive.namelist() if n.endswith(f"/scripts/{program.name}")))
    program.parent.mkdir(parents=True, exist_ok=True)
    partial = program.with_suffix(".part")
    partial.write_bytes(content)
    partial.chmod(0o755)
    return partial.replace(program)


def _locked_wheel() -> tuple[str, str]:
    tag = _PLATFORM_TAGS.get((sys.platform, platform.machine().lower()))
    for name, digest in json.loads((RESOURCES / "locks" / "uv.json").read_text()).items():
        if tag and re.search(tag, name):
            return name, digest
    raise SetupError(f"FieldLens has no runtime for {sys.platform} on {platform.machine()}.")


def _download(name: str) -> bytes:
    page = (pip_setting("index-url") or [_DEFAULT_INDEX])[0].rstrip("/") + "/uv/"
    try:
        with urlopen(page, timeout=_TIMEOUT_S) as reply:
            link = re.search(rf'href="([^"#]*{re.escape(name)})', reply.read().decode())
        if not link:
            raise SetupError(f"The package index does not offer {name}. Check pip's index-url setting.")
        with urlopen(urljoin(page, link[1]), timeout=_TIMEOUT_S) as reply:
            return reply.read()
    except OSError as error:
        raise SetupError(f"Could not download {name}: {error}. Check the network and the proxy.") from error
