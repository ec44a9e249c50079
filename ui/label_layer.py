"""Layers that hold the user's labels."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsEditorWidgetSetup,
    QgsFeature,
    QgsFillSymbol,
    QgsGeometry,
    QgsProject,
    QgsRendererCategory,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate
from qgis.PyQt.QtWidgets import QFileDialog, QWidget

from ..algorithms.base import translate
from ..jobs.errors import OutputError

_COLOURS = ("#e69f00", "#0072b2", "#cc79a7", "#009e73", "#d55e00", "#56b4e9", "#f0e442")


def ask_for_label_file(parent: QWidget, name: str) -> str:
    """A GeoPackage's path, or "" if the user cancels."""
    start, title = (
        Path(QgsProject.instance().homePath() or Path.home()) / f"{name}.gpkg",
        translate("New label layer"),
    )
    option = QFileDialog.Option.DontConfirmOverwrite
    path = QFileDialog.getSaveFileName(parent, title, str(start), "GeoPackage (*.gpkg)", options=option)[0]
    return path and path.removesuffix(".gpkg") + ".gpkg"


def add_label(layer: QgsVectorLayer, shape: QgsGeometry, name: str, day: str) -> None:
    """Save a label at once. It replaces an earlier one of the same place and day."""
    layer.startEditing()
    feature, when = QgsFeature(layer.fields()), QDate.fromString(day[:10], "yyyy-MM-dd")
    shape.convertToMultiType()
    for earlier in layer.getFeatures(shape.boundingBox()):
        if earlier.geometry().isGeosEqual(shape) and (not day or earlier["date"] == when):
            layer.deleteFeature(earlier.id())
    feature.setGeometry(shape)
    feature["class"], feature["date"] = name, when if day else None
    if not (layer.addFeature(feature) and layer.commitChanges()):
        raise OutputError(f"The label could not be saved in {layer.name()}: {' '.join(layer.commitErrors())}")


def new_label_layer(path: str, classes: Sequence[str], crs: QgsCoordinateReferenceSystem) -> QgsVectorLayer:
    """Polygons in a file, so that labels outlive QGIS. The layer is added to the project, in editing mode."""
    if Path(path).exists():
        raise OutputError(f"{path} exists, and may hold labels. Choose a new name.")
    template = QgsVectorLayer("MultiPolygon?field=class:string&field=date:date", "", "memory")
    template.setCrs(crs if crs.isValid() else QgsCoordinateReferenceSystem("EPSG:4326"))
    project, options = QgsProject.instance(), QgsVectorFileWriter.SaveVectorOptions()
    error, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        template, path, project.transformContext(), options
    )
    if error != QgsVectorFileWriter.WriterError.NoError:
        raise OutputError(f"Cannot write {path} ({message}). Choose another folder.")
    layer = QgsVectorLayer(path, Path(path).stem)
    choice = (
        ("ValueMap", {"map": [{name: name} for name in classes]})
        if classes
        else ("UniqueValues", {"Editable": True})
    )
    layer.setEditorWidgetSetup(layer.fields().indexOf("class"), QgsEditorWidgetSetup(*choice))
    layer.setEditorWidgetSetup(layer.fields().indexOf("fid"), QgsEditorWidgetSetup("Hidden", {}))
    categories = []
    # The empty value stands for all others.
    for index, name in enumerate([*classes, ""]):
        colour = _COLOURS[index % len(_COLOURS)]
        look = {"color": f"#55{colour[1:]}", "outline_color": colour, "outline_width": "0.6"}
        categories.append(QgsRendererCategory(name, QgsFillSymbol.createSimple(look), name or "other"))
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))
    layer.saveStyleToDatabase("FieldLens", "", True, "")
    project.addMapLayer(layer)
    layer.startEditing()
    return layer
