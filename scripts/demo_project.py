"""Make the demo's QGIS project and its picture. Runs in QGIS's Python: ``demo_project.py FOLDER``."""

import sys
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProject,
    QgsRasterLayer,
    QgsReferencedRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize


def main(folder: Path) -> None:
    project = QgsProject.instance()
    scene = QgsRasterLayer(str(folder / "olinda.tif"), "Landsat 7, Olinda")
    scene.renderer().setRedBand(3)
    scene.renderer().setBlueBand(1)
    scene.setDefaultContrastEnhancement()
    hidden = [QgsRasterLayer(str(folder / f"{name}.tif"), name.title()) for name in ("confidence", "water")]
    bodies = QgsVectorLayer(str(folder / "water_bodies.gpkg"), "Water bodies")
    for layer in (scene, *hidden, bodies):
        project.addMapLayer(layer, False)
        project.layerTreeRoot().insertLayer(0, layer).setItemVisibilityChecked(layer not in hidden)
    project.setCrs(scene.crs())
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(scene.extent(), scene.crs()))
    project.write(str(folder / "demo.qgz"))
    settings = QgsMapSettings()
    settings.setLayers([bodies, scene])
    settings.setOutputSize(QSize(900, 900))
    settings.setExtent(scene.extent())
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(str(folder / "map.png"))


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    main(Path(sys.argv[1]))
    application.exitQgis()
