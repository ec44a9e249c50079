"""Running a Processing algorithm while QGIS stays usable."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessing,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
)
from qgis.PyQt.QtCore import pyqtSignal

from ..jobs.job import Job
from ..jobs.parameters import Kind

# QGIS does not keep a task's context or feedback alive.
_running: set[BackgroundRun] = set()


def algorithm_for(job_type: type[Job]) -> Any:
    return QgsApplication.processingRegistry().createAlgorithmById(job_type.algorithm_id())


def layers_to_load(job_type: type[Job]) -> dict[str, Any]:
    """The outputs that the toolbox would make and load if the user changed nothing."""
    return {
        name.upper(): QgsProcessingOutputLayerDefinition(
            QgsProcessing.TEMPORARY_OUTPUT, QgsProject.instance()
        )
        for name, parameter in job_type.parameters().items()
        if parameter.kind in (Kind.RASTER_OUTPUT, Kind.VECTOR_OUTPUT)
        and (parameter.required or parameter.by_default)
    }


class BackgroundRun(QgsProcessingFeedback):
    """One run, and its feedback. The signals arrive on the main thread.

    Attributes:
        stop_requested: Set it to end training with its best epoch.
    """

    message = pyqtSignal(str, str)
    epoch = pyqtSignal(dict)
    succeeded = pyqtSignal(dict)
    failed = pyqtSignal(str)

    def __init__(self, job_type: type[Job], parameters: dict[str, Any]) -> None:
        super().__init__()
        self.stop_requested, self._errors = False, list[str]()
        self._algorithm, self._parameters, self._context = (
            algorithm_for(job_type),
            parameters,
            QgsProcessingContext(),
        )
        self._context.setProject(QgsProject.instance())

    def start(self) -> None:
        self._task = QgsProcessingAlgRunnerTask(self._algorithm, self._parameters, self._context, self)
        self._task.executed.connect(self._finish)
        _running.add(self)
        QgsApplication.taskManager().addTask(self._task)

    def pushInfo(self, info: str) -> None:
        self.message.emit("info", info)

    def pushWarning(self, warning: str) -> None:
        self.message.emit("warning", warning)

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self._errors.append(error)

    def _finish(self, is_done: bool, results: dict[str, Any]) -> None:
        from processing.gui.Postprocessing import handleAlgorithmResults

        if is_done:
            handleAlgorithmResults(self._algorithm, self._context, self)
            self.succeeded.emit(results)
        else:
            self.failed.emit("\n".join(dict.fromkeys(self._errors)))
        # A window may keep this run for long, and with it the files that Processing opened.
        self._context.temporaryLayerStore().removeAllMapLayers()
        _running.discard(self)
