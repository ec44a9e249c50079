"""The ZIP in clean profiles of the newest and the oldest QGIS."""

import json
import shlex
import shutil
from pathlib import Path

import psutil
import pytest

from support import BIN, ROOT
from support.installs import LAKE_HECTARES, NO_NETWORK, ZIP, call

pytestmark = pytest.mark.parametrize("suffix", ["", "-oldest"], ids=["3.44", "3.34"])


@pytest.fixture
def profile(desk, monkeypatch):
    folder = desk / "QGIS" / "profiles" / "default"
    monkeypatch.setenv("QGIS_CUSTOM_CONFIG_PATH", str(folder.parents[1]))
    monkeypatch.setenv("FIELDLENS_HOME", str(folder / "fieldlens"))
    return folder


def test_first_use_on_the_desktop_without_a_network(suffix, profile, wheel_folder):
    script = ROOT / "tests" / "support" / "desktop_first_use.py"
    qgis = [BIN / f"qgis{suffix}", "--nologo", "--noversioncheck", "--code", script]
    within = ["timeout", "900", "xvfb-run", "--auto-servernum", *NO_NETWORK]
    call(*within, *qgis, PLUGIN_ZIP=str(ZIP), WHEEL_FOLDER=str(wheel_folder))
    seen = json.loads(Path("seen.json").read_text())
    assert "error" not in seen, seen["error"]
    assert " MB" in seen["offer"] and "Cancelled" in seen["cancelled"]
    assert seen["hectares"] == seen["hectares_again"] == LAKE_HECTARES
    assert (seen["imported"], seen["path_changed"], seen["left"]) == ([], False, [])
    assert seen["warm"] and seen["orphans"]
    orphans = [process for process in psutil.process_iter() if process.pid in seen["orphans"]]
    assert all(process.status() == "zombie" for process in psutil.wait_procs(orphans, 10)[1])


def test_headless_users_follow_the_message(suffix, profile, unzipped):
    shutil.copytree(unzipped, profile / "python" / "plugins" / "fieldlens")
    program = BIN / f"qgis_process{suffix}"
    call(program, "plugins", "enable", "fieldlens")
    water = [program, "--json", "run", "fieldlens:waterextent", "--INPUT=lake.tif", "--OUTPUT=water.tif"]
    refusal = call(*water, succeeds=False).stderr
    advice = next(line for line in refusal.splitlines() if line.startswith("qgis_process run"))
    call(program, *shlex.split(advice)[1:])
    assert json.loads(call(*water).stdout)["results"]["WATER_AREA_HA"] == LAKE_HECTARES
