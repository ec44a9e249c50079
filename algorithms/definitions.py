"""A job's parameters as Processing parameter definitions."""

from __future__ import annotations

from typing import Callable

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDateTime,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
)
from qgis.core import QgsProcessingParameterDefinition as Definition

from ..jobs.library import model_names
from ..jobs.parameters import Kind, Parameter

_SOURCE = QgsProcessing.SourceType
_NUMBER = QgsProcessingParameterNumber.Type
_MODEL_FILES = "FieldLens models (*.fieldlens)"

_MAKERS: dict[Kind, Callable[[str, str], Definition]] = {
    Kind.RASTER: QgsProcessingParameterRasterLayer,
    Kind.POLYGONS: lambda *names: QgsProcessingParameterFeatureSource(*names, [_SOURCE.TypeVectorPolygon]),
    Kind.TABLE: lambda *names: QgsProcessingParameterFeatureSource(*names, [_SOURCE.TypeVector]),
    Kind.LAYER: lambda *names: QgsProcessingParameterMapLayer(
        *names, types=[_SOURCE.TypeRaster, _SOURCE.TypeVector]
    ),
    Kind.LAYERS: lambda *names: QgsProcessingParameterMultipleLayers(*names, _SOURCE.TypeMapLayer),
    Kind.FILES: lambda *names: QgsProcessingParameterMultipleLayers(*names, _SOURCE.TypeFile),
    Kind.FOLDER: lambda *names: QgsProcessingParameterFile(
        *names, QgsProcessingParameterFile.Behavior.Folder
    ),
    Kind.COLUMN: QgsProcessingParameterField,
    Kind.TEXT: QgsProcessingParameterString,
    Kind.MODEL: QgsProcessingParameterString,
    Kind.CHOICE: lambda *names: QgsProcessingParameterEnum(*names, usesStaticStrings=True),
    Kind.NUMBER: lambda *names: QgsProcessingParameterNumber(*names, _NUMBER.Double),
    Kind.INTEGER: lambda *names: QgsProcessingParameterNumber(*names, _NUMBER.Integer),
    Kind.FLAG: QgsProcessingParameterBoolean,
    Kind.DATE: lambda *names: QgsProcessingParameterDateTime(
        *names, QgsProcessingParameterDateTime.Type.Date
    ),
    Kind.EXTENT: QgsProcessingParameterExtent,
    Kind.RASTER_OUTPUT: QgsProcessingParameterRasterDestination,
    Kind.VECTOR_OUTPUT: QgsProcessingParameterVectorDestination,
    Kind.REPORT_OUTPUT: lambda *names: QgsProcessingParameterFileDestination(*names, "HTML files (*.html)"),
    Kind.MODEL_OUTPUT: lambda *names: QgsProcessingParameterFileDestination(*names, _MODEL_FILES),
}


def definitions(
    name: str, parameter: Parameter, others: dict[str, Parameter], translate: Callable[[str], str]
) -> list[Definition]:
    """One definition, or two for a model, whose list of names cannot also take a file."""
    kind = parameter.kind
    # QGIS's column chooser crashes it when its layer turns out to be a raster.
    if kind is Kind.COLUMN and others[str(parameter.of)].kind not in (Kind.POLYGONS, Kind.TABLE):
        kind = Kind.TEXT
    definition = _MAKERS[kind](name, translate(parameter.label))
    definition.setHelp(translate(parameter.help))
    definition.setDefaultValue(parameter.default)
    _flag(definition, not parameter.required and parameter.default is None, parameter.advanced)
    if kind.is_output:
        definition.setCreateByDefault(parameter.required or parameter.by_default)
    if parameter.options:
        definition.setOptions(list(parameter.options))
    if parameter.minimum is not None:
        definition.setMinimum(parameter.minimum)
    if parameter.maximum is not None:
        definition.setMaximum(parameter.maximum)
    if kind is Kind.NUMBER:
        # Six decimals would round Landsat's scale of 0.0000275.
        definition.setMetadata({"widget_wrapper": {"decimals": 9 if parameter.default is None else 3}})
    if kind is Kind.COLUMN:
        definition.setParentLayerParameterName(str(parameter.of).upper())
    if kind is not Kind.MODEL:
        return [definition]
    names = model_names(str(parameter.of))
    definition.setDefaultValue(parameter.of if parameter.of in names else None)
    definition.setMetadata({"widget_wrapper": {"value_hints": names + ["none"] * (name == "BASE_MODEL")}})
    file = QgsProcessingParameterFile(
        f"{name}_FILE", translate(f"{parameter.label} file"), fileFilter=_MODEL_FILES
    )
    file.setHelp(
        translate("A model that is not in the library. It takes the place of the one chosen by name.")
    )
    _flag(file, True, True)
    return [definition, file]


def _flag(definition: Definition, optional: bool, advanced: bool) -> None:
    for flag, wanted in ((Definition.Flag.FlagOptional, optional), (Definition.Flag.FlagAdvanced, advanced)):
        if wanted:
            definition.setFlags(definition.flags() | flag)
