"""Load sample project: the synthetic landscape, added to the open project so that nothing is closed."""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsProject
from qgis.PyQt.QtCore import QObject

from ..algorithms.base import translate
from ..jobs.sample import SampleLandscape
from .background import BackgroundRun, layers_to_load

_SHOWN = ("SERIES", "FIELDS")


class SampleProject(QObject):
    """It has no window, but the menu opens it like one."""

    def __init__(self, iface: Any) -> None:
        super().__init__()
        self._iface = iface
        self.run: BackgroundRun | None = None

    def show(self) -> None:
        if not self.run:
            self.run = BackgroundRun(SampleLandscape, layers_to_load(SampleLandscape))
            self.run.succeeded.connect(self._arrange)
            self.run.failed.connect(lambda text: self._finish(text, Qgis.MessageLevel.Critical))
            self.run.start()

    def raise_(self) -> None:
        pass

    def close(self) -> None:
        if self.run:
            self.run.cancel()

    def _arrange(self, results: dict[str, str]) -> None:
        root = QgsProject.instance().layerTreeRoot()
        nodes = {node.layer().source().split("|")[0]: node for node in root.findLayers() if node.layer()}
        group = root.insertGroup(0, translate("Synthetic landscape"))
        for name in reversed(SampleLandscape.parameters()):
            node = nodes[results[name.upper()].split("|")[0]]
            group.addLayer(node.layer()).setItemVisibilityChecked(name.upper() in _SHOWN)
            if name == "series":
                canvas = self._iface.mapCanvas()
                canvas.setExtent(
                    canvas.mapSettings().layerExtentToOutputExtent(node.layer(), node.layer().extent())
                )
                canvas.refresh()
            node.parent().removeChildNode(node)
        for node in group.children():
            node.setExpanded(False)
        self._finish(
            translate("This landscape is synthetic. Try FieldLens in the Processing toolbox."),
            Qgis.MessageLevel.Info,
        )

    def _finish(self, text: str, level: Any) -> None:
        self.run = None
        self._iface.messageBar().pushMessage("FieldLens", text, level)
