"""Write the Graphical Modeler examples. Run this module with ``build/bin/python-qgis -m``."""

from typing import Any

from qgis.analysis import QgsNativeAlgorithms
from qgis.core import (
    QgsApplication,
    QgsProcessing,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterLayer,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QPointF

from ..jobs.home import RESOURCES
from ..plugin.provider import FieldLensProvider


class Example:
    """A model, laid out with its inputs on top and a step per row."""

    def __init__(self, name: str, help: str) -> None:
        self.model = QgsProcessingModelAlgorithm(name, "Examples", "examples")
        self.model.setHelpContent({"ALG_DESC": help})

    def ask(self, definition: Any) -> Any:
        component = QgsProcessingModelParameter(definition.name())
        component.setPosition(QPointF(140 + 240 * len(self.model.parameterComponents()), 60))
        self.model.addModelParameter(definition, component)
        return Source.fromModelParameter(definition.name())

    def step(
        self, algorithm: str, text: str, outputs: dict[str, str], result: str = "OUTPUT", **inputs: Any
    ) -> Any:
        """``outputs`` become the model's own. Returns ``result``, for the next step."""
        child, top = (
            QgsProcessingModelChildAlgorithm(algorithm),
            180 + 130 * len(self.model.childAlgorithms()),
        )
        child.setChildId(algorithm.split(":")[1])
        child.setDescription(text)
        child.setPosition(QPointF(300, top))
        for name, value in inputs.items():
            child.addParameterSources(
                name, [value if isinstance(value, Source) else Source.fromStaticValue(value)]
            )
        finals = {}
        for index, (name, label) in enumerate(outputs.items()):
            finals[label] = output = QgsProcessingModelOutput(label, label)
            output.setChildId(child.childId())
            output.setChildOutputName(name)
            output.setPosition(QPointF(620, top + 40 * index))
        child.setModelOutputs(finals)
        self.model.addChildAlgorithm(child)
        return Source.fromChildOutput(child.childId(), result)

    def save(self) -> None:
        self.model.updateDestinationParameters()
        self.model.toFile(
            str(RESOURCES / "modeler" / f"{self.model.name().lower().replace(' ', '_')}.model3")
        )


def layers(name: str, label: str) -> Any:
    return QgsProcessingParameterMultipleLayers(name, label, QgsProcessing.SourceType.TypeMapLayer)


def polygons(name: str, label: str) -> Any:
    return QgsProcessingParameterFeatureSource(name, label, [QgsProcessing.SourceType.TypeVectorPolygon])


def fallow_report() -> None:
    example = Example(
        "District fallow report",
        "Maps a district's fields from a season of scenes, and lists those to review.",
    )
    scenes, fields = example.ask(layers("SCENES", "Dated images")), example.ask(polygons("FIELDS", "Fields"))
    district = example.ask(polygons("DISTRICT", "District"))
    inside = example.step(
        "native:extractbylocation",
        "Fields of the district",
        {},
        INPUT=fields,
        INTERSECT=district,
        PREDICATE=[0],
    )
    outputs = {"FIELDS_OUTPUT": "Fallow by field", "REPORT": "Report"}
    mapped = example.step(
        "fieldlens:fallowpasture",
        "Fallow and pasture",
        outputs,
        "FIELDS_OUTPUT",
        INPUTS=scenes,
        FIELDS=inside,
    )
    example.step(
        "native:extractbyexpression",
        "Flagged fields",
        {"OUTPUT": "Fields to review"},
        INPUT=mapped,
        EXPRESSION='"review"',
    )
    example.save()


def flooded_farmland() -> None:
    example = Example(
        "Flooded farmland", "Maps a flood, and lists the fields that it reached with their flooded area."
    )
    images = {
        "BEFORE": example.ask(QgsProcessingParameterRasterLayer("BEFORE", "Image before the flood")),
        "AFTER": example.ask(QgsProcessingParameterRasterLayer("AFTER", "Image of the flood")),
        "DEM": example.ask(QgsProcessingParameterRasterLayer("DEM", "Elevation in metres", optional=True)),
        "ZONES": example.ask(polygons("FIELDS", "Fields")),
    }
    outputs = {"OUTPUT": "Flood", "ZONES_OUTPUT": "Flooding by field", "REPORT": "Report"}
    zones = example.step("fieldlens:floodextent", "Flood extent", outputs, "ZONES_OUTPUT", **images)
    affected = {"OUTPUT": "Affected fields"}
    example.step(
        "native:extractbyexpression",
        "Fields with flooding",
        affected,
        INPUT=zones,
        EXPRESSION='"flooded_share" >= 0.01',
    )
    example.save()


def cropland_drought() -> None:
    example = Example(
        "Drought risk of cropped fields", "Finds the fields that grew a crop, and ranks them by drought risk."
    )
    scenes, fields = example.ask(layers("SCENES", "Dated images")), example.ask(polygons("FIELDS", "Fields"))
    climate = example.ask(layers("CLIMATE", "Precipitation and temperature"))
    mapped = example.step(
        "fieldlens:fallowpasture", "Fallow and pasture", {}, "FIELDS_OUTPUT", INPUTS=scenes, FIELDS=fields
    )
    cropped = example.step(
        "native:extractbyexpression", "Cropped fields", {}, INPUT=mapped, EXPRESSION="\"class\" = 'cropland'"
    )
    outputs = {"ZONES_OUTPUT": "Drought risk by field", "REPORT": "Report"}
    example.step("fieldlens:riskzoning", "Risk zoning", outputs, CLIMATE=climate, ZONES=cropped)
    example.save()


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    providers = [QgsNativeAlgorithms(), FieldLensProvider()]
    for provider in providers:
        application.processingRegistry().addProvider(provider)
    for write in (fallow_report, flooded_farmland, cropland_drought):
        write()
