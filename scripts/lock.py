"""Rewrite the lock files from pyproject.toml, and check that they resolve on every system: ``make lock``."""

import json
import os
import re
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ..jobs.home import PACKAGE, home
from ..jobs.setup import BUILDS
from ..plugin.runtime.plan import LOCKS
from ..plugin.runtime.systems import MACOS_VERSION, SYSTEMS, System
from ..plugin.runtime.uv import Uv

UV_VERSION = "0.14.0"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
_MAC, _INTEL = "sys_platform == 'darwin'", "platform_machine == 'x86_64'"
# The last releases with wheels for macOS 14.
_MAC_LIMITS = [
    f"pyproj<3.8; {_MAC} and {_INTEL}",
    f"rasterio<1.4.4; {_MAC} and {_INTEL}",
    f"rasterio<1.5.2; {_MAC} and platform_machine == 'arm64'",
]


def resolve(uv: Uv, requirements: list[str], *options: object) -> str:
    command = [
        uv.program,
        "pip",
        "compile",
        "-",
        "--quiet",
        "--no-header",
        "--only-binary",
        ":all:",
        *options,
    ]
    variables = {**os.environ, **uv.variables, "MACOSX_DEPLOYMENT_TARGET": MACOS_VERSION}
    return subprocess.check_output(
        list(map(str, command)), input="\n".join(requirements), text=True, env=variables, cwd=PACKAGE
    )


def lock(uv: Uv, requirements: list[str], target: Path, *options: object) -> None:
    text = resolve(uv, requirements, "--universal", "--python-version", PYTHONS[0], "--no-annotate", *options)
    # One line per package keeps a lock readable in a diff.
    target.write_text(re.sub(r" \\\n +", " ", text))


def wheels(uv: Uv, requirements: list[str], *options: object) -> list[list[dict]]:
    """The wheels that would do for each package."""
    text = resolve(uv, requirements, "--format", "pylock.toml", *options)
    return [package["wheels"] for package in tomllib.loads(text)["packages"]]


def megabytes(uv: Uv, requirements: list[str], system: System, python: str) -> int:
    """Fails unless each package has a wheel there, and the pins agree with each other."""
    found = wheels(uv, requirements, "--python-platform", system.triple, "--python-version", python)
    return round(sum(choices[0]["size"] for choices in found) / 1e6)


def downloads(uv: Uv) -> dict[str, dict[str, dict[str, int]]]:
    """Megabytes by system, lock and Python version. What is not listed is not supported."""
    torch = (LOCKS / "torch.txt").read_text().split()
    table: dict[str, dict[str, dict[str, int]]] = {}
    for name, system in SYSTEMS.items():
        # PyTorch has left Intel Macs, and ONNX Runtime did so before Python 3.14.
        locks = {"macos-intel": ["cpu"], "macos": ["cpu", "training"]}.get(name, [*BUILDS, "training"])
        pythons = PYTHONS[:-1] if name == "macos-intel" else PYTHONS
        table[name] = {}
        for key in locks:
            pins = [line.split(" --hash")[0] for line in (LOCKS / f"{key}.txt").read_text().splitlines()]
            pins += torch * (key == "training")
            with ThreadPoolExecutor() as pool:
                sizes = pool.map(partial(megabytes, uv, pins, system), pythons)
                table[name][key] = dict(zip(pythons, sizes, strict=True))
    return table


def lock_uv(uv: Uv) -> None:
    """Record the hash of each uv wheel, since the installer fetches uv before it has any tool."""
    found = {
        w["url"].rsplit("/")[-1]: w["hashes"]["sha256"]
        for w in wheels(uv, [f"uv=={UV_VERSION}"], "--universal")[0]
    }
    wanted = [
        name for name in found if any(re.search(system.wheel_name, name) for system in SYSTEMS.values())
    ]
    (LOCKS / "uv.json").write_text(json.dumps({name: found[name] for name in wanted}, indent=1) + "\n")


def main() -> None:
    uv = Uv(home() / "runtime")
    config = tomllib.loads((PACKAGE / "pyproject.toml").read_text())
    extras = config["project"]["optional-dependencies"]
    base = config["project"]["dependencies"] + extras["dask"] + _MAC_LIMITS
    lock_uv(uv)
    # The build of torch depends on the machine, so the installer adds it afterwards.
    (LOCKS / "torch.txt").write_text(next(r for r in extras["training"] if "torch==" in r) + "\n")
    for name in (*BUILDS, "training"):
        marker = "; sys_platform != 'darwin'" * name.startswith("cuda")
        locked = [requirement + marker for requirement in extras[name] if "torch==" not in requirement]
        lock(uv, base + locked, LOCKS / f"{name}.txt", "--generate-hashes")
    for name, group in config["dependency-groups"].items():
        lock(uv, group, PACKAGE / "scripts" / f"{name}-tools.txt", "--constraint", LOCKS / "training.txt")
    (LOCKS / "downloads.json").write_text(json.dumps(downloads(uv), indent=1) + "\n")


if __name__ == "__main__":
    main()
