"""Build everything under build/ that the tests, the demo and the benchmarks need: ``make setup``.

The arguments ``release`` and ``oldest-qgis`` add what only a release needs.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
SITE = BUILD / "site"
PROFILE = BUILD / "qgis-config" / "profiles" / "default"
QGIS = BUILD / "qgis"
QGIS_PACKAGES = ["qgis=3.44.7", "python=3.12", "pytest", "pytest-qt", "psutil", "font-ttf-dejavu-sans-mono"]
QGIS_WHEELS = ["pytest-qgis==5.0.2"]


def run(*command: object) -> None:
    subprocess.run([str(part) for part in command], check=True)


def link(name: Path, target: Path) -> None:
    name.parent.mkdir(parents=True, exist_ok=True)
    name.unlink(missing_ok=True)
    name.symlink_to(target)


def expose_package(prefix: Path) -> None:
    """Make ``import fieldlens`` work in an environment, whatever the checkout is called."""
    packages = next(prefix.glob("lib/python3.1?/site-packages"))
    (packages / "fieldlens.pth").write_text(f"{SITE}\n")


def install_qgis(pip: list[object], uv: Path) -> None:
    receipt, wanted = QGIS / "fieldlens-packages.txt", " ".join(QGIS_PACKAGES + QGIS_WHEELS)
    if receipt.exists() and receipt.read_text() == wanted:
        return
    tools = BUILD / "tools"
    run(uv, "venv", "--quiet", "--clear", "--no-project", "--python", sys.executable, tools)
    run(*pip, "--python", tools, "py-rattler==0.30.2")
    run(tools / "bin" / "python", ROOT / "scripts" / "conda_install.py", QGIS, *QGIS_PACKAGES)
    run(*pip, "--python", QGIS / "bin" / "python", "--no-deps", *QGIS_WHEELS)
    expose_package(QGIS)
    receipt.write_text(wanted)


def write_launcher(name: str, command: list[object], qgis: Path | None = None) -> None:
    lines = ["#!/usr/bin/env bash", f'export FIELDLENS_HOME="${{FIELDLENS_HOME:-{PROFILE / "fieldlens"}}}"']
    if qgis:
        lines += [
            f"export CONDA_PREFIX={shlex.quote(str(qgis))}",
            'export PATH="$CONDA_PREFIX/bin:$PATH"',
            'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done',
            # conda leaves a trailing colon, which puts the working folder on the import path.
            'export PYTHONPATH="${PYTHONPATH%:}"',
            f'export QGIS_CUSTOM_CONFIG_PATH="${{QGIS_CUSTOM_CONFIG_PATH:-{PROFILE.parents[1]}}}"',
            '[ -n "$DISPLAY$WAYLAND_DISPLAY" ] || export QT_QPA_PLATFORM="${QT_QPA_PLATFORM:-offscreen}"',
        ]
    launcher = BUILD / "bin" / name
    launcher.parent.mkdir(exist_ok=True)
    launcher.write_text("\n".join([*lines, f'exec {shlex.join(map(str, command))} "$@"\n']))
    launcher.chmod(0o755)


def write_qgis_launchers(prefix: Path, suffix: str = "") -> None:
    write_launcher(f"python-qgis{suffix}", [prefix / "bin" / "python", "-P"], prefix)
    for program in ("qgis", "qgis_process"):
        write_launcher(program + suffix, [prefix / "bin" / program], prefix)


def install_oldest_qgis(pip: list[object]) -> None:
    prefix = BUILD / "qgis-oldest"
    receipt = prefix / "fieldlens-packages.txt"
    if not receipt.exists():
        run(BUILD / "tools" / "bin" / "python", ROOT / "scripts" / "oldest_qgis.py", prefix)
        run(*pip, "--python", prefix / "bin" / "python", "--no-deps", *QGIS_WHEELS)
        expose_package(prefix)
        receipt.write_text(" ".join(QGIS_WHEELS))
    write_qgis_launchers(prefix, "-oldest")


def main(extras: list[str]) -> None:
    link(SITE / "fieldlens", ROOT)
    link(PROFILE / "python" / "plugins" / "fieldlens", ROOT)
    sys.path.insert(0, str(SITE))
    os.environ["FIELDLENS_HOME"] = str(PROFILE / "fieldlens")
    from fieldlens.jobs.setup import Setup
    from fieldlens.plugin.runtime.state import Runtime
    from fieldlens.plugin.runtime.uv import Uv

    uv = Uv(PROFILE / "fieldlens" / "runtime")
    os.environ.update(uv.variables)
    pip: list[object] = [uv.program, "pip", "install", "--quiet", *uv.sources]
    install_qgis(pip, uv.program)
    if "oldest-qgis" in extras:
        install_oldest_qgis(pip)
    tools = ["test", "develop", *["release"] * ("release" in extras)]
    for tier, groups in (("inference", ["test"]), ("training", tools)):
        runtime = Runtime(PROFILE / "fieldlens", tier)
        if runtime.problem():
            Setup(tier=tier).run(
                lambda event: print(event.value) if event.kind == "info" else None, lambda: False, {}
            )
        run(*pip, "--python", runtime.python, *(f"-r{ROOT}/scripts/{group}-tools.txt" for group in groups))
        expose_package(runtime.python.parents[1])
        write_launcher(f"python-{tier}", [runtime.python, "-P"])
    write_launcher("fieldlens", [*Runtime(PROFILE / "fieldlens", "inference").command])
    write_qgis_launchers(QGIS)
    settings = PROFILE / "QGIS" / "QGIS3.ini"
    if not settings.exists():
        settings.parent.mkdir(exist_ok=True)
        settings.write_text("[PythonPlugins]\nfieldlens=true\nprocessing=true\n")


if __name__ == "__main__":
    main(sys.argv[1:])
