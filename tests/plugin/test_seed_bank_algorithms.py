import processing
import pytest
from qgis.core import QgsVectorLayer

from fieldlens.jobs import library
from fieldlens.ui.training_dialog import TrainingDialog
from support.qgis_layers import run_and_load


@pytest.fixture
def tables(plugin, project, tmp_path):
    """The sample landscape's plots and species tables, as loaded layers."""
    paths = {"PLOTS": "plots.gpkg", "SEED_BANK": "seeds.csv", "VEGETATION": "cover.csv"}
    paths = {name: str(tmp_path / path) for name, path in paths.items()}
    processing.run("fieldlens:samplelandscape", {**paths, "SERIES": str(tmp_path / "series.tif")})
    return {name: project.addMapLayer(QgsVectorLayer(path, name)).id() for name, path in paths.items()}


def test_the_sample_arrives_as_styled_points(tables):
    results, layers = run_and_load(
        "fieldlens:seedbankalignment", {**tables, "EPOCHS": 2}, ("OUTPUT", "PREDICTED")
    )
    points = layers["Seed-bank alignment"]
    assert points.renderer().categories()[0].label().startswith("Mismatched")
    assert [plot.hasGeometry() for plot in points.getFeatures()] == [True] * 48
    assert layers["Expected vegetation"].featureCount() > 48
    assert results["TOP_1"] > 3 * results["CHANCE_TOP_1"]


def test_the_dialog_trains_and_applies_a_model(tables, qgis_iface, qtbot, project, tmp_path, monkeypatch):
    bundled = library.model_folders()[0]
    monkeypatch.setattr(library, "model_folders", lambda: [bundled, tmp_path / "library"])
    dialog = TrainingDialog(qgis_iface)
    qtbot.addWidget(dialog)
    dialog.task.setCurrentIndex(dialog.task.findData("train seed-bank"))
    for name, value in {**tables, "EPOCHS": 2}.items():
        dialog.form.set_value(name, value)
    for step in (dialog.train, dialog.apply):
        step()
        qtbot.waitUntil(lambda: dialog.run is None, timeout=120_000)
    assert library.read_card(library.find_model("my seed-bank"))["scores"]["METRIC"] == "top-1"
    (points,) = project.mapLayersByName("Seed-bank alignment")
    assert points.featureCount() == 48
