"""Whole installations of the runtime, from the ZIP's own command line."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import pytest

from fieldlens.jobs.home import RESOURCES, runtime_python
from fieldlens.jobs.setup import Doctor, OfflineFolder, RuntimeNotReady, Setup
from fieldlens.plugin import workers
from fieldlens.plugin.runtime import installer, offline
from fieldlens.plugin.runtime.plan import LOCKS
from support.cuda_kernels import determinant, without_kernel
from support.installs import LAKE_HECTARES, MAP_WATER, NO_NETWORK, call, command_line, fieldlens


def environments(desk):
    return list((desk / "home" / "runtime").glob("inference-*"))


def test_offline_set_up_survives_a_kill_at_each_step(desk, unzipped, wheel_folder, monkeypatch):
    """A kill takes only the installer, so uv may still be writing while the next attempt starts."""
    monkeypatch.delenv("UV_COMPILE_BYTECODE")
    setup = [*NO_NETWORK, *command_line(unzipped), "setup", "--wheel-folder", wheel_folder]
    for step in ("Fetching", "Finding", "Installing", "Compiling", "Trying"):
        with subprocess.Popen(setup, stderr=subprocess.PIPE, text=True) as process:
            assert any(line.startswith(step) for line in process.stderr)
            time.sleep(0.05)
            process.send_signal(signal.SIGKILL)
        assert "fieldlens setup" in call(*command_line(unzipped), *MAP_WATER, succeeds=False).stderr
    call(*setup)
    assert fieldlens(unzipped, *MAP_WATER, within=NO_NETWORK)["WATER_AREA_HA"] == LAKE_HECTARES
    (environment,) = environments(desk)
    assert any(environment.rglob("scipy/io/__pycache__/*.pyc"))


def test_two_set_ups_at_once_then_damage_repair_and_removal(desk, unzipped, wheel_folder):
    setup = [*command_line(unzipped), "setup", "--wheel-folder", wheel_folder]
    both = [subprocess.Popen(setup, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    assert sum("Waiting" in process.communicate()[1] for process in both) == 1
    assert [process.returncode for process in both] == [0, 0]
    (environment,) = environments(desk)
    next(environment.rglob("onnxruntime_pybind11_state*.so")).write_bytes(b"")
    with pytest.raises(RuntimeNotReady, match="damaged"):
        workers.run_job(Doctor(), lambda event: None, lambda: False)
    workers.stop_all()
    call(*setup)
    assert fieldlens(unzipped, *MAP_WATER)["WATER_AREA_HA"] == LAKE_HECTARES
    fieldlens(unzipped, "setup", "--remove")
    assert sum(path.stat().st_size for path in (desk / "home").rglob("*")) < 1e6


def test_an_altered_wheel_is_refused(desk, unzipped, wheel_folder):
    shutil.copytree(wheel_folder, desk / "copy")
    with zipfile.ZipFile(next((desk / "copy").glob("affine-*")), "a") as wheel:
        wheel.writestr("affine/extra.py", "")
    done = call(*NO_NETWORK, *command_line(unzipped), "setup", "--wheel-folder", "copy", succeeds=False)
    assert "not the one that was locked" in done.stderr
    assert not environments(desk)


def test_a_python_travels_in_the_offline_folder(desk, monkeypatch):
    """This computer's Python stands in for the standalone one, which is on no package mirror."""
    (major, minor, patch), archive = sys.version_info[:3], desk / "20260101" / "cpython+1.tar.gz"
    archive.parent.mkdir()
    with tarfile.open(archive, "w:gz", compresslevel=1) as packed:
        for part in (f"bin/python{major}.{minor}", f"lib/python{major}.{minor}"):
            skipped = {"site-packages", "test", "__pycache__"}
            packed.add(
                Path(sys.base_prefix, part),
                f"python/{part}",
                filter=lambda entry, skipped=skipped: (
                    None if skipped & set(Path(entry.name).parts) else entry
                ),
            )
    entry = {"name": "cpython", "arch": {"family": "x86_64", "variant": None}, "os": "linux", "libc": "gnu"}
    entry |= {"major": major, "minor": minor, "patch": patch, "prerelease": "", "variant": None}
    entry |= {"url": archive.as_uri(), "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}

    def publish():
        (desk / "pythons.json").write_text(
            json.dumps({f"cpython-{major}.{minor}.{patch}-linux-x86_64-gnu": entry})
        )

    publish()
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS_JSON_URL", str(desk / "pythons.json"))
    monkeypatch.setattr(offline, "STANDALONE_PYTHON", f"{major}.{minor}")
    OfflineFolder(wheel_folder="stick").run(print, lambda: False, {})
    # uv maps only addresses of this form to a mirror. Being offline, it does not visit them.
    entry["url"] = (
        "https://github.com/astral-sh/python-build-standalone/releases/download/20260101/cpython%2B1.tar.gz"
    )
    publish()
    requests = installer._python_requests
    monkeypatch.setattr(installer, "_python_requests", lambda plan: list(requests(plan))[-1:])
    Setup(wheel_folder="stick").run(print, lambda: False, {})
    assert (
        desk / "home" / "runtime" / "python" in runtime_python(desk / "home", "inference").resolve().parents
    )


@pytest.mark.parametrize("system", ["windows", "macos", "macos-intel"])
def test_a_folder_can_be_filled_for_another_system(desk, unzipped, system):
    fieldlens(
        unzipped, "offline-folder", "--wheel-folder", "stick", "--system", system, "--python-version", "3.12"
    )
    digests = {hashlib.sha256(wheel.read_bytes()).hexdigest() for wheel in (desk / "stick").iterdir()}
    locked = (LOCKS / "cpu.txt").read_text() + (LOCKS / "uv.json").read_text()
    assert len(digests) > 70 and all(digest in locked for digest in digests)
    assert not list((desk / "stick").glob("*linux*"))


def test_the_training_runtime_installs(desk, unzipped):
    assert "torch" in fieldlens(unzipped, "setup", "--tier", "training", "--build", "cpu")["VERSIONS"]


@pytest.mark.parametrize(("build", "driver"), [("cuda12", "550.54"), ("cuda13", "580.65")])
def test_the_gpu_wheel_without_a_gpu(desk, unzipped, build, driver):
    (desk / "nvidia-smi").write_text(f"#!/bin/sh\necho 'Pretended card, {driver}, 8.6'")
    (desk / "nvidia-smi").chmod(0o755)
    hidden = {"PATH": f"{desk}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    version = fieldlens(unzipped, "setup", **hidden)["VERSIONS"]["onnxruntime-gpu"]
    assert f"onnxruntime-gpu=={version} " in (LOCKS / f"{build}.txt").read_text()

    python, lacking = runtime_python(desk / "home", "inference"), {}
    assert without_kernel(python, determinant(), desk) == {"Det"}
    for path in (RESOURCES / "models").glob("*.fieldlens"):
        with zipfile.ZipFile(path) as model:
            networks = [name for name in model.namelist() if name.endswith(".onnx")]
            lacking |= {
                f"{path.stem}/{name}": without_kernel(python, model.read(name), desk) for name in networks
            }
    assert lacking and not any(lacking.values()), lacking

    mapped = call(*command_line(unzipped), *MAP_WATER, **hidden)
    assert json.loads(mapped.stdout)["WATER_AREA_HA"] == LAKE_HECTARES
    refused = call(*command_line(unzipped), *MAP_WATER, "--device", "cuda", succeeds=False, **hidden)
    reason = "CUDA did not start: there is no NVIDIA GPU, or its driver does not fit"
    assert f"Device: CPU ({reason}" in mapped.stderr
    assert f"Error: DEVICE is cuda, but {reason}" in refused.stderr
