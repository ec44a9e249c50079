"""Set up FieldLens, and Download for an offline computer."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingFeedback

from ..jobs.setup import OfflineFolder, Setup
from ..plugin import workers
from ..plugin.network import installer_variables
from .base import JobAlgorithm, show


class InstallerAlgorithm(JobAlgorithm):
    """Runs in QGIS's process, since there may be no worker yet."""

    group_id = "setup"

    def network_variables(self) -> dict[str, str]:
        return installer_variables()

    def run_job(self, job: Any, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        workers.stop_idle()
        return job.run(lambda event: show(event, feedback), feedback.isCanceled, self._variables)


class SetupAlgorithm(InstallerAlgorithm):
    job_type = Setup
    keywords = "install,repair,remove,runtime,gpu,cuda,pytorch"


class OfflineFolderAlgorithm(InstallerAlgorithm):
    job_type = OfflineFolder
    keywords = "install,offline,air-gapped,wheels"
