import numpy as np
import processing

from support.qgis_layers import boxes, run_and_load, write_tif
from support.weather import MONTHS, weather


def test_risk_zoning_arrives_styled(plugin, tmp_path):
    rain = write_tif(tmp_path / "rain.tif", weather()["precipitation"], MONTHS)
    parameters = {"CLIMATE": [rain], "ZONES": boxes([(0, 0, 4, 6), (4, 0, 8, 6)])}
    _, layers = run_and_load(
        "fieldlens:riskzoning", parameters, ("OUTPUT", "SCORE", "DRIVER", "ZONES_OUTPUT")
    )
    levels = [entry.label for entry in layers["Risk"].renderer().classes()]
    assert levels == ["Very low", "Low", "Moderate", "High", "Very high"]
    assert layers["Risk score"].renderer().type() == "singlebandpseudocolor"
    assert layers["Leading driver"].renderer().classes()[0].label == "Climate"
    assert layers["Risk by zone"].renderer().classAttribute() == "class_code"
    assert [zone["driver"] for zone in layers["Risk by zone"].getFeatures()] == ["climate"] * 2


def test_a_model_is_trained_from_a_label_raster(plugin, tmp_path):
    slope = np.random.default_rng(0).uniform(0, 40, (1, 30, 30)).astype("float32")
    parameters = {
        "SOIL": [write_tif(tmp_path / "slope.tif", slope, ["slope"])],
        "LABELS": write_tif(tmp_path / "slides.tif", (slope > 30).astype("uint8"), ["slides"]),
        "EPOCHS": 5,
        "OUTPUT": str(tmp_path / "slides.fieldlens"),
    }
    assert processing.run("fieldlens:trainrisk", parameters)["SCORE"] > 0.9
