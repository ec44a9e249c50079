"""A form for any job, from Processing's own widgets, with the advanced settings folded away."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingUtils, QgsProject, QgsVectorLayer
from qgis.gui import (
    QgsCollapsibleGroupBoxBasic,
    QgsFieldComboBox,
    QgsGui,
    QgsProcessingContextGenerator,
    QgsProcessingGui,
    QgsProcessingParameterWidgetContext,
)
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QLabel, QVBoxLayout, QWidget

from ..algorithms.base import translate
from ..jobs.job import Job
from ..jobs.parameters import Kind
from .background import algorithm_for


class _Contexts(QgsProcessingContextGenerator):
    def __init__(self) -> None:
        super().__init__()
        self.context = QgsProcessingContext()
        self.context.setProject(QgsProject.instance())

    def processingContext(self) -> QgsProcessingContext:
        return self.context


class _ColumnChoice(QgsFieldComboBox):
    """Stands in for Processing's widget where the layer may be a raster."""

    def __init__(self, layer_name: str) -> None:
        super().__init__()
        self.layer_name, self.widgetValueHasChanged = layer_name, self.fieldChanged
        self.setAllowEmptyFieldName(True)

    def parameterValue(self) -> str | None:
        return self.currentField() or None

    def setParameterValue(self, value: str, context: QgsProcessingContext) -> None:
        self.setField(value)


class JobForm(QWidget):
    """Shows every input of a job except those in ``hidden``."""

    changed = pyqtSignal(str)

    def __init__(self, job_type: type[Job], hidden: Collection[str], iface: Any) -> None:
        super().__init__()
        self._algorithm, self._contexts = algorithm_for(job_type), _Contexts()
        # Files that were chosen by path are closed with the form, not when Python gets round to it.
        context = self._contexts.context
        self.destroyed.connect(lambda: context.temporaryLayerStore().removeAllMapLayers())
        self.wrappers: dict[str, Any] = {}
        surroundings = QgsProcessingParameterWidgetContext()
        surroundings.setProject(QgsProject.instance())
        surroundings.setMapCanvas(iface.mapCanvas())
        self.advanced = QgsCollapsibleGroupBoxBasic(translate("Advanced"))
        usual, rare, layout = QFormLayout(), QFormLayout(self.advanced), QVBoxLayout(self)
        rare.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)
        declared = {name.upper(): parameter for name, parameter in job_type.parameters().items()}
        for definition in self._algorithm.parameterDefinitions():
            name = definition.name()
            if definition.isDestination() or name in hidden:
                continue
            if name in declared and declared[name].kind is Kind.COLUMN and definition.type() == "string":
                wrapper = widget = _ColumnChoice(str(declared[name].of).upper())
                label = QLabel(toolTip=definition.toolTip())
            else:
                wrapper = QgsGui.processingGuiRegistry().createParameterWidgetWrapper(
                    definition, QgsProcessingGui.WidgetType.Standard
                )
                wrapper.setWidgetContext(surroundings)
                wrapper.registerProcessingContextGenerator(self._contexts)
                widget, label = (
                    wrapper.createWrappedWidget(context),
                    wrapper.createWrappedLabel(),
                )
            is_rare = name not in declared or declared[name].advanced or name in ("EXTENT", "AREA")
            if label:
                label.setText(definition.description())
            (rare if is_rare else usual).addRow(*filter(None, (label, widget)))
            wrapper.widgetValueHasChanged.connect(lambda *_, name=name: self.changed.emit(name))
            self.wrappers[name] = wrapper
        native = [wrapper for wrapper in self.wrappers.values() if not isinstance(wrapper, _ColumnChoice)]
        for wrapper in native:
            wrapper.postInitialize(native)
        self.changed.connect(self._offer_columns)
        for name in self.wrappers:
            self._offer_columns(name)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(usual)
        layout.addWidget(self.advanced)
        self.advanced.setCollapsed(True)

    def _offer_columns(self, name: str) -> None:
        for choice in self.wrappers.values():
            if isinstance(choice, _ColumnChoice) and choice.layer_name == name:
                layer = self.layer(name)
                choice.setLayer(layer if isinstance(layer, QgsVectorLayer) else None)
                choice.setEnabled(isinstance(layer, QgsVectorLayer))
                choice.setField("")

    def values(self) -> dict[str, Any]:
        return {name: wrapper.parameterValue() for name, wrapper in self.wrappers.items()}

    def set_value(self, name: str, value: Any) -> None:
        self.wrappers[name].setParameterValue(value, self._contexts.context)

    def layer(self, name: str) -> Any:
        value = self.values().get(name)
        return (
            QgsProcessingUtils.mapLayerFromString(value, self._contexts.context)
            if isinstance(value, str)
            else None
        )
