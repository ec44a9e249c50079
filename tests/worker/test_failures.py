"""When things go wrong: a clear error or a correct result, earlier files intact, and nothing left behind."""

import contextlib
import json
import os
import resource
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import psutil
import pyogrio
import pytest
import shapely

from fieldlens.engine.outputs.vectors import write_vector
from fieldlens.engine.run import Run
from fieldlens.jobs.errors import FieldLensError, InputError, OutputError
from fieldlens.jobs.sample import SampleLandscape
from fieldlens.jobs.water import WaterExtent
from fieldlens.worker.execute import execute
from support import BIN, NORTH, WEST, lake
from support.rasters import read_tif, write_endless_vrt, write_tif

FIELDS = gpd.GeoDataFrame(
    {"id": range(60), "owner": "Farm"},
    geometry=[shapely.box(WEST + n, NORTH - 9, WEST + n + 1, NORTH) for n in range(60)],
    crs=32633,
)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def job(tmp_path, out):
    return WaterExtent(
        input=write_tif(tmp_path / "lake.tif", lake()[0]),
        output=out / "water.tif",
        confidence=out / "confidence.tif",
        polygons=out / "farm.gpkg|layername=lakes",
        report=out / "water.html",
    )


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def layers(path):
    return {name: len(pyogrio.read_dataframe(path, name)) for name, _ in pyogrio.list_layers(path)}


def earlier_files(out):
    pyogrio.write_dataframe(FIELDS, out / "farm.gpkg", "fields")
    for name in ("water.tif", "water.tif.ovr", "water.qml", "water.html"):
        (out / name).write_text("earlier")
    return contents(out)


@contextlib.contextmanager
def staged(**outputs):
    """A run that has written FIELDS to these outputs, and has yet to move them."""
    run = Run(SampleLandscape(**outputs))
    with contextlib.closing(run.outputs):
        run.outputs.open()
        for name in outputs:
            write_vector(run, name, FIELDS)
        yield run.outputs


@contextlib.contextmanager
def disk_of(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("size", [300, 3_000, 30_000, 120_000])
def test_a_full_disk_changes_nothing(size, job, out):
    before = earlier_files(out)
    with pytest.raises(OutputError, match=r"disk is (not )?full"), disk_of(size):
        execute(job)
    assert contents(out) == before


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".fgb", ".csv", ".xlsx"])
def test_a_disk_that_fills_on_the_last_bytes_gives_no_cut_file(suffix, tmp_path, out):
    with staged(fields=tmp_path / f"fields{suffix}") as outputs:
        outputs.commit()
    whole = max(path.stat().st_size for path in tmp_path.glob("fields.*"))
    for size in (100, whole // 2, whole - 900, whole - 60):
        with (
            pytest.raises((OutputError, OSError)),
            disk_of(size),
            staged(fields=out / f"fields{suffix}") as outputs,
        ):
            outputs.commit()
        assert not contents(out)


@pytest.mark.parametrize("links", [True, False], ids=["with hard links", "without"])
@pytest.mark.parametrize("held", ["water.html", "confidence.tif", "water.tif", "water.tif.aux.xml"])
def test_one_file_that_cannot_be_replaced_keeps_them_all(held, links, job, out, monkeypatch):
    """As on Windows, where a file that is open cannot be replaced."""
    before, move = earlier_files(out), os.replace

    def move_unless_held(source, target):
        if out / held in (Path(source), Path(target)):
            raise PermissionError(13, "The file is in use")
        move(source, target)

    monkeypatch.setattr(os, "replace", move_unless_held)
    if not links:
        monkeypatch.setattr(os, "link", lambda *_: move_unless_held(out / held, ""))
    with pytest.raises(OutputError, match=f"{held}.*Close it in QGIS"):
        execute(job)
    assert contents(out) == before


def test_a_geopackage_under_edit_keeps_every_output_as_it_was(out, monkeypatch):
    for name in ("a.gpkg", "b.gpkg"):
        pyogrio.write_dataframe(FIELDS[:5], out / name, "fields")
    (out / "c.csv").write_text("earlier")
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path: connect(path, timeout=0))
    with (
        contextlib.closing(connect(out / "b.gpkg")) as editor,
        staged(fields=out / "a.gpkg", plots=out / "b.gpkg", vegetation=out / "c.csv") as outputs,
    ):
        editor.execute("BEGIN IMMEDIATE")
        with pytest.raises(OutputError, match=r"b\.gpkg \(another program is editing it"):
            outputs.commit()
    assert layers(out / "a.gpkg") == layers(out / "b.gpkg") == {"fields": 5}
    assert (sorted(contents(out)), contents(out)["c.csv"]) == (["a.gpkg", "b.gpkg", "c.csv"], b"earlier")


def test_what_is_saved_to_a_geopackage_during_a_run_survives(out):
    path = out / "farm.gpkg"
    pyogrio.write_dataframe(FIELDS[:5], path, "mine")
    saves = ["while it moved"]

    def save_once(_):
        if saves:
            pyogrio.write_dataframe(FIELDS[:3], path, saves.pop())

    with staged(fields=path, plots=f"{path}|layername=plots") as outputs:
        pyogrio.write_dataframe(FIELDS[:7], path, "mine")
        outputs.add_layer("plots", save_once)
        outputs.commit()
    assert layers(path) == {"mine": 7, "while it moved": 3, "farm": 60}


def test_runs_at_once_all_reach_one_geopackage(out):
    ready = threading.Barrier(4)

    def run(number):
        with staged(fields=f"{out}/farm.gpkg|layername=run {number}", plots=out / "plots.shp") as outputs:
            ready.wait(60)
            outputs.commit()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(4)))
    assert layers(out / "farm.gpkg") == {f"run {number}": 60 for number in range(4)}
    assert layers(out / "plots.shp") == {"plots": 60}
    assert not list(out.glob(".*"))


def test_a_file_that_is_no_geopackage_is_refused_and_kept(job, out):
    (out / "farm.gpkg").write_text("notes, under the wrong name")
    with pytest.raises(OutputError, match=r"GeoPackage farm\.gpkg"):
        execute(job)
    assert contents(out) == {"farm.gpkg": b"notes, under the wrong name"}


def test_a_layer_name_that_gdal_would_refuse_stops_the_run_at_once(job, out):
    with pytest.raises(OutputError, match=r'cannot be called "\(draft\)"'):
        execute(replace(job, input="absent.tif", polygons=out / "(draft).gpkg"))


@pytest.mark.parametrize("layer", ["lakes", "photo"])
def test_a_raster_in_a_geopackage_survives(layer, job, out):
    photo = np.full((120, 160), 7, "uint8")
    path = write_tif(out / "farm.gpkg", photo, None, driver="GPKG", raster_table="photo", band_count=1)
    with pytest.raises(OutputError) if layer == "photo" else contextlib.nullcontext():
        execute(replace(job, polygons=f"{path}|layername={layer}"))
    assert (read_tif(f"GPKG:{path}:photo") == 7).any()


def test_a_style_that_belongs_to_another_file_is_kept(job, out):
    execute(replace(job, polygons=out / "water.shp"))
    assert "paletted" in (out / "water.qml").read_text()
    events = []
    execute(replace(job, output=out / "other.tif", polygons=out / "water.geojson"), events.append)
    assert "paletted" in (out / "water.qml").read_text()
    assert any("water.qml is kept" in str(event.value) for event in events)


@pytest.mark.parametrize("through", ["the file", "a VRT"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 2000)], ids=["deleted", "cut"])
def test_an_input_lost_midway_is_named_and_never_read_as_zeros(harm, through, job, out, tmp_path):
    before, source = earlier_files(out), Path(job.input.source)
    if through == "a VRT":
        job = replace(job, input=write_endless_vrt(tmp_path / "lake.vrt", source, (160, 120)))

    def lose(event):
        if str(event.value).startswith("Dat"):
            harm(source)

    with pytest.raises(InputError, match=r"lake\.(tif|vrt).*(does not exist|truncated)"):
        execute(job, lose)
    assert contents(out) == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
def test_a_lack_of_memory_is_called_that(job, out, monkeypatch):
    monkeypatch.setenv("FIELDLENS_THREADS", "1")
    before = earlier_files(out)
    script = """
import json, os, resource, signal, sys, psutil, onnxruntime
import fieldlens.engine.execution, fieldlens.engine.tasks.water
from fieldlens.jobs.catalog import job_from_json
from fieldlens.worker.execute import execute
for spare in (0, 1, 2, 4, 8):
    if not os.fork():
        signal.alarm(30)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (spare << 20), -1))
        try:
            execute(job_from_json(json.loads(sys.argv[1])))
        except Exception as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
"""
    said = subprocess.check_output([sys.executable, "-c", script, json.dumps(job.to_json())], text=True)
    # Where the memory ends varies, and some libraries then abort or blame something else.
    assert "The computer ran out of memory" in said and "damaged" not in said
    assert {name: content for name, content in contents(out).items() if name in before} == before


def test_the_worker_cleans_up_and_exits_when_qgis_is_killed(job, out, tmp_path):
    before = earlier_files(out)
    endless = replace(job, input=write_endless_vrt(tmp_path / "huge.vrt", job.input.source))
    script = """
import json, sys
from fieldlens.jobs.catalog import job_from_json
from fieldlens.plugin.workers import run_job
run_job(job_from_json(json.loads(sys.argv[1])), lambda event: print(event.kind, flush=True), lambda: False)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script, json.dumps(endless.to_json())], stdout=subprocess.PIPE
    ) as qgis:
        assert b"progress\n" in qgis.stdout
        (worker,) = psutil.Process(qgis.pid).children(recursive=True)
        qgis.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if worker.status() == psutil.STATUS_ZOMBIE:
                break
            time.sleep(0.1)
        else:
            worker.kill()
            pytest.fail("The worker outlived QGIS.")
    assert contents(out) == before


def test_the_next_run_removes_what_a_killed_command_left_and_spares_a_live_one(job, out, tmp_path):
    endless = write_endless_vrt(tmp_path / "huge.vrt", job.input.source)
    command = [BIN / "fieldlens", "water-extent", "--input", endless, "--output", job.output]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as other:
        try:
            other.stderr.readline()
            execute(job)
            assert len(list(out.glob(".*"))) == 1
        finally:
            other.kill()
    execute(job)
    assert not list(out.glob(".*"))
    assert (read_tif(job.output) == lake()[1]).mean() > 0.99


def test_an_output_folder_that_vanishes_is_a_clear_error(job, out, tmp_path):
    def unplug(event):
        if event.kind == "info" and out.exists():
            out.rename(tmp_path / "gone")

    with pytest.raises(FieldLensError, match="out"):
        execute(job, unplug)
