"""Rewrite the lock files from pyproject.toml: ``make lock``."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[1]
LOCKS = ROOT / "resources" / "locks"
UV_VERSION = "0.14.0"


def lock(uv: str, requirements: list[str], target: Path, *options: str) -> None:
    command = [uv, "pip", "compile", "-", "--universal", "--python-version", "3.11", "--quiet"]
    command += ["--no-header", "--no-annotate", "--only-binary", ":all:", *options]
    text = subprocess.run(
        command, input="\n".join(requirements), text=True, check=True, stdout=subprocess.PIPE
    ).stdout
    # One line per package keeps a lock readable in a diff.
    target.write_text(re.sub(r" \\\n +", " ", text))


def lock_uv() -> None:
    """Record the hash of each uv wheel, since the installer fetches uv before it has any tool."""
    with urlopen("https://pypi.org/simple/uv/") as reply:
        page = reply.read().decode()
    wheels = re.findall(rf"(uv-{re.escape(UV_VERSION)}-[\w.-]+\.whl)#sha256=(\w+)", page)
    wanted = {name: digest for name, digest in wheels if re.search("x86_64|amd64|arm64|aarch64", name)}
    (LOCKS / "uv.json").write_text(json.dumps(wanted, indent=1) + "\n")


def main(uv: str) -> None:
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    base, extras = config["project"]["dependencies"], config["project"]["optional-dependencies"]
    base += extras.pop("dask")
    lock_uv()
    # The build of torch depends on the machine, so the installer adds it afterwards.
    (LOCKS / "torch.txt").write_text(next(r for r in extras["training"] if "torch==" in r) + "\n")
    for name, extra in extras.items():
        locked = [requirement for requirement in base + extra if "torch==" not in requirement]
        lock(uv, locked, LOCKS / f"{name}.txt", "--generate-hashes")
    for name, group in config["dependency-groups"].items():
        lock(uv, group, ROOT / "scripts" / f"{name}-tools.txt", "--constraint", str(LOCKS / "training.txt"))


if __name__ == "__main__":
    main(sys.argv[1])
