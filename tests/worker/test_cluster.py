import socket
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from distributed import Client

from fieldlens.engine.inference import cluster as cluster_module
from fieldlens.engine.inference.tiling import Tiling
from fieldlens.jobs.catalog import JOBS
from fieldlens.jobs.errors import FieldLensError
from fieldlens.worker.execute import execute
from support import NORTH, WEST, lake
from support.rasters import read_tif, write_tif


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers, each a process of its own."""
    address, folder = f"tcp://127.0.0.1:{free_port()}", tmp_path_factory.mktemp("cluster")
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *quiet]
    commands = [["scheduler", "--host", address, *quiet], worker, worker]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command], cwd=folder) for command in commands
    ]
    try:
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, 60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(Tiling, "following", lambda *_: Tiling((24, 24), (3, 5)))
    monkeypatch.chdir(tmp_path)
    images = []
    for month in range(1, 13):
        values = np.roll(lake(seed=month)[0], 5 * month, 2)
        values[3] *= 1 + 0.4 * np.sin(month / 2)
        images.append(write_tif(tmp_path / f"2021-{month:02}-15.tif", values).name)
    boxes = [shapely.box(WEST + x, NORTH - 900, WEST + x + 700, NORTH - 50) for x in (20, 800)]
    gpd.GeoDataFrame({"id": [1, 2]}, geometry=boxes, crs=32633).to_file("fields.gpkg")
    spi, months = (
        np.random.default_rng(0).normal(size=(14, 120, 160)),
        [f"{2020 + m // 12}-{m % 12 + 1:02}-15" for m in range(14)],
    )
    return {
        "water-extent": {"input": images[0], "confidence": "c.tif"},
        "flood-extent": {
            "before": images[0],
            "after": images[4],
            "zones": "fields.gpkg",
            "zones_output": "z.csv",
        },
        "water-dynamics": {"inputs": images, "table": "t.csv"},
        "fallow-pasture": {"inputs": images, "fields": "fields.gpkg", "fields_output": "f.csv"},
        "crop-stage": {"inputs": images, "fields": "fields.gpkg", "fields_output": "f.csv"},
        "ndvi-forecast": {"inputs": images},
        "risk-zoning": {
            "climate": write_tif(tmp_path / "spi3.tif", spi, months),
            "zones": "fields.gpkg",
            "zones_output": "z.csv",
        },
    }


def outputs(command, settings, listener=lambda event: None):
    results = execute(JOBS[command](**settings, output="out.tif"), listener)
    readers = {".tif": read_tif, ".csv": lambda path: pd.read_csv(path).select_dtypes("number").to_numpy()}
    return {name: readers.get(str(value)[-4:], lambda same: same)(value) for name, value in results.items()}


def assert_same(first, second):
    assert first.keys() == second.keys()
    np.testing.assert_array_equal(first["OUTPUT"], second["OUTPUT"])
    for name in first:
        if isinstance(first[name], str):
            assert first[name] == second[name]
        else:
            np.testing.assert_allclose(first[name], second[name], atol=0.0011, err_msg=name)


def test_a_cluster_gives_the_same_results(cluster, inputs):
    for command, settings in inputs.items():
        assert_same(outputs(command, settings), outputs(command, {**settings, "scheduler": cluster[0]}))


def test_a_worker_may_die_midway(cluster, inputs):
    (address, workers), settings = cluster, inputs["flood-extent"]

    def kill(event):
        if event.kind == "progress":
            workers[0].kill()

    assert_same(
        outputs("flood-extent", settings), outputs("flood-extent", {**settings, "scheduler": address}, kill)
    )
    assert workers[0].wait(5)


def test_no_scheduler_is_a_clear_error(inputs, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_S", 1)
    with pytest.raises(FieldLensError, match="No Dask scheduler answers"):
        outputs("water-extent", {**inputs["water-extent"], "scheduler": f"tcp://127.0.0.1:{free_port()}"})
