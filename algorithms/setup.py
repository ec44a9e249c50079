"""Set up FieldLens."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingFeedback

from ..jobs.home import home
from ..jobs.job import Job
from ..jobs.setup import Doctor
from ..plugin import workers
from .base import JobAlgorithm, translate


class SetupAlgorithm(JobAlgorithm):
    """Installs a runtime, and then checks it with the doctor's job."""

    job_type = Doctor
    group_id = "setup"
    keywords = "install,runtime,gpu,cuda,pytorch"

    def name(self) -> str:
        return "setup"

    def displayName(self) -> str:
        return translate("Set up FieldLens")

    def shortHelpString(self) -> str:
        return translate(
            "Downloads the programs that FieldLens runs on into your QGIS profile. QGIS itself is not changed."
        )

    def run_job(self, job: Job, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        from ..plugin.runtime.installer import Runtime

        workers.stop_all()
        runtime = Runtime(home(), "training" if job.needs_training() else "inference")
        runtime.install(feedback.pushInfo, feedback.isCanceled, self._variables)
        return super().run_job(job, feedback)
