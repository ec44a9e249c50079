"""What every algorithm does: show a job's parameters, send the job to a worker, and load the results."""

from __future__ import annotations

import html
import inspect
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFileDestination,
    QgsProcessingUtils,
)
from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

from ..jobs.errors import Cancelled, FieldLensError
from ..jobs.events import Event
from ..jobs.home import RESOURCES
from ..jobs.job import Job
from ..jobs.setup import RuntimeNotReady
from ..plugin import first_use
from ..plugin.network import network_variables
from ..plugin.styling import prepare_loading
from ..plugin.workers import run_job
from .definitions import definitions
from .values import Values

_SAVE = "SAVE_JOB"
# Each group's name and icon.
GROUPS = {
    "water": ("Water", "water"),
    "crops": ("Crops", "crops"),
    "fallow": ("Fallow and pasture", "fallow"),
    "risk": ("Risk", "risk"),
    "ecology": ("Ecology", "ecology"),
    "imagery": ("Imagery", "imagery"),
    "training": ("Training", "training"),
    "examples": ("Examples", "fieldlens"),
    "setup": ("Set-up", "fieldlens"),
}


def icon(name: str) -> QIcon:
    return QIcon(str(RESOURCES / "icons" / f"{name}.svg"))


def translate(text: str) -> str:
    return QCoreApplication.translate("FieldLens", text)


def show(event: Event, feedback: QgsProcessingFeedback) -> None:
    if event.kind == "progress":
        feedback.setProgress(100 * event.value)
    elif event.kind == "epoch" and hasattr(feedback, "epoch"):
        feedback.epoch.emit(event.value)
    elif event.kind == "epoch":
        feedback.pushDebugInfo(", ".join(f"{k} {v:.4g}" for k, v in event.value.items() if v is not None))
    else:
        {"info": feedback.pushInfo, "warning": feedback.pushWarning}.get(event.kind, feedback.pushDebugInfo)(
            event.value
        )


class JobAlgorithm(QgsProcessingAlgorithm):
    """A subclass names its job, its group in GROUPS and its search words."""

    job_type: ClassVar[type[Job]]
    group_id: ClassVar[str]
    keywords: ClassVar[str] = ""

    def createInstance(self) -> JobAlgorithm:
        return type(self)()

    def name(self) -> str:
        return self.job_type.algorithm_id().removeprefix("fieldlens:")

    def displayName(self) -> str:
        return translate(self.job_type.title)

    def groupId(self) -> str:
        return self.group_id

    def group(self) -> str:
        return translate(GROUPS[self.group_id][0])

    def icon(self) -> QIcon:
        return icon(GROUPS[self.group_id][1])

    def tags(self) -> list[str]:
        return translate(self.keywords).split(",")

    def shortHelpString(self) -> str:
        paragraphs = (inspect.getdoc(self.job_type) or "").split("\n\n")
        return "\n".join(html.escape(translate(" ".join(text.split())), quote=False) for text in paragraphs)

    def initAlgorithm(self, configuration: Any = None) -> None:
        parameters = self.job_type.parameters()
        for name, parameter in parameters.items():
            for definition in definitions(name.upper(), parameter, parameters, translate):
                self.addParameter(definition)
        if self.group_id != "setup":
            label = translate("Save as a job for a server, instead of running")
            save = QgsProcessingParameterFileDestination(
                _SAVE, label, "JSON files (*.json)", None, True, False
            )
            save.setHelp(translate("Writes these settings to a file for the command fieldlens run."))
            self.addParameter(save)
        for name, label in self.job_type.results.items():
            self.addOutput(QgsProcessingOutputNumber(name, translate(label)))

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._values = Values(self, self.job_type, parameters, context)
        self._variables = self.network_variables()
        self._job_file = (
            self.parameterAsFileOutput(parameters, _SAVE, context) if parameters.get(_SAVE) else ""
        )
        return True

    def network_variables(self) -> dict[str, str]:
        return network_variables()

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        try:
            return self._process(context, feedback)
        except Cancelled:
            problem = translate("Cancelled. Nothing was written.")
        except (FieldLensError, QgsProcessingException) as error:
            problem = str(error)
        # QGIS never frees the exception, so whatever its traceback can reach would stay open for good.
        del self, parameters, context, feedback
        raise QgsProcessingException(problem)

    def _process(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        results: dict[str, Any] = {}
        try:
            job = self._values.job(context, feedback)
            results = self._save(job, feedback) if self._job_file else self.run_job(job, feedback)
        finally:
            for name, asked in self._values.destinations.items():
                prepare_loading(context, asked, results.get(name))
        return results

    def _save(self, job: Job, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        from ..jobs.saved import save_job

        for path in save_job(job, Path(self._job_file), Path(QgsProcessingUtils.tempFolder())):
            feedback.pushWarning(
                f"{path} is outside the job's folder. The server needs it under the same path."
            )
        feedback.pushInfo(f'The job was saved, and not run. Run it with: fieldlens run "{self._job_file}"')
        return {_SAVE: self._job_file}

    def run_job(self, job: Job, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        def run() -> dict[str, Any]:
            return run_job(
                job,
                lambda event: show(event, feedback),
                feedback.isCanceled,
                self._variables,
                lambda: getattr(feedback, "stop_requested", False),
            )

        try:
            return run()
        except RuntimeNotReady as error:
            if not first_use.offer_set_up(error.tier, feedback):
                raise
        return run()
