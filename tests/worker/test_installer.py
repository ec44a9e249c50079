"""The installer's parts. Whole installations are in tests/release."""

import base64
import hashlib
import os
import re
import subprocess
import sys
import threading
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from fieldlens.jobs.errors import Cancelled, SetupError
from fieldlens.jobs.gpu import find_gpus, usable_builds
from fieldlens.jobs.setup import Doctor, RuntimeNotReady, Setup
from fieldlens.plugin import workers
from fieldlens.plugin.runtime import plan, systems, uv
from fieldlens.plugin.runtime.mirrors import network_variables
from fieldlens.plugin.runtime.process import clean_environment
from fieldlens.plugin.runtime.pythons import probe, python_in, pythons_near
from fieldlens.plugin.runtime.state import Runtime
from support.package_index import UV_WHEEL, package_index, uv_wheel


def never():
    return False


def run(job, is_cancelled=never, variables=None):
    return job.run(lambda event: None, is_cancelled, variables or {})


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture(autouse=True)
def runtime(tmp_path, monkeypatch):
    """An empty home, and none of the machine's network settings."""
    for name in [
        name for name in os.environ if re.search("^PIP_|^UV_|proxy|CERT|CA_BUNDLE", name, re.IGNORECASE)
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("FIELDLENS_HOME", str(tmp_path / "Zoë Müller"))
    monkeypatch.setattr(uv, "locked_wheel", lambda system: (UV_WHEEL, hashlib.sha256(uv_wheel()).hexdigest()))
    yield Runtime(tmp_path / "Zoë Müller", "inference")
    workers.stop_all()


@pytest.fixture
def index(monkeypatch):
    with package_index() as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        yield server


@pytest.mark.parametrize(
    ("program", "prefix", "python"),
    [
        ("QGIS 3.34/bin/qgis-ltr-bin.exe", "QGIS 3.34/apps/Python312", "QGIS 3.34/apps/Python312/python.exe"),
        ("OSGeo4W/bin/qgis-bin.exe", "OSGeo4W/apps/Python312", "OSGeo4W/bin/python3.exe"),
        (
            "QGIS.app/Contents/MacOS/QGIS",
            "QGIS.app/Contents/Resources",
            "QGIS.app/Contents/MacOS/bin/python3",
        ),
        ("QGIS.app/Contents/MacOS/QGIS", "QGIS.app/Contents/Frameworks", "QGIS.app/Contents/MacOS/python"),
        ("usr/bin/python3", "usr", "usr/bin/python3"),
    ],
)
def test_the_search_finds_python_and_never_qgis(tmp_path, program, prefix, python):
    touch(tmp_path, program, python)
    assert pythons_near(tmp_path / program, tmp_path / prefix) == [tmp_path / python]


@pytest.mark.parametrize("python", ["Scripts/python.exe", "python.exe", "bin/python"])
def test_an_environment_of_each_layout_is_understood(tmp_path, python):
    touch(tmp_path, python)
    assert python_in(tmp_path) == tmp_path / python


def test_a_python_counts_only_if_it_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    assert probe(Path(sys.executable), never).version == "{}.{}".format(*sys.version_info)
    (tmp_path / "python").write_text("#!/bin/sh\necho No module named encodings; exit 1")
    assert probe(tmp_path / "python", never) is None
    (tmp_path / "python").chmod(0o755)
    assert probe(tmp_path / "python", never) is None


@pytest.mark.parametrize(
    ("program", "separator", "root", "path", "kept"),
    [
        (
            PureWindowsPath(r"C:\Program Files\QGIS 3.34\bin\qgis-bin.exe"),
            ";",
            {"OSGEO4W_ROOT": r"C:\PROGRA~1\QGIS33~1"},
            r"C:\PROGRA~1\QGIS33~1\apps\qt5\bin;c:\progra~1\qgis33~1\bin;C:\WINDOWS\system32",
            r"C:\WINDOWS\system32",
        ),
        (
            PurePosixPath("/Applications/QGIS.app/Contents/MacOS/QGIS"),
            ":",
            {},
            "/Applications/QGIS.app/Contents/MacOS/bin:/usr/bin",
            "/usr/bin",
        ),
        (PurePosixPath("/usr/bin/python3"), ":", {}, "/usr/local/bin:/usr/bin:", "/usr/local/bin:/usr/bin"),
    ],
)
def test_nothing_of_qgis_reaches_a_child(program, separator, root, path, kept):
    names = ["PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "PROJ_LIB", "PROJ_DATA", "GDAL_DATA"]
    qgis = dict.fromkeys([*names, "GDAL_DRIVER_PATH", "QGIS_PREFIX_PATH", "__PYVENV_LAUNCHER__"], "/usr")
    users = {"HTTPS_PROXY": "proxy", "CUDA_VISIBLE_DEVICES": "1", **root}
    assert clean_environment({**qgis, **users, "PATH": path}, program, separator) == {**users, "PATH": kept}


@pytest.mark.parametrize(
    ("system", "kernel", "tag", "name"),
    [
        ("win32", "10.0", "win-amd64", "windows"),
        ("darwin", "xnu/RELEASE_ARM64_T8103", "macosx-10.13-x86_64", "macos"),
        ("darwin", "xnu/RELEASE_X86_64", "macosx-10.13-x86_64", "macos-intel"),
    ],
)
def test_each_system_has_a_plan(monkeypatch, system, kernel, tag, name):
    monkeypatch.setattr(plan, "find_gpus", list)
    monkeypatch.setattr(systems.platform, "version", lambda: kernel)
    monkeypatch.setattr(systems.sysconfig, "get_platform", lambda: tag)
    monkeypatch.setattr(sys, "platform", system)
    made = plan.make_plan(Setup())
    assert (made.system.name, made.build) == (name, "cpu")
    assert 100 < made.megabytes < 300


@pytest.mark.parametrize(
    ("answer", "build"),
    [
        ("NVIDIA RTX A4000, 581.15, 8.6", "cuda13"),
        ("Tesla T4, 535.183.01, 7.5", "cuda12"),
        ("NVIDIA GeForce GTX 1080, 580.65.06, 6.1", "cuda12"),
        ("Quadro P400, 580.65, 6.1\nNVIDIA GeForce RTX 5090, 580.65, 12.0", "cuda13"),
        ("Tesla T4, 510.47, 7.5", "cpu"),
        ("NVIDIA-SMI has failed because it could not communicate with the NVIDIA driver.", "cpu"),
    ],
)
def test_the_driver_and_the_card_choose_the_build(tmp_path, monkeypatch, answer, build):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert usable_builds(find_gpus())[0] == build


def test_an_offline_folder_decides_the_build_and_the_python(tmp_path):
    version = re.search(r"onnxruntime-gpu==(\S+)", (plan.LOCKS / "cuda12.txt").read_text())[1]
    touch(tmp_path, f"onnxruntime_gpu-{version}-cp313-cp313-win_amd64.whl")
    with pytest.raises(SetupError, match=r"does not hold the inference runtime .* for linux"):
        plan.make_plan(Setup(wheel_folder=tmp_path))
    touch(tmp_path, f"onnxruntime_gpu-{version}-cp312-cp312-manylinux_2_28_x86_64.whl")
    made = plan.make_plan(Setup(wheel_folder=tmp_path))
    assert (made.build, made.pythons) == ("cuda12", ("3.12",))


def test_pips_settings_reach_uv_and_qgis_comes_first(tmp_path, monkeypatch):
    text = "[global]\nindex-url = first\nproxy = pips\n[install]\nindex_url = second\n"
    (tmp_path / "pip.ini").write_text(text, "utf-8-sig")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.ini"))
    variables = network_variables({"https_proxy": "qgis"})
    assert [variables[name] for name in ("UV_DEFAULT_INDEX", "http_proxy", "https_proxy")] == [
        "second",
        "pips",
        "qgis",
    ]


def test_a_mirror_gets_its_login_and_the_log_does_not(index, runtime, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//zoe:p%40ss@") + "/simple")
    assert uv.Uv(runtime.root).program.read_text() == "#!/bin/sh\n"
    assert {headers["Authorization"] for _, headers in index.requests} == {
        f"Basic {base64.b64encode(b'zoe:p@ss').decode()}"
    }
    monkeypatch.setattr(uv, "locked_wheel", lambda system: ("uv-1-absent.whl", ""))
    with pytest.raises(SetupError, match="does not offer") as caught:
        run(Setup(build="cpu"))
    assert "p%40ss" not in str(caught.value) + runtime.log_file.read_text()


def test_downloads_go_through_the_proxy(index, runtime):
    with package_index() as proxy:
        uv.Uv(runtime.root, {"http_proxy": proxy.url})
    assert (len(proxy.requests), index.requests) == (2, [])


def test_an_unknown_certificate_is_refused_until_it_is_named(tmp_path, runtime, monkeypatch):
    pem = tmp_path / "company.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=company -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *options.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True
    )
    with package_index(pem) as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        with pytest.raises(SetupError, match="Add its certificate"):
            run(Setup(build="cpu"))
        monkeypatch.setenv("PIP_CERT", str(pem))
        assert pem.read_text() in Path(uv.Uv(runtime.root).variables["SSL_CERT_FILE"]).read_text()


def test_an_altered_download_is_never_started(index, runtime):
    index.wheel += b" "
    with pytest.raises(SetupError, match="its hash is not the locked one"):
        run(Setup(build="cpu"))
    assert not list(runtime.root.glob("uv-*"))


def test_cancel_does_not_wait_for_a_silent_server_and_keeps_the_runtime(index, runtime):
    runtime.write_receipt({"python": sys.executable})
    index.may_answer.clear()
    with pytest.raises(Cancelled):
        run(Setup(build="cpu"), lambda: bool(index.requests))
    assert runtime.problem() is None


def test_an_own_environment_is_tried_used_and_never_removed(runtime):
    with pytest.raises(RuntimeNotReady, match="qgis_process run fieldlens:setup --TIER=inference"):
        workers.run_job(Doctor(), lambda event: None, never)
    run(Setup(environment=sys.prefix))
    assert sys.prefix in workers.run_job(Doctor(), lambda event: None, never)["DIAGNOSTICS"]
    run(Setup(remove=True))
    assert runtime.problem() == "not installed"
    assert Path(sys.executable).exists()


@pytest.fixture
def empty_environment(runtime):
    folder = runtime.root / "inference-0000"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder


def test_an_environment_that_cannot_run_a_model_is_refused(runtime, empty_environment):
    with pytest.raises(SetupError, match="ONNX Runtime"):
        run(Setup(environment=empty_environment))
    assert runtime.problem() == "not installed"


def test_an_outdated_or_damaged_runtime_is_noticed(runtime, empty_environment):
    receipt = {"python": "runtime/inference-0000/bin/python", "build": "cpu", "packages": 1}
    runtime.write_receipt({**receipt, "lock": "older"})
    assert runtime.problem() == "from another version of FieldLens"
    runtime.write_receipt({**receipt, "lock": plan.lock_digest("inference", "cpu")})
    assert runtime.problem() is None
    with pytest.raises(RuntimeNotReady, match="is damaged"):
        workers.run_job(Doctor(), lambda event: None, never)
    run(Setup(remove=True))
    assert not empty_environment.exists()


def test_jobs_share_a_runtime_and_set_up_waits_for_them(runtime, empty_environment):
    waited = threading.Event()
    with runtime.locked(False, never, waited.set), runtime.locked(False, never, waited.set):
        assert not waited.is_set()
        with pytest.raises(Cancelled):
            Setup(remove=True).run(lambda event: waited.set(), waited.is_set, {})
    assert empty_environment.exists()
