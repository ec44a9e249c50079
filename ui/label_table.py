"""The values in a label layer, how many there are of each, and the class that each stands for."""

from __future__ import annotations

from collections import Counter
from typing import Any, Callable

from qgis.core import QgsApplication, QgsFeatureRequest, QgsRasterLayer, QgsTask, QgsVectorLayerFeatureSource
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QVariant, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QHeaderView, QTableWidget, QTableWidgetItem

from ..algorithms.base import translate
from ..jobs.label_map import LABEL_COLUMNS, LEFT_OUT, format_label_map, usual_class
from ..jobs.shared import TrainingOptions

_MOST_VALUES, _MOST_CODES = 100, 1 << 16


class LabelTable(QTableWidget):
    """Counts in the background, since a layer may be large."""

    counted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__(0, 3)
        self.setHorizontalHeaderLabels([translate(text) for text in ("Your value", "Labels", "Class")])
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.verticalHeader().hide()
        # A task that Python no longer refers to never finishes, and a counter keeps its layer's file open.
        self._counting: dict[int, tuple[QgsTask, Callable[[], Counter[str]]]] = {}
        self._latest = 0

    def count(self, job_type: type[TrainingOptions], layer: Any, field: str | None) -> None:
        chosen = self.chosen() if self.property("job") == job_type.command else {}
        self._latest += 1
        request = self._latest

        def show(error: Exception | None, counts: tuple[Counter[str]] | None = None) -> None:
            del self._counting[request]
            if request == self._latest:
                self._show(job_type, counts[0] if counts else Counter(), chosen)

        task = QgsTask.fromFunction(
            translate("Counting labels"), lambda _: [self._counting[request][1]()], on_finished=show
        )
        self._counting[request] = task, _counter(layer, field)
        QgsApplication.taskManager().addTask(task)

    def chosen(self) -> dict[str, str]:
        """The class of each value that has one."""
        boxes = {self.item(row, 0).text(): self.cellWidget(row, 2) for row in range(self.rowCount())}
        return {value: box.currentData() for value, box in boxes.items() if box and box.currentData()}

    def label_map(self) -> str:
        return format_label_map(self.chosen())

    def _show(self, job_type: type[TrainingOptions], counts: Counter[str], chosen: dict[str, str]) -> None:
        self.setProperty("job", job_type.command)
        self.setRowCount(0)
        # With more values than that, they are measurements and not classes.
        for row, (value, count) in enumerate(counts.most_common() if len(counts) <= _MOST_VALUES else []):
            self.insertRow(row)
            self.setItem(row, 0, QTableWidgetItem(value))
            self.setItem(row, 1, QTableWidgetItem(f"{count:,}"))
            box, usual = QComboBox(), usual_class(value, job_type.classes)
            if not usual:
                box.addItem(translate("Automatic" if job_type.classes else "As it is"), "")
            for name in job_type.classes:
                box.addItem(name, name)
            if job_type.classes and job_type.takes_new_classes and not usual:
                box.addItem(translate("A new class"), value)
            box.addItem(translate("Leave out"), LEFT_OUT)
            box.setCurrentIndex(max(0, box.findData(chosen.get(value, usual or ""))))
            self.setCellWidget(row, 2, box)
        self.counted.emit()


def _counter(layer: Any, field: str | None) -> Callable[[], Counter[str]]:
    """Copies what it needs of the layer now, so that it can run on another thread."""
    if layer is None:
        return Counter
    if isinstance(layer, QgsRasterLayer):
        provider = layer.dataProvider().clone()
        sip.transferback(provider)  # Otherwise nobody owns the copy.
        return lambda: _count_pixels(provider)
    indices = [layer.fields().lookupField(name) for name in ([field] if field else LABEL_COLUMNS)]
    index, source = next((index for index in indices if index >= 0), None), QgsVectorLayerFeatureSource(layer)
    if index is None:
        return Counter
    request = QgsFeatureRequest().setSubsetOfAttributes([index]).setFlags(QgsFeatureRequest.Flag.NoGeometry)
    return lambda: Counter(text for feature in source.getFeatures(request) if (text := _text(feature[index])))


def _text(value: Any) -> str:
    text = "" if value is None or isinstance(value, QVariant) or value == "unobserved" else str(value).strip()
    return text.removesuffix(".0") if text.removesuffix(".0").isdigit() else text


def _count_pixels(provider: Any) -> Counter[str]:
    statistics = provider.bandStatistics(1)
    low, high = round(statistics.minimumValue), round(statistics.maximumValue)
    if not 0 <= high - low < _MOST_CODES:
        return Counter()
    bins = provider.histogram(1, high - low + 1, low - 0.5, high + 0.5).histogramVector
    return Counter({str(code): count for code, count in enumerate(bins, low) if count and code != 255})
