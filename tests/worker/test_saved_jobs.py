"""Saved jobs and the Python API."""

import json
import logging
import shutil
import subprocess

import pytest

from fieldlens import api
from fieldlens.jobs.library import find_model
from support import BIN, lake
from support.rasters import write_tif

HECTARES = pytest.approx(lake()[1].sum() / 100, rel=0.01)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "desk é").mkdir()
    write_tif(tmp_path / "desk é" / "lake.tif", lake()[0])
    return tmp_path / "desk é"


def test_python_runs_a_command_and_logs(folder, caplog):
    with caplog.at_level(logging.INFO, "fieldlens"):
        results = api.run("water-extent", input=folder / "lake.tif", output=folder / "water.tif")
    assert results["WATER_AREA_HA"] == HECTARES
    assert "Device: " in caplog.text


def test_a_misspelt_name_is_answered_with_the_right_ones():
    with pytest.raises(api.FieldLensError, match=r"Choose from: .*water-extent"):
        api.job("water")
    with pytest.raises(api.FieldLensError, match=r"no parameter image\. It takes: input"):
        api.job("water-extent", image="lake.tif")


def test_a_saved_jobs_folder_can_move_and_takes_the_users_model(folder, tmp_path):
    own = shutil.copy(find_model("water"), tmp_path / "mine.fieldlens")
    options = ["--input", "lake.tif", "--output", "water.tif", "--model", own, "--save-job", "job.json"]
    saved = subprocess.check_output([BIN / "fieldlens", "water-extent", *options], cwd=folder)
    assert json.loads(saved)["OUTSIDE_PATHS"] == []
    assert not (folder / "water.tif").exists()
    own.unlink()
    server = folder.rename(tmp_path / "server")
    results = api.run(api.load(server / "job.json"), report=server / "added.html")
    assert (results["OUTPUT"], results["WATER_AREA_HA"]) == (str(server / "water.tif"), HECTARES)
    assert (server / "added.html").exists()


def test_names_that_are_no_paths_and_paths_elsewhere_are_kept(folder, tmp_path):
    job = api.job(
        "water-extent", input='NETCDF:"a.nc":b', dem="/vsizip/a.zip", output=tmp_path / "w.tif", model="water"
    )
    assert api.save(job, folder / "job.json") == [str(tmp_path / "w.tif")]
    assert api.load(folder / "job.json") == job


def test_saving_replaces_no_data(folder):
    job = api.job("water-extent", input=folder / "lake.tif", area=folder / "area.json", output="water.tif")
    for name in ("lake.tif", "area.json"):
        with pytest.raises(api.FieldLensError, match="not one of the inputs"):
            api.save(job, folder / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer FieldLens"),
        ({"command": "dig"}, "not a job"),
        ({"parameters": {"input": r"D:\images\a.tif", "output": "b.tif"}}, "Windows path"),
    ],
)
def test_a_job_that_cannot_run_here_says_why(folder, change, message):
    stored = api.job("water-extent", input="a.tif", output="b.tif").to_json()
    (folder / "job.json").write_text(json.dumps({**stored, **change}))
    with pytest.raises(api.FieldLensError, match=message):
        api.load(folder / "job.json")
