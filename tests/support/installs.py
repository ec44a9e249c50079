"""Running what was released."""

import json
import os
import subprocess
import sys

import pytest

from fieldlens import __version__
from support import ROOT, lake

ZIP = ROOT / "dist" / f"fieldlens-{__version__}.zip"
WHEEL = ROOT / "dist" / f"fieldlens-{__version__}-py3-none-any.whl"
BARE_PYTHON = os.path.realpath(sys.executable)
NO_NETWORK = ("unshare", "--map-root-user", "--net")
MAP_WATER = ("water-extent", "--input", "lake.tif", "--output", "water.tif")
LAKE_HECTARES = pytest.approx(lake()[1].sum() / 100, rel=0.01)


def call(*command, succeeds=True, **variables):
    done = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def command_line(plugin):
    """On a Python that sees none of its installed packages."""
    return [BARE_PYTHON, "-IS", plugin / "__main__.py"]


def fieldlens(plugin, *arguments, within=(), **variables):
    return json.loads(call(*within, *command_line(plugin), *arguments, **variables).stdout)
