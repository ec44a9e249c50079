"""Build the plugin's ZIP, and check it against the plugin repository's rules: ``make zip``."""

import configparser
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import __version__
from ..jobs.home import PACKAGE

_CONTENTS = ("__init__.py", "__main__.py", "api.py", "metadata.txt", "LICENSE", "README.md")
_FOLDERS = ("algorithms", "engine", "jobs", "models", "plugin", "resources", "ui", "worker")
_MOST_BYTES = 25_000_000
_REFUSED = {".pyc", ".sh", ".bat", ".ps1", ".exe", ".dll", ".so", ".dylib", ".pyd"}
_OURS = ("name", "description", "version", "qgisMinimumVersion", "about")
_OWNERS = ("author", "email", "homepage", "tracker", "repository")
# Bandit's notices that do not apply here. The repository reads the same list from the ZIP.
_INTENDED = {
    "B101": "asserts narrow types, and guard nothing",
    "B113": "the worker's queue is called requests",
    "B311": "random numbers are for samples and simulations",
    "B403": "only pickle's error class is imported; loading a pickle is B301",
    "B404": "the worker is a subprocess",
    "B603": "it is started without a shell",
    "B606": "so is the other runtime, from the command line",
}


def build(target: Path) -> list[str]:
    """Write the ZIP. Returns the fields of metadata.txt that the owner has yet to fill in."""
    with tempfile.TemporaryDirectory() as scratch:
        plugin = Path(scratch) / "fieldlens"
        for name in _FOLDERS:
            shutil.copytree(PACKAGE / name, plugin / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        for name in _CONTENTS:
            shutil.copyfile(PACKAGE / name, plugin / name)
        metadata = configparser.ConfigParser()
        metadata.read(plugin / "metadata.txt", "utf-8")
        general = metadata["general"]
        problems = [f"metadata.txt lacks {name}" for name in _OURS if not general.get(name)]
        problems += ["metadata.txt and __init__.py name different versions"] * (
            general["version"] != __version__
        )
        problems += [
            f"{path.name} is of a refused kind" for path in plugin.rglob("*") if path.suffix in _REFUSED
        ]
        problems += _scan(plugin)
        archive = Path(shutil.make_archive(str(Path(scratch) / "plugin"), "zip", scratch, plugin.name))
        problems += ["the ZIP is too large"] * (archive.stat().st_size > _MOST_BYTES)
        if problems:
            sys.exit("\n".join(problems))
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(archive, target)
    return [name for name in _OWNERS if not general.get(name)]


def _scan(plugin: Path) -> list[str]:
    """Run the repository's scanners, and leave it the two files that record what is intended."""

    def run(*command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([sys.executable, "-Pm", *command], cwd=plugin, capture_output=True, text=True)

    secrets = run("detect_secrets", "scan", "--all-files", "--no-verify").stdout
    problems = [
        f"{name} seems to hold a secret"
        for name in json.loads(secrets)["results"]
        if not name.startswith("resources/locks/")
    ]
    (plugin / ".secrets.baseline").write_text(secrets)
    (plugin / ".bandit").write_text(f"[bandit]\nskips = {','.join(_INTENDED)}\n")
    scans = run("bandit", "-qr", "."), run("flake8", "--isolated", "--select=QGS4")
    return problems + [scan.stdout + scan.stderr for scan in scans if scan.returncode]


if __name__ == "__main__":
    file = PACKAGE / "dist" / f"fieldlens-{__version__}.zip"
    missing = build(file)
    print(f"{file}: {file.stat().st_size:,} bytes")
    if missing:
        print(f"It installs as it is. Before an upload, fill in metadata.txt: {', '.join(missing)}.")
