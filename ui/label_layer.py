"""A new layer for drawing labels."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsEditorWidgetSetup,
    QgsFillSymbol,
    QgsProject,
    QgsRendererCategory,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..jobs.errors import OutputError

_COLOURS = ("#e69f00", "#0072b2", "#cc79a7", "#009e73", "#d55e00", "#56b4e9", "#f0e442")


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
