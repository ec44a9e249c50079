import json
import subprocess
import sys

import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsDateTimeRange,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
    QgsRasterRange,
)
from qgis.PyQt.QtCore import QDateTime

from fieldlens.jobs.catalog import JOBS
from fieldlens.ui.job_form import JobForm
from support import BIN, lake
from support.qgis_layers import boxes, run_and_load, write_tif

WATER, HECTARES = "fieldlens:waterextent", lake()[1].sum() / 100


def own_algorithms(plugin):
    return [algorithm for algorithm in plugin.provider.algorithms() if hasattr(algorithm, "job_type")]


def legend(layer):
    return [(entry.value, entry.label) for entry in layer.renderer().classes()]


def test_every_job_is_in_the_toolbox(plugin):
    assert {algorithm.job_type for algorithm in own_algorithms(plugin)} == set(JOBS.values())


def test_every_dialog_opens_in_a_project_of_rasters(plugin, lake_layer, qgis_iface):
    for algorithm in own_algorithms(plugin):
        inputs = {item.name() for item in algorithm.parameterDefinitions() if not item.isDestination()}
        assert set(JobForm(algorithm.job_type, (), qgis_iface).values()) == inputs
        for definition in algorithm.parameterDefinitions():
            if definition.type() == "field":
                assert algorithm.parameterDefinition(definition.parentLayerParameterName()).type() == "source"


def test_outputs_arrive_styled_and_stay_so(lake_layer):
    results, layers = run_and_load(WATER, {"INPUT": lake_layer}, ("OUTPUT", "CONFIDENCE", "POLYGONS"))
    assert results["WATER_AREA_HA"] == pytest.approx(HECTARES, rel=0.002)
    assert (
        legend(layers["Water extent"])
        == legend(QgsRasterLayer(results["OUTPUT"]))
        == [(0, "Land"), (1, "Water")]
    )
    assert layers["Confidence"].renderer().type() == "singlebandpseudocolor"
    assert layers["Water bodies"].renderer().symbol().color().name() == "#0072b2"
    assert not {"torch", "onnxruntime", "rasterio"} & set(sys.modules)


def test_selected_features_of_a_memory_layer_limit_the_area(lake_layer):
    fields = boxes([(0, 0, 10, 10), (70, 50, 90, 70)])
    fields.selectByExpression("id = 2")
    results, _ = run_and_load(
        WATER, {"INPUT": lake_layer, "AREA": QgsProcessingFeatureSourceDefinition(fields.id(), True)}
    )
    assert (results["WATER_AREA_HA"], results["LAND_AREA_HA"]) == pytest.approx((4, 0), abs=0.01)


def test_a_filter_limits_the_area(lake_layer):
    fields = boxes([(0, 0, 10, 10), (70, 50, 90, 70)])
    fields.setSubsetString("id = 1")
    assert run_and_load(WATER, {"INPUT": lake_layer, "AREA": fields})[0]["LAND_AREA_HA"] == pytest.approx(
        1, abs=0.01
    )


def test_layer_overrides_reach_the_worker(lake_layer):
    lake_layer.dataProvider().setUserNoDataValue(4, [QgsRasterRange(0, 0.1)])
    lake_layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32634"))
    results, layers = run_and_load(WATER, {"INPUT": lake_layer})
    assert results["UNOBSERVED_AREA_HA"] == pytest.approx(HECTARES, rel=0.002)
    assert layers["Water extent"].crs().authid() == "EPSG:32634"


def test_the_layers_date_reaches_the_worker(lake_layer):
    lake_layer.temporalProperties().setIsActive(True)
    lake_layer.temporalProperties().setFixedTemporalRange(
        QgsDateTimeRange(*[QDateTime(2021, 7, 16, 0, 0)] * 2)
    )
    with pytest.raises(QgsProcessingException, match="Set DATE to one of: 2021-07-16"):
        run_and_load(WATER, {"INPUT": lake_layer, "DATE": "2020-01-01"})


def test_a_raster_that_only_qgis_can_open_is_handed_over():
    layer = QgsRasterLayer(write_tif("/vsimem/lake.tif", lake()[0]), "In memory")
    assert run_and_load(WATER, {"INPUT": layer})[0]["WATER_AREA_HA"] == pytest.approx(HECTARES, rel=0.002)


def test_a_web_map_is_refused(tmp_path):
    tiles = QgsRasterLayer(f"type=xyz&url=file://{tmp_path}/{{z}}/{{x}}/{{y}}.png", "Streets", "wms")
    with pytest.raises(QgsProcessingException, match='"Streets" is a web map'):
        run_and_load(WATER, {"INPUT": tiles})


def test_a_prepared_series_is_shown_in_natural_colour(tmp_path):
    files = [write_tif(tmp_path / f"{day}.tif", lake()[0]) for day in ("2021-07-01", "2021-07-16")]
    renderer = run_and_load("fieldlens:prepareimagery", {"INPUTS": files})[1]["Prepared series"].renderer()
    assert (renderer.redBand(), renderer.greenBand(), renderer.blueBand()) == (9, 8, 7)


def test_qgis_process(lake_layer, tmp_path):
    command = [
        BIN / "qgis_process",
        "--json",
        "run",
        WATER,
        f"--INPUT={lake_layer.source()}",
        f"--OUTPUT={tmp_path}/w.tif",
    ]
    assert json.loads(subprocess.check_output(command))["results"]["WATER_AREA_HA"] == pytest.approx(
        HECTARES, rel=0.002
    )
