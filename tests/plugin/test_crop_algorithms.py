import numpy as np
import pytest
from qgis.core import QgsDateTimeRange, QgsRasterLayer, QgsRenderContext
from qgis.PyQt.QtCore import QDateTime

from support.crops import band_names, day, farmland
from support.qgis_layers import boxes, run_and_load, write_tif

STRIPS = [(x, y, x + 10, y + 10) for x in range(0, 40, 10) for y in range(0, 40, 10)]


@pytest.fixture
def inputs(plugin, tmp_path):
    return {"INPUTS": [write_tif(tmp_path / "ndvi.tif", farmland(), band_names())], "FIELDS": boxes(STRIPS)}


def labels_of(layer):
    return [entry.label for entry in layer.renderer().classes()]


def colours_of(layer):
    """The colour in which each feature is drawn."""
    renderer, context = layer.renderer().clone(), QgsRenderContext()
    renderer.startRender(context, layer.fields())
    colours = []
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        colours.append(renderer.symbolForFeature(feature, context).color().name())
    renderer.stopRender(context)
    return colours


def test_crop_stage_arrives_styled_and_animated(inputs):
    outputs = ("OUTPUT", "FIELDS_OUTPUT", "SERIES_OUTPUT")
    results, layers = run_and_load("fieldlens:cropstage", {**inputs, "DATE": str(day(150))}, outputs)
    assert labels_of(layers["Crop stage"]) == ["Early", "Development", "Full canopy", "Senescent"]
    assert colours_of(layers["Crop stage by field"])[::15] == ["#00694d", "#999999"]
    moment = QDateTime.fromString(f"{day(14)}T00:00:00", "yyyy-MM-ddThh:mm:ss")
    assert layers["Crop stage at every date"].temporalProperties().isActive()
    # QGIS switches temporal control off when it opens a GeoTIFF, but keeps the ranges.
    for layer in (layers["Crop stage at every date"], QgsRasterLayer(results["SERIES_OUTPUT"])):
        layer.temporalProperties().setIsActive(True)
        assert layer.temporalProperties().bandForTemporalRange(layer, QgsDateTimeRange(moment, moment)) == 3


def test_the_forecast_arrives_styled(inputs):
    _, layers = run_and_load(
        "fieldlens:ndviforecast", {**inputs, "DATE": str(day(150))}, ("OUTPUT", "FIELDS_OUTPUT")
    )
    assert layers["NDVI forecast"].renderer().type() == "singlebandpseudocolor"
    assert colours_of(layers["NDVI forecast by field"])[::15] == ["#01665e", "#8c510a"]


def test_a_trained_land_cover_model_maps_with_its_legend(inputs, tmp_path):
    names, labels = ["Maize", "Maize", "Oak & ash", "Pond"], tmp_path / "labels.csv"
    labels.write_text(
        "id,class\n" + "\n".join(f"{n},{name}" for n, name in enumerate(np.repeat(names, 4), 1))
    )
    training = {**inputs, "LABELS": str(labels), "EPOCHS": 2, "OUTPUT": str(tmp_path / "m.fieldlens")}
    model = run_and_load("fieldlens:trainlandcover", training, ())[0]["OUTPUT"]
    _, layers = run_and_load("fieldlens:landcover", {**inputs, "MODEL": model}, ("OUTPUT", "FIELDS_OUTPUT"))
    assert labels_of(layers["Land cover"]) == names[1:]
    assert [feature["class"] for feature in layers["Land cover by field"].getFeatures()][::4] == names
