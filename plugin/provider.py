"""FieldLens in the Processing toolbox."""

from __future__ import annotations

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..algorithms import ALGORITHMS
from ..algorithms.base import icon


class FieldLensProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "fieldlens"

    def name(self) -> str:
        return "FieldLens"

    def icon(self) -> QIcon:
        return icon("fieldlens")

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg", "shp", "geojson", "fgb", "csv", "xlsx"]
