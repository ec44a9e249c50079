"""The sample project, and what is tried on it: the Modeler examples and the inspector."""

import json
import subprocess

import pytest
from qgis.core import QgsApplication, QgsPointXY, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtWidgets import QFileDialog

from fieldlens.ui.inspector import Inspector
from fieldlens.ui.sample_project import SampleProject
from support import BIN
from support.qgis_layers import run_and_load

MINUTE = 120_000


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    files = ["series.tif", "flood.tif", "dem.tif", "precipitation.tif", "temperature.tif", "fields.gpkg"]
    options = [f"--{file.split('.')[0]}={folder / file}" for file in files]
    return json.loads(subprocess.check_output([BIN / "fieldlens", "sample-landscape", *options]))


def rows(source):
    layer = QgsVectorLayer(source)
    return [
        dict(zip(layer.fields().names(), feature.attributes(), strict=True))
        for feature in layer.getFeatures()
    ]


def run_example(name, inputs, folder):
    """Through qgis_process. Returns the outputs by their labels."""
    model = QgsApplication.processingRegistry().createAlgorithmById(f"fieldlens:{name}")
    outputs = {
        d.name(): str(folder / f"{d.description()}.{d.defaultFileExtension()}")
        for d in model.destinationParameterDefinitions()
    }
    request = json.dumps({"inputs": {**inputs, **outputs}})
    results = json.loads(
        subprocess.check_output([BIN / "qgis_process", "run", model.id(), "-"], input=request, text=True)
    )["results"]
    return {d.description(): results[d.name()] for d in model.destinationParameterDefinitions()}


def test_district_fallow_report(sample, tmp_path):
    inputs = {
        "SCENES": [sample["SERIES"]],
        "FIELDS": sample["FIELDS"],
        "DISTRICT": sample["FIELDS"] + "|subset=id <= 30",
    }
    results = run_example("District fallow report", inputs, tmp_path)
    fields = rows(results["Fallow by field"])
    assert len(fields) == 30
    assert all(row["class"] == "fallow" for row in fields if row["label"] == "fallow")
    # The earliest wheat is gone by May, like winter weeds. It may pass for fallow, but never unflagged.
    doubtful = [row for row in fields if row["class"] == "fallow" != row["label"]]
    assert len(doubtful) <= 1
    assert all(row["review"] and row["confidence"] < 0.5 for row in doubtful)
    assert len(rows(results["Fields to review"])) == sum(row["review"] for row in fields)


def test_flooded_farmland(sample, tmp_path):
    inputs = {
        "BEFORE": sample["SERIES"],
        "AFTER": sample["FLOOD"],
        "DEM": sample["DEM"],
        "FIELDS": sample["FIELDS"],
    }
    assert 5 < len(rows(run_example("Flooded farmland", inputs, tmp_path)["Affected fields"])) < 30


def test_drought_risk_of_cropped_fields(sample, tmp_path):
    climate = [sample["PRECIPITATION"], sample["TEMPERATURE"]]
    inputs = {"SCENES": [sample["SERIES"]], "FIELDS": sample["FIELDS"], "CLIMATE": climate}
    fields = rows(run_example("Drought risk of cropped fields", inputs, tmp_path)["Drought risk by field"])
    assert len(fields) > 20
    assert all(row["input_class"] == "cropland" and 0 < row["score"] < 1 for row in fields)


def test_a_model_keeps_the_styles(sample):
    model = QgsApplication.processingRegistry().createAlgorithmById("fieldlens:Flooded farmland")
    wanted = [d.name() for d in model.destinationParameterDefinitions() if d.description() != "Report"]
    inputs = {"BEFORE": sample["SERIES"], "AFTER": sample["FLOOD"], "FIELDS": sample["FIELDS"]}
    _, layers = run_and_load(model.id(), inputs, wanted)
    assert [entry.label for entry in layers["Flood"].renderer().classes()] == [
        "Dry",
        "Water before",
        "Flooded",
    ]
    assert layers["Flooding by field"].renderer().classAttribute() == "flood_level"


def test_the_sample_project_loads(qgis_iface, qtbot, project):
    loader = SampleProject(qgis_iface)
    loader.show()
    qtbot.waitUntil(lambda: loader.run is None, timeout=MINUTE)
    (group,) = project.layerTreeRoot().children()
    assert len(group.children()) == len(project.mapLayers()) == 9
    assert all(node.layer().isValid() and node.name().startswith("Synthetic") for node in group.children())


@pytest.fixture
def inspect(qgis_iface, qtbot, project, monkeypatch):
    monkeypatch.setattr(type(qgis_iface), "addDockWidget", lambda *_: None, raising=False)
    dock = Inspector(qgis_iface)
    qtbot.addWidget(dock)

    def click(layer, point):
        monkeypatch.setattr(type(qgis_iface), "activeLayer", lambda self: layer)
        qgis_iface.mapCanvas().setDestinationCrs(layer.crs())
        dock.inspect(point)
        qtbot.waitUntil(lambda: dock.run is None, timeout=MINUTE)
        assert dock.found, dock.text.toPlainText()
        assert "could not be read again" not in dock.text.toPlainText()
        return dock

    return click


def centre(sample, crop):
    return (
        next(QgsVectorLayer(sample["FIELDS"]).getFeatures(f"crop = '{crop}'")).geometry().centroid().asPoint()
    )


@pytest.mark.parametrize(
    ("algorithm", "settings", "crop", "expected", "detail"),
    [
        ("fallowpasture", {}, "idle", "fallow", "peak date"),
        ("cropstage", {"DATE": "2024-08-05"}, "maize", "full canopy", "attended dates"),
    ],
)
def test_the_inspector_explains_pixels_and_fields(
    algorithm, settings, crop, expected, detail, sample, inspect
):
    inputs = {"INPUTS": [sample["SERIES"]], "FIELDS": sample["FIELDS"], **settings}
    for layer in run_and_load(f"fieldlens:{algorithm}", inputs, ("OUTPUT", "FIELDS_OUTPUT"))[1].values():
        dock = inspect(layer, centre(sample, crop))
        assert (
            dock.found["CLASS"] == max(dock.found["PROBABILITIES"], key=lambda pair: pair[1])[0] == expected
        )
        assert len(dock.curve.points) > 18
        assert detail in dock.text.toPlainText()
        assert dock.outline.asGeometry().contains(centre(sample, crop))


def test_the_inspector_plots_the_dates_that_the_model_saw(sample, inspect):
    inputs = {"INPUTS": [sample["SERIES"]], "FIELDS": sample["FIELDS"]}
    (layer,) = run_and_load("fieldlens:fallowpasture", inputs, ("FIELDS_OUTPUT",))[1].values()
    for field in sorted(layer.getFeatures(), key=lambda field: field["clear_dates"])[:4]:
        values = inspect(layer, field.geometry().centroid().asPoint()).found["SERIES"]["values"]
        assert (len(values), max(values)) == (field["clear_dates"], field["peak_ndvi"])


def test_the_inspector_names_the_sources_of_risk(sample, inspect):
    (layer,) = run_and_load("fieldlens:riskzoning", {"CLIMATE": [sample["PRECIPITATION"]]})[1].values()
    dock = inspect(layer, centre(sample, "idle"))
    assert "from climate" in dock.text.toPlainText()
    assert len(dock.curve.points) > 100


def test_a_correction_becomes_one_saved_label(sample, inspect, tmp_path, monkeypatch):
    (layer,) = run_and_load("fieldlens:waterextent", {"INPUT": QgsRasterLayer(sample["SERIES"])})[1].values()
    dock = inspect(layer, QgsPointXY(720_355, 4_058_995))
    assert dict(dock.found["PROBABILITIES"])["water"] > 0.9
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(tmp_path / "fix.gpkg"), ""))
    for name in ("water", "land"):
        dock.choice.setCurrentText(name)
        dock.save.click()
    assert [row["class"] for row in rows(str(tmp_path / "fix.gpkg"))] == ["land"]
