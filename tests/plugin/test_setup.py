"""First use, network settings and saved jobs inside QGIS."""

import json
import subprocess
from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsProcessingException, QgsSettings
from qgis.PyQt.QtNetwork import QSslCertificate
from qgis.PyQt.QtWidgets import QApplication

from fieldlens.jobs.home import home, runtime_python
from fieldlens.jobs.water import WaterExtent
from fieldlens.plugin import first_use
from fieldlens.plugin.network import network_variables
from fieldlens.ui.background import BackgroundRun
from fieldlens.ui.setup_dialog import SetupDialog
from support import BIN
from support.qgis_layers import boxes, run_and_load

MINUTE = 120_000


@pytest.fixture
def working_environment(tmp_path, monkeypatch):
    """The home is empty from here on."""
    environment = runtime_python(home(), "inference").parents[1]
    monkeypatch.setenv("FIELDLENS_HOME", str(tmp_path / "Zoë Müller"))
    return environment


@pytest.fixture
def dialog(working_environment, qgis_iface, qtbot, monkeypatch):
    dialog = SetupDialog(qgis_iface)
    qtbot.addWidget(dialog)
    monkeypatch.setattr(
        first_use, "desk", first_use.Desk(lambda request: (dialog.show(), dialog.serve(request)))
    )
    return dialog


@pytest.fixture
def waiting_run(dialog, lake_layer, qtbot):
    run = BackgroundRun(WaterExtent, {"INPUT": lake_layer, "OUTPUT": "TEMPORARY_OUTPUT"})
    run.start()
    qtbot.waitUntil(dialog.isVisible, timeout=MINUTE)
    return run


def test_without_a_desktop_the_error_gives_the_command(working_environment, lake_layer):
    with pytest.raises(QgsProcessingException, match="qgis_process run fieldlens:setup --TIER=inference"):
        run_and_load("fieldlens:waterextent", {"INPUT": lake_layer})


def test_a_first_run_waits_for_set_up_and_then_goes_on(
    dialog, waiting_run, working_environment, qtbot, tmp_path
):
    assert " MB" in dialog.summary.text()
    dialog.environment.setFilePath(str(tmp_path))
    dialog.buttons["Install"].click()
    qtbot.waitUntil(lambda: "failed" in dialog.heading.text(), timeout=MINUTE)
    dialog.environment.setFilePath(str(working_environment))
    with qtbot.waitSignal(waiting_run.succeeded, timeout=MINUTE) as outcome:
        dialog.buttons["Install"].click()
    assert outcome.args[0]["WATER_AREA_HA"] > 0
    assert "ready" in dialog.heading.text()
    dialog.buttons["Copy log"].click()
    assert all(word in QApplication.clipboard().text() for word in ("QGIS 3", "onnxruntime", "Device: "))


def test_closing_the_dialog_cancels_it_and_ends_the_run(dialog, waiting_run, working_environment, qtbot):
    dialog.environment.setFilePath(str(working_environment))
    with qtbot.waitSignal(waiting_run.failed, timeout=MINUTE) as outcome:
        dialog.buttons["Install"].click()
        dialog.close()
    assert "not installed" in outcome.args[0]
    qtbot.waitUntil(lambda: "Cancelled" in dialog.heading.text())


def test_a_saved_job_takes_temporary_layers_along_and_runs_without_qgis(lake_layer, tmp_path):
    settings = {"INPUT": lake_layer, "AREA": boxes([(70, 50, 90, 70)])}
    direct, _ = run_and_load("fieldlens:waterextent", settings)
    _, layers = run_and_load("fieldlens:waterextent", {**settings, "SAVE_JOB": str(tmp_path / "job.json")})
    assert not layers
    assert "processing_" not in (tmp_path / "job.json").read_text()
    results = json.loads(subprocess.check_output([BIN / "fieldlens", "run", tmp_path / "job.json"]))
    assert results["WATER_AREA_HA"] == direct["WATER_AREA_HA"]
    assert Path(results["OUTPUT"]).parent == tmp_path


def test_qgiss_proxy_and_certificates_are_passed_on(working_environment, tmp_path):
    assert network_variables() == {}
    pem, settings, manager = tmp_path / "company.pem", QgsSettings(), QgsApplication.authManager()
    options = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=company -keyout {tmp_path}/key -out {pem}"
    subprocess.run(["openssl", *options.split()], check=True, capture_output=True)
    (certificate,) = QSslCertificate.fromPath(str(pem))
    proxy = {
        "Enabled": True,
        "Type": "HttpProxy",
        "Host": "127.0.0.1",
        "Port": "3128",
        "User": "a@b",
        "Password": "c/d",
    }
    try:
        for name, value in proxy.items():
            settings.setValue(f"proxy/proxy{name}", value)
        manager.storeCertAuthority(certificate)
        manager.rebuildCaCertsCache()
        manager.rebuildTrustedCaCertsCache()
        variables = network_variables()
    finally:
        settings.remove("proxy")
        manager.removeCertAuthority(certificate)
    assert variables["https_proxy"] == "http://a%40b:c%2Fd@127.0.0.1:3128"
    assert pem.read_text() in Path(variables["SSL_CERT_FILE"]).read_text()
