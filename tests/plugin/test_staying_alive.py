"""QGIS stays alive and keeps the user's data, whatever happens to a run."""

import os
import signal
import threading

import pytest
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsExpression,
    QgsPointXY,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsRasterLayer,
    QgsVectorLayer,
)

from fieldlens.plugin import handover, workers
from support import NORTH, ROOT, WEST, lake
from support.qgis_layers import boxes, run_and_load, write_gpkg, write_tif
from support.weather import MONTHS, risk_model, weather

WATER = "fieldlens:waterextent"


@pytest.mark.parametrize("end", ["cancel", "kill"])
def test_the_event_loop_turns_during_a_huge_run_and_survives_its_end(end, lake_layer, tmp_path, qtbot):
    huge = str(tmp_path / "huge.vrt")
    gdal.Translate(huge, lake_layer.source(), width=400_000, height=40_000)
    (out := tmp_path / "out").mkdir()
    context, feedback, outcome = QgsProcessingContext(), QgsProcessingFeedback(), []
    algorithm = QgsApplication.processingRegistry().algorithmById(WATER)
    task = QgsProcessingAlgRunnerTask(
        algorithm, {"INPUT": huge, "OUTPUT": str(out / "w.tif")}, context, feedback
    )
    task.executed.connect(lambda succeeded, _: outcome.append(succeeded))
    QgsApplication.taskManager().addTask(task)
    qtbot.waitUntil(lambda: feedback.progress() > 0, timeout=120_000)
    (busy,) = [worker.child.process for worker in workers._workers if worker.idle_since is None]
    task.cancel() if end == "cancel" else os.kill(busy.pid, signal.SIGKILL)
    qtbot.waitUntil(lambda: outcome == [False], timeout=60_000)
    assert busy.poll() is not None and not list(out.iterdir())
    assert end == "cancel" or "stopped unexpectedly" in feedback.textLog()


def test_the_plugin_never_imports_multiprocessing():
    files = [
        path for folder in ("plugin", "ui", "algorithms", "jobs") for path in (ROOT / folder).rglob("*.py")
    ]
    assert not [
        path for path in files if "multiprocessing" in path.read_text() or "ProcessPool" in path.read_text()
    ]


def test_another_format_is_copied_off_the_main_thread(tmp_path, monkeypatch):
    threads, translate = [], handover._translate
    monkeypatch.setattr(
        handover, "_translate", lambda *own: threads.append(threading.get_ident()) or translate(*own)
    )
    results, _ = run_and_load(WATER, {"INPUT": write_tif(tmp_path / "lake.pix", lake()[0], driver="PCIDSK")})
    assert results["WATER_AREA_HA"] == pytest.approx(lake()[1].sum() / 100, rel=0.002)
    assert threads and threading.get_ident() not in threads


def test_a_date_that_qgis_cannot_read_is_not_dropped(lake_layer):
    with pytest.raises(QgsProcessingException, match="DATE: '16/07/2021' is not a valid date"):
        run_and_load(WATER, {"INPUT": lake_layer, "DATE": "16/07/2021"})


def saved(layer, path, project):
    return project.addMapLayer(QgsVectorLayer(f"{write_gpkg(path, layer)}|layername=fields"))


def test_a_selection_never_replaces_the_layer_that_it_is_from(lake_layer, project, tmp_path):
    fields = saved(boxes([(0, 0, 10, 10), (70, 50, 90, 70)]), tmp_path / "fields.gpkg", project)
    fields.selectByExpression("id = 2")
    area = QgsProcessingFeatureSourceDefinition(fields.id(), True)
    with pytest.raises(QgsProcessingException, match="POLYGONS would replace the input"):
        run_and_load(WATER, {"INPUT": lake_layer, "AREA": area, "POLYGONS": str(tmp_path / "fields.gpkg")})


def test_outputs_that_are_open_in_other_layers_show_the_new_result(project, tmp_path):
    (folder := tmp_path / "O'Brien; $(farm)").mkdir()
    fields = saved(boxes([(0, 0, 10, 10)]), folder / "farm.gpkg", project)
    database = str(folder / "farm.gpkg").replace("'", "\\'")
    targets = {
        "OUTPUT": str(folder / "w.tif"),
        "POLYGONS": f"ogr:dbname='{database}' table=\"my lakes\" (geom)",
    }
    outputs = {name: QgsProcessingOutputLayerDefinition(path, project) for name, path in targets.items()}
    fields.startEditing()
    fields.changeAttributeValue(1, 1, 7)
    for number, wet in enumerate((1, 0)):
        values = lake()[0] if wet else lake()[0][:, :1, :1].repeat(150, 1).repeat(200, 2)
        results, _ = run_and_load(
            WATER, {"INPUT": write_tif(tmp_path / f"{number}.tif", values), **outputs}, ()
        )
        shown = [layer for layer in project.mapLayers().values() if layer is not fields]
        maps = [layer.dataProvider() for layer in shown if isinstance(layer, QgsRasterLayer)]
        assert {own.sample(QgsPointXY(WEST + 800, NORTH - 600), 1)[0] for own in maps} == {wet}
        assert {layer.extent().width() for layer in shown if isinstance(layer, QgsRasterLayer)} == {
            10 * values.shape[2]
        }
        assert {len(list(layer.getFeatures())) for layer in shown if "lakes" in layer.source()} == {wet}
    assert results["POLYGONS"] == f"{folder}/farm.gpkg|layername=my lakes"
    assert fields.commitChanges()
    assert [row["id"] for row in QgsVectorLayer(fields.source()).getFeatures()] == [7]


def test_a_class_name_stays_text_in_a_legend(tmp_path):
    name = '<b>[% 1 + 1 %]</b> & "o\'ak"'
    rain = write_tif(tmp_path / "rain.tif", weather()["precipitation"], MONTHS)
    parameters = {"CLIMATE": [rain], "ZONES": boxes([(0, 0, 4, 6)]), "DATE": "2016-12-01"}
    parameters["MODEL"] = risk_model(tmp_path / "mine.fieldlens", name)
    _, layers = run_and_load("fieldlens:riskzoning", parameters, ("OUTPUT", "ZONES_OUTPUT"))
    assert layers["Risk"].renderer().classes()[0].label == name
    label = layers["Risk by zone"].renderer().categories()[0].label()
    assert QgsExpression.replaceExpressionText(label, None) == name.replace("[%", "[ %")
