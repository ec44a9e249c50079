import os

import pytest
from qgis.core import QgsProject, QgsRasterLayer
from qgis.gui import QgsLayerTreeView

import fieldlens
from support import lake
from support.qgis_layers import write_tif


@pytest.fixture(scope="session", autouse=True)
def plugin(qgis_processing, qgis_iface):
    # pytest-qgis points this at an empty profile, where qgis_process would not find the plugin.
    os.environ.pop("QGIS_CUSTOM_CONFIG_PATH", None)
    # This would point the command line's GDAL at QGIS's drivers.
    os.environ.pop("GDAL_DRIVER_PATH", None)
    view = QgsLayerTreeView()
    qgis_iface.layerTreeView = lambda: view
    loaded = fieldlens.classFactory(qgis_iface)
    loaded.initProcessing()
    yield loaded
    loaded.unload()


@pytest.fixture(autouse=True)
def project(qgis_new_project):
    return QgsProject.instance()


@pytest.fixture
def lake_layer(tmp_path, project):
    return project.addMapLayer(QgsRasterLayer(write_tif(tmp_path / "my lake é.tif", lake()[0]), "Lake"))
