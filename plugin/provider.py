"""FieldLens in the Processing toolbox."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .. import algorithms
from ..algorithms.base import icon
from ..jobs.catalog import classes_in
from ..jobs.home import RESOURCES
from .translation import install_translation


class FieldLensProvider(QgsProcessingProvider):
    def load(self) -> bool:
        install_translation(self)
        self.refreshAlgorithms()
        return True

    def id(self) -> str:
        return "fieldlens"

    def name(self) -> str:
        return "FieldLens"

    def icon(self) -> QIcon:
        return icon("fieldlens")

    def loadAlgorithms(self) -> None:
        for algorithm in classes_in(algorithms.__name__, Path(algorithms.__file__).parent, "job_type"):
            self.addAlgorithm(algorithm())
        for path in sorted((RESOURCES / "modeler").glob("*.model3")):
            example = QgsProcessingModelAlgorithm()
            example.fromFile(str(path))
            self.addAlgorithm(example)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg", "shp", "geojson", "fgb", "csv", "xlsx"]
