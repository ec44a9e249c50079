"""The inspector dock: click a result to see why, and correct it for the next training run."""

from __future__ import annotations

import html
from datetime import date
from typing import Any

from qgis.core import QgsCoordinateTransform, QgsGeometry, QgsPointXY, QgsProject
from qgis.gui import QgsDockWidget, QgsMapTool, QgsMapToolEmitPoint, QgsRubberBand
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QHBoxLayout, QLabel, QPushButton, QTextEdit, QVBoxLayout, QWidget

from ..algorithms.base import translate
from ..jobs.errors import FieldLensError
from ..jobs.inspection import Inspect
from .background import BackgroundRun
from .curve import Curve
from .label_layer import add_label, ask_for_label_file, new_label_layer

_HINT = "Select a FieldLens result in the Layers panel, and click it on the map."


class Inspector(QgsDockWidget):
    def __init__(self, iface: Any) -> None:
        super().__init__(translate("FieldLens inspector"), iface.mainWindow())
        self.setObjectName("FieldLensInspector")
        self._iface, self.tool = iface, QgsMapToolEmitPoint(iface.mapCanvas())
        self.run: BackgroundRun | None = None
        self.found: dict[str, Any] = {}
        self._labels: dict[str, str] = {}
        self.outline = QgsRubberBand(iface.mapCanvas())
        self.outline.setStrokeColor(Qt.GlobalColor.yellow)
        self.outline.setWidth(3)
        self.curve, self.text = Curve("", "#009e73"), QTextEdit(readOnly=True)
        self.choice, self.save = QComboBox(), QPushButton(translate("Save as label"), enabled=False)
        self.setWidget(QWidget())
        layout, row = QVBoxLayout(self.widget()), QHBoxLayout()
        for widget in (QLabel(translate("It really is")), self.choice, self.save):
            row.addWidget(widget, widget is self.choice)
        layout.addWidget(self.curve, 1)
        layout.addWidget(self.text, 2)
        layout.addLayout(row)
        self.text.setPlainText(translate(_HINT))
        self.tool.canvasClicked.connect(lambda point, button: self.inspect(point))
        self.save.clicked.connect(self._save_label)
        iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self)

    def raise_(self) -> None:
        """The menu calls this each time, which takes the map tool back from any other."""
        super().raise_()
        self._iface.mapCanvas().setMapTool(self.tool)

    def closeEvent(self, event: Any) -> None:
        self._iface.mapCanvas().unsetMapTool(self.tool)
        self.outline.reset()
        super().closeEvent(event)

    def inspect(self, point: QgsPointXY) -> None:
        layer, canvas = self._iface.activeLayer(), self._iface.mapCanvas()
        if self.run:
            return
        self.found = {}
        self.outline.reset()
        self.save.setEnabled(False)
        self.curve.plot([])
        self.text.setPlainText(translate("Looking…" if layer else _HINT))
        if not layer:
            return
        settings, reach = canvas.mapSettings(), QgsMapTool.searchRadiusMU(canvas)
        place, beside = (
            settings.mapToLayerCoordinates(layer, QgsPointXY(point.x() + step, point.y()))
            for step in (0, reach)
        )
        source = "|".join(
            part
            for index, part in enumerate(layer.source().split("|"))
            if not index or part.startswith("layername=")
        )
        self.run = BackgroundRun(
            Inspect, {"RESULT": source, "X": place.x(), "Y": place.y(), "REACH": place.distance(beside)}
        )
        warnings, crs = [], layer.crs()
        self.run.message.connect(lambda kind, text: warnings.append(text))
        self.run.succeeded.connect(lambda found: self._show({**found, "CRS": crs}, warnings))
        self.run.failed.connect(self.text.setPlainText)
        for signal in (self.run.succeeded, self.run.failed):
            signal.connect(lambda outcome: setattr(self, "run", None))
        self.run.start()

    def _show(self, found: dict[str, Any], warnings: list[str]) -> None:
        self.found, series = found, found["SERIES"]
        self.outline.setToGeometry(QgsGeometry.fromWkt(found["GEOMETRY"]), found["CRS"])
        self.curve.setVisible(bool(series and series["dates"]))
        if series and series["dates"]:
            self.curve.title, days = (
                series["name"],
                [date.fromisoformat(day).toordinal() for day in series["dates"]],
            )
            self.curve.plot(list(zip(days, series["values"])), (series["dates"][0], series["dates"][-1]))
        bars = [(name, f"{'█' * round(chance * 12)} {chance:.0%}") for name, chance in found["PROBABILITIES"]]
        parts = [f"<h3>{html.escape(found['TITLE'])}: {html.escape(found['CLASS'])}</h3>"]
        parts += [f"<p>{html.escape(text)}</p>" for text in warnings]
        for rows in (bars, found["DETAILS"]):
            cells = "".join(
                f"<tr><td>{html.escape(key)}</td><td>{html.escape(value)}</td></tr>" for key, value in rows
            )
            parts.append(f"<p><table cellpadding=2>{cells}</table></p>")
        self.text.setHtml("".join(parts))
        self.choice.clear()
        self.choice.addItems(found["CLASSES"])
        self.choice.setCurrentText(found["CLASS"])
        self.save.setEnabled(bool(found["CLASSES"]))

    def _save_label(self) -> None:
        """Each task has its own layer of corrections, which the training dialog takes as labels."""
        project, found = QgsProject.instance(), self.found
        layer = project.mapLayer(self._labels.get(found["TITLE"], ""))
        try:
            if layer is None:
                if not (path := ask_for_label_file(self, "corrections")):
                    return
                inspected, layer = (
                    self._iface.activeLayer(),
                    new_label_layer(path, found["CLASSES"], found["CRS"]),
                )
                self._labels[found["TITLE"]] = layer.id()
                self._iface.setActiveLayer(inspected)
            shape = QgsGeometry.fromWkt(found["GEOMETRY"])
            shape.transform(QgsCoordinateTransform(found["CRS"], layer.crs(), project))
            add_label(layer, shape, self.choice.currentText(), found["DATE"])
        except FieldLensError as error:
            self.text.setPlainText(str(error))
