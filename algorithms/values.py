"""The values that Processing was given, as the fields of a job."""

from __future__ import annotations

import weakref
from typing import Any

from qgis.core import (
    Qgis,
    QgsDataSourceUri,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsProperty,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QVariant

from ..jobs.job import Job
from ..jobs.parameters import Extent, Kind, Parameter
from ..plugin.handover import Handover, crs_text, hand_over_raster, hand_over_vector

# Square metres, which every new project has, say nothing that hectares do not.
_AREA_UNITS = {
    Qgis.AreaUnit.Acres: "acres",
    Qgis.AreaUnit.SquareKilometers: "km2",
    Qgis.AreaUnit.SquareFeet: "ft2",
    Qgis.AreaUnit.SquareYards: "yd2",
    Qgis.AreaUnit.SquareMiles: "mi2",
}


class Values:
    """Reads every parameter once, on the thread that owns the layers.

    Nothing here may be part of a reference cycle, which would keep the context's layers open after the run.

    Attributes:
        destinations: Each output as Processing knows it, by its public name.
    """

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        job_type: type[Job],
        given: dict[str, Any],
        context: QgsProcessingContext,
    ) -> None:
        self._algorithm = weakref.proxy(algorithm)
        self._job_type, self._given, self._context = job_type, given, context
        self.destinations: dict[str, str] = {}
        self._values: dict[str, Any] = {}
        self._problem = ""
        try:
            for name, parameter in job_type.parameters().items():
                if not parameter.kind.is_output:
                    self._values[name] = self._read(name.upper(), parameter)
        except QgsProcessingException as error:
            # Raised while an algorithm is being prepared, its message would not reach a script.
            self._problem = str(error)
        if "area_unit" in self._values and not self._values["area_unit"]:
            unit = context.project().areaUnits() if context.project() else context.areaUnit()
            self._values["area_unit"] = _AREA_UNITS.get(unit)

    def job(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> Job:
        """Finish handing the layers over, which may mean exporting them."""
        if self._problem:
            raise QgsProcessingException(self._problem)
        # A background run has a context of its own, and QGIS loads only the outputs that are noted in that one.
        self._context = context
        for name, parameter in self._job_type.parameters().items():
            if parameter.kind.is_output and self._is_set(name.upper()):
                self._values[name] = self._destination(name.upper(), parameter.kind)
        return self._job_type(**{name: _finish(value, feedback) for name, value in self._values.items()})

    def _is_set(self, name: str) -> bool:
        value = self._given.get(name)
        if isinstance(value, QgsProperty):
            value = value.value(self._context.expressionContext())[0]
        return not (
            value is None
            or (isinstance(value, (str, list)) and not value)
            or (isinstance(value, QVariant) and value.isNull())
        )

    def _read(self, name: str, parameter: Parameter) -> Any:
        algorithm, kind, arguments = self._algorithm, parameter.kind, (self._given, name, self._context)
        if kind is Kind.MODEL and self._is_set(f"{name}_FILE"):
            return algorithm.parameterAsFile(self._given, f"{name}_FILE", self._context)
        if not self._is_set(name):
            return None
        if kind in (Kind.RASTER, Kind.POLYGONS, Kind.TABLE, Kind.LAYER):
            return self._layer(name, kind)
        if kind is Kind.LAYERS:
            layers, given = algorithm.parameterAsLayerList(*arguments), self._given[name]
            if not layers or (isinstance(given, list) and len(layers) < len(given)):
                raise QgsProcessingException(f"{name}: QGIS could not load every layer of {given}.")
            return [self._hand_over(layer) for layer in layers]
        if kind is Kind.EXTENT:
            box, crs = (
                algorithm.parameterAsExtent(*arguments),
                crs_text(algorithm.parameterAsExtentCrs(*arguments)),
            )
            return (
                None
                if box.isNull()
                else Extent(box.xMinimum(), box.xMaximum(), box.yMinimum(), box.yMaximum(), crs)
            )
        if kind is Kind.DATE:
            # Text that QGIS cannot read goes on to be refused, and is never taken for no date.
            text = self._given[name] if isinstance(self._given[name], str) else None
            return algorithm.parameterAsDateTime(*arguments).toString("yyyy-MM-dd") or text
        readers = {
            Kind.FILES: algorithm.parameterAsFileList,
            Kind.NUMBER: algorithm.parameterAsDouble,
            Kind.INTEGER: algorithm.parameterAsInt,
            Kind.FLAG: algorithm.parameterAsBoolean,
        }
        return readers.get(kind, algorithm.parameterAsString)(*arguments)

    def _layer(self, name: str, kind: Kind) -> Handover:
        algorithm, arguments, given = self._algorithm, (self._given, name, self._context), self._given[name]
        if isinstance(given, QgsProcessingFeatureSourceDefinition):
            layer = algorithm.parameterAsVectorLayer({name: given.source}, name, self._context)
            if layer and (given.selectedFeaturesOnly or given.featureLimit >= 0 or given.filterExpression):
                source = algorithm.parameterAsSource(*arguments)
                # The worker repairs invalid polygons, and keeps their rows.
                source.setInvalidGeometryCheck(QgsFeatureRequest.InvalidGeometryCheck.GeometryNoCheck)
                return hand_over_vector(layer, source)
        else:
            finders = {Kind.RASTER: algorithm.parameterAsRasterLayer, Kind.LAYER: algorithm.parameterAsLayer}
            layer = finders.get(kind, algorithm.parameterAsVectorLayer)(*arguments)
        if layer is None:
            raise QgsProcessingException(
                f"{name}: QGIS could not load {given}. It may be missing or damaged."
            )
        return self._hand_over(layer)

    def _hand_over(self, layer: QgsMapLayer) -> Handover:
        if isinstance(layer, QgsRasterLayer):
            return hand_over_raster(layer)
        if isinstance(layer, QgsVectorLayer):
            return hand_over_vector(layer)
        raise QgsProcessingException(f'"{layer.name()}" is neither a raster nor a vector layer nor a table.')

    def _destination(self, name: str, kind: Kind) -> str | None:
        is_layer = kind in (Kind.RASTER_OUTPUT, Kind.VECTOR_OUTPUT)
        evaluate = (
            self._algorithm.parameterAsOutputLayer if is_layer else self._algorithm.parameterAsFileOutput
        )
        # Evaluating a temporary output twice would give two paths.
        asked = self.destinations[name] = evaluate(self._given, name, self._context)
        if asked.startswith("memory:"):
            return QgsProcessingUtils.generateTempFilename(f"{name}.gpkg")
        if asked.startswith("ogr:"):
            table = QgsDataSourceUri(asked.removeprefix("ogr:"))
            return f"{table.database()}|layername={table.table()}"
        return asked


def _finish(value: Any, feedback: QgsProcessingFeedback) -> Any:
    if isinstance(value, list):
        return [_finish(item, feedback) for item in value]
    return value(feedback) if callable(value) else value
