"""Every network on a real GPU against the CPU, through the command line."""

import subprocess

import geopandas as gpd
import numpy as np
import pytest
import rasterio

from fieldlens.jobs.catalog import JOBS
from fieldlens.jobs.gpu import find_gpus
from fieldlens.scripts.commands import command_line
from fieldlens.scripts.sample_runs import sample_runs, sample_training
from support import ROOT

pytestmark = pytest.mark.skipif(not find_gpus(), reason="this computer has no NVIDIA GPU")
MAPPING = [command for command in sample_runs(ROOT) if "model" in JOBS[command].parameters()]


def run(command, **options):
    done = subprocess.run(command_line(command, **options), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    run("sample-landscape", **sample_runs(folder)["sample-landscape"])
    for command in ("water-extent", "crop-stage"):
        run(command, **sample_runs(folder)[command], device="cpu")
    return folder


def values(path):
    if path.suffix == ".gpkg":
        return gpd.read_file(path, layer=0).select_dtypes("number").to_numpy(float)
    with rasterio.open(path) as dataset:
        return dataset.read().astype(float)


def assert_devices_agree(command, options, folder):
    parameters, found = JOBS[command].parameters(), {}
    layers = [name for name in options if parameters[name].kind.is_output and name != "report"]
    for device in ("cpu", "cuda"):
        outputs = {name: folder / f"{device}_{options[name].name}" for name in layers}
        log = run(command, **{**options, **outputs}, device=device)
        assert f"Device: {device.upper()}" in log
        found[device] = [values(path) for path in outputs.values()]
    for cpu, cuda in zip(*found.values(), strict=True):
        assert np.isclose(cuda, cpu, rtol=0.01, atol=0.01, equal_nan=True).mean() > 0.995


@pytest.mark.parametrize("command", sorted(set(MAPPING) - {"land-cover", "seed-bank-alignment"}))
def test_a_bundled_model_gives_the_same_map(sample, tmp_path, command):
    assert_devices_agree(command, sample_runs(sample)[command], tmp_path)


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("command", sample_training(ROOT))
def test_a_model_trained_on_the_gpu_maps_the_same_on_both(sample, tmp_path, command, preset):
    (options, mapping), model = sample_training(sample)[command], tmp_path / "own.fieldlens"
    assert "Device: CUDA" in run(command, **options, preset=preset, epochs=3, device="cuda", output=model)
    assert_devices_agree(mapping, {**sample_runs(sample)[mapping], "model": model}, tmp_path)
