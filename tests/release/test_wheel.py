"""The package without QGIS, installed by pip."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from fieldlens.scripts.sample_runs import sample_runs
from support import ROOT
from support.installs import LAKE_HECTARES, MAP_WATER, WHEEL, call


def pip_install(*requirements):
    call(sys.executable, "-m", "venv", "server")
    call("server/bin/pip", "install", "--no-compile", *requirements)
    return Path("server/bin").absolute()


def test_the_wheel_maps_water_and_runs_each_model_on_the_oldest_onnx_runtime(desk):
    programs = pip_install(f"{WHEEL}[cpu,dask]", "onnxruntime==1.22.0")
    assert json.loads(call(programs / "fieldlens", *MAP_WATER).stdout)["WATER_AREA_HA"] == LAKE_HECTARES
    commands = ["sample-landscape", "crop-stage", "ndvi-forecast", "fallow-pasture", "risk-zoning"]
    runs = json.dumps([(command, sample_runs(desk)[command]) for command in commands], default=str)
    script = (
        "import json, sys; from fieldlens import api; [api.run(c, **p) for c, p in json.loads(sys.argv[1])]"
    )
    call(programs / "python", "-Ic", script, runs)
    assert all((desk / f"{name}.tif").exists() for name in ("stage", "forecast", "fallow", "risk"))


def test_a_git_url_maps_water(desk, tmp_path):
    """The clone holds what is committed."""
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    # Older versions of pip refuse a URL that has no host.
    programs = pip_install(f"fieldlens[cpu] @ git+file://localhost{tmp_path / 'clone'}")
    shutil.rmtree(tmp_path / "clone")
    assert json.loads(call(programs / "fieldlens", *MAP_WATER).stdout)["WATER_AREA_HA"] == LAKE_HECTARES
