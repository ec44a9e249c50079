import json
import subprocess
import time

import psutil
import pytest

from fieldlens.jobs.errors import Cancelled, FieldLensError
from fieldlens.jobs.water import WaterExtent
from fieldlens.plugin import workers
from support import BIN, lake
from support.rasters import write_endless_vrt, write_tif


@pytest.fixture
def job(tmp_path):
    (tmp_path / "out é").mkdir()
    yield WaterExtent(
        input=write_tif(tmp_path / "my lake é.tif", lake()[0]), output=tmp_path / "out é" / "water.tif"
    )
    workers.stop_all()


@pytest.fixture
def endless_job(job, tmp_path):
    (tmp_path / "out é" / "water.tif").write_text("earlier")
    return WaterExtent(input=write_endless_vrt(tmp_path / "huge.vrt", job.input.source), output=job.output)


def children():
    return [
        child
        for child in psutil.Process().children()
        if child.status() != "zombie" and "serve" in child.cmdline()
    ]


def assert_untouched(tmp_path):
    assert {path.name: path.read_text() for path in (tmp_path / "out é").iterdir()} == {
        "water.tif": "earlier"
    }


def test_command_line_prints_results_and_runs_saved_jobs(job, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(job.to_json()))
    commands = [
        ["water-extent", "--input", job.input.source, "--output", job.output],
        ["run", tmp_path / "job.json"],
    ]
    direct, saved = (
        json.loads(subprocess.check_output([BIN / "fieldlens", *command])) for command in commands
    )
    assert direct == saved
    assert direct["WATER_AREA_HA"] == pytest.approx(lake()[1].sum() / 100, rel=0.01)


def test_command_line_errors_have_no_traceback(job):
    command = [BIN / "fieldlens", "water-extent", "--input", job.input.source, "--output", job.output]
    done = subprocess.run(
        [*command, "--extent", "-95.1,-95,30,31 [EPSG:4326]"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: EXTENT lies outside")


def test_the_worker_stays_warm_and_leaves_with_its_parent(job):
    for _ in range(2):
        assert workers.run_job(job, lambda event: None, lambda: False)["OUTPUT"] == job.output
    assert len(children()) == 1
    workers.stop_all()
    assert not children()


def test_cancel_leaves_nothing(endless_job, tmp_path):
    kinds = []
    with pytest.raises(Cancelled):
        workers.run_job(endless_job, lambda event: kinds.append(event.kind), lambda: "progress" in kinds)
    assert_untouched(tmp_path)
    assert not children()


def test_a_killed_worker_leaves_nothing_and_is_replaced(job, endless_job, tmp_path):
    def kill(event):
        for child in children() if event.kind == "progress" else []:
            child.kill()
            time.sleep(0.1)

    with pytest.raises(FieldLensError, match="stopped unexpectedly"):
        workers.run_job(endless_job, kill, lambda: False)
    assert_untouched(tmp_path)
    assert workers.run_job(job, lambda event: None, lambda: False)["WATER_AREA_HA"] > 0
