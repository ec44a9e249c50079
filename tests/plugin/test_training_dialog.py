import shutil

import numpy as np
import pytest
from qgis.core import QgsFeature, QgsGeometry, QgsRasterLayer, QgsRectangle
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFileDialog, QMessageBox

from fieldlens.jobs import library
from fieldlens.jobs.water import WaterExtent
from fieldlens.ui.background import algorithm_for
from fieldlens.ui.library_dialog import LibraryDialog
from fieldlens.ui.training_dialog import TrainingDialog
from support import NORTH, WEST, lake
from support.qgis_layers import write_tif

MINUTE = 120_000


@pytest.fixture(autouse=True)
def own_library(tmp_path, monkeypatch):
    bundled = library.model_folders()[0]
    monkeypatch.setattr(library, "model_folders", lambda: [bundled, tmp_path / "library"])


@pytest.fixture
def dialog(qgis_iface, qtbot, project, tmp_path):
    """Set up for a pond under floating plants, with 30 drawn and unsaved labels."""
    values, wet = lake()
    values[3:, wet] += np.array([[0.25], [0.1], [0.04]], "float32")
    image = project.addMapLayer(QgsRasterLayer(write_tif(tmp_path / "pond.tif", values), "Pond"))
    project.setCrs(image.crs())
    dialog = TrainingDialog(qgis_iface)
    qtbot.addWidget(dialog)
    dialog.show()
    dialog.form.set_value("INPUT", image.id())
    dialog.add_label_layer(str(tmp_path / "labels.gpkg"))
    layer = dialog.form.layer("LABELS")
    layer.beginEditCommand("draw")
    for row, column in np.random.default_rng(1).integers(0, wet.shape, (30, 2)).tolist():
        feature, x, y = QgsFeature(layer.fields()), WEST + column * 10, NORTH - row * 10
        feature.setGeometry(QgsGeometry.fromRect(QgsRectangle(x, y - 10, x + 10, y)))
        feature["class"] = "61" if wet[row, column] else "land"
        layer.addFeature(feature)
    layer.endEditCommand()
    qtbot.waitUntil(lambda: dialog.labels.rowCount() == 2)
    yield dialog
    layer.rollBack()


def press(qtbot, dialog, text, wait=True):
    qtbot.mouseClick(dialog.buttons[text], Qt.MouseButton.LeftButton)
    if wait:
        qtbot.waitUntil(lambda: dialog.run is None, timeout=MINUTE)


def test_from_labels_to_a_map(dialog, qtbot, project):
    assert sum(int(dialog.labels.item(row, 1).text()) for row in (0, 1)) == 30
    press(qtbot, dialog, "Train")
    assert "&quot;61&quot;, which is none of" in dialog.progress.status.text()
    assert not dialog.buttons["Apply to map"].isEnabled()
    dialog.labels.cellWidget(1, 2).setCurrentText("water")
    press(qtbot, dialog, "Train")
    scores = library.read_card(library.find_model("my water"))["scores"]
    assert scores["SCORE"] > scores["BASE_SCORE"]
    assert scores["VERDICT"] in dialog.progress.status.text()
    assert len(dialog.progress.score.points) > 1
    algorithm = algorithm_for(WaterExtent)  # It owns its parameters, so it must outlive them.
    assert "my water" in algorithm.parameterDefinition("MODEL").metadata()["widget_wrapper"]["value_hints"]
    press(qtbot, dialog, "Apply to map")
    (result,) = project.mapLayersByName("Water extent")
    assert result.dataProvider().bandStatistics(1).mean == pytest.approx(lake()[1].mean(), abs=0.03)


def test_stop_keeps_the_best_epoch(dialog, qtbot):
    dialog.labels.cellWidget(1, 2).setCurrentText("water")
    dialog.form.set_value("EPOCHS", 10_000)
    press(qtbot, dialog, "Train", wait=False)
    qtbot.waitUntil(lambda: bool(dialog.progress.loss.points), timeout=MINUTE)
    press(qtbot, dialog, "Stop")
    assert len(dialog.progress.loss.points) < 8
    assert library.read_card(library.find_model("my water"))["scores"]["SCORE"] > 0


def test_every_task_has_a_form(dialog):
    for index in range(dialog.task.count()):
        dialog.task.setCurrentIndex(index)
        required = {name.upper() for name, p in dialog.job_type.parameters().items() if p.required}
        assert required - set(dialog.form.wrappers) == {"OUTPUT"}
        assert "model" in dialog.job_type.applied_by.parameters()


def test_a_label_raster_is_counted(dialog, qtbot, project, tmp_path):
    layer = project.addMapLayer(
        QgsRasterLayer(write_tif(tmp_path / "l.tif", lake()[1].astype("uint8"), ()), "Truth")
    )
    dialog.form.set_value("LABELS", layer.id())
    qtbot.waitUntil(lambda: dialog.labels.chosen() == {"0": "land", "1": "water"})
    assert dialog.labels.item(1, 1).text() == f"{lake()[1].sum():,}"


def test_library_imports_exports_and_deletes(qgis_iface, qtbot, tmp_path, monkeypatch):
    dialog, mailed, exported = (
        LibraryDialog(qgis_iface),
        tmp_path / "water.fieldlens",
        tmp_path / "out.fieldlens",
    )
    qtbot.addWidget(dialog)
    dialog.show()
    assert not dialog.buttons["Delete"].isEnabled()
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(mailed), ""))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(exported), ""))
    monkeypatch.setattr(QMessageBox, "exec", lambda box: QMessageBox.StandardButton.Yes)
    mailed.write_text("not a model")
    press(qtbot, dialog, "Import…", wait=False)
    assert "water.fieldlens is damaged" in dialog.card.toPlainText()
    shutil.copyfile(library.find_model("water"), mailed)
    press(qtbot, dialog, "Import…", wait=False)
    assert library.model_names("water") == ["water", "water 2"]
    assert "Sen1Floods11" in dialog.card.toPlainText()
    for text in ("Export…", "Delete"):
        press(qtbot, dialog, text, wait=False)
    assert exported.read_bytes() == mailed.read_bytes()
    assert library.model_names("water") == ["water"]
