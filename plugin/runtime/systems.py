"""The systems that have a runtime."""

from __future__ import annotations

import platform
import sys
import sysconfig
from typing import NamedTuple

from ...jobs.errors import SetupError


class System(NamedTuple):
    """What the tools call one system.

    Attributes:
        triple: Its name for uv's resolver.
        python: Its name among the standalone Pythons.
        machine: What a probe of its Python says.
        wheel_name: A pattern for the names of its wheels.
        wheel_tags: The platform tags of the oldest release supported.
    """

    name: str
    triple: str
    python: str
    machine: str
    wheel_name: str
    wheel_tags: tuple[str, ...]


_MANYLINUX = ("manylinux2014_x86_64", *(f"manylinux_2_{minor}_x86_64" for minor in range(5, 29)))
MACOS_VERSION = "14.0"
SYSTEMS = {
    system.name: system
    for system in (
        System(
            "windows",
            "x86_64-pc-windows-msvc",
            "windows-x86_64-none",
            "win-amd64",
            "win_amd64",
            ("win_amd64",),
        ),
        System(
            "macos",
            "aarch64-apple-darwin",
            "macos-aarch64-none",
            "arm64",
            "macosx.*arm64",
            ("macosx_14_0_arm64",),
        ),
        System(
            "macos-intel",
            "x86_64-apple-darwin",
            "macos-x86_64-none",
            "x86_64",
            "macosx.*x86_64",
            ("macosx_14_0_x86_64",),
        ),
        System(
            "linux", "x86_64-manylinux_2_28", "linux-x86_64-gnu", "x86_64", "manylinux.*x86_64", _MANYLINUX
        ),
    )
}


def this_system() -> System:
    # Windows on Arm emulates x64. An Intel QGIS on Apple silicon can still start an Arm worker.
    if sys.platform == "darwin":
        return SYSTEMS["macos" if "ARM64" in platform.version() else "macos-intel"]
    name = {"win-amd64": "windows", "linux-x86_64": "linux"}.get(sysconfig.get_platform())
    if not name:
        raise SetupError(
            f"FieldLens has no ready-made runtime for {sysconfig.get_platform()}. "
            "Give Set up FieldLens a Python environment of your own."
        )
    return SYSTEMS[name]
