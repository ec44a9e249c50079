"""Files are closed when their work ends. One left to the garbage collector stays locked on Windows, and
crashes QGIS if it is collected after GDAL has shut down."""

import gc
import subprocess
import sys

import psutil
import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
)

from fieldlens.jobs.water import WaterExtent
from fieldlens.ui.background import BackgroundRun, algorithm_for
from fieldlens.ui.training_dialog import TrainingDialog
from support import lake
from support.qgis_layers import boxes, write_gpkg, write_tif

SCRIPT = """
import gc, sys
gc.disable()
from qgis.core import QgsApplication
application = QgsApplication([], False)
application.initQgis()
import fieldlens, processing
plugin = fieldlens.classFactory(None)
plugin.initProcessing()
processing.run("fieldlens:waterextent", dict(zip(("INPUT", "AREA", "OUTPUT"), sys.argv[1:])))
plugin.unload()
application.exitQgis()
gc.collect()
"""


@pytest.fixture(autouse=True)
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def inputs(tmp_path):
    area = write_gpkg(tmp_path / "area.gpkg", boxes([(70, 50, 90, 70)]))
    image = write_tif(tmp_path / "lake.tif", lake()[0])
    return {"INPUT": image, "AREA": area, "OUTPUT": str(tmp_path / "water.tif")}


def open_in(folder):
    return [file.path for file in psutil.Process().open_files() if file.path.startswith(str(folder))]


def test_a_script_ends_without_a_crash(inputs):
    done = subprocess.run([sys.executable, "-P", "-c", SCRIPT, *inputs.values()], check=False)
    assert done.returncode == 0


def test_a_run_that_never_starts_closes_its_inputs(inputs, tmp_path):
    assert algorithm_for(WaterExtent).prepare(inputs, QgsProcessingContext(), QgsProcessingFeedback())
    assert not open_in(tmp_path)


@pytest.mark.parametrize("problem", [{}, {"DATE": "soon"}, {"DEM": "missing.tif"}], ids=str)
def test_a_run_closes_its_inputs(problem, inputs, tmp_path, qtbot):
    area = QgsProcessingFeatureSourceDefinition(inputs["AREA"], featureLimit=1)
    run = BackgroundRun(WaterExtent, {**inputs, "AREA": area, **problem})
    with qtbot.waitSignal(run.failed if problem else run.succeeded, timeout=120_000):
        run.start()
    qtbot.waitUntil(lambda: not open_in(tmp_path))


@pytest.mark.parametrize("labels", ["AREA", "INPUT"])
def test_the_training_dialog_closes_the_files_of_the_last_task(labels, inputs, tmp_path, qgis_iface, qtbot):
    dialog = TrainingDialog(qgis_iface)
    qtbot.addWidget(dialog)
    dialog.form.set_value("LABELS", inputs[labels])
    qtbot.waitUntil(lambda: not QgsApplication.taskManager().count())
    assert inputs[labels] in open_in(tmp_path)
    dialog.task.setCurrentIndex(1)
    qtbot.waitUntil(lambda: not open_in(tmp_path))
