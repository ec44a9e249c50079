"""Check FieldLens."""

from __future__ import annotations

import platform
from typing import Any

from qgis.core import Qgis, QgsProcessingFeedback
from qgis.PyQt.QtCore import QT_VERSION_STR

from ..jobs.job import Job
from ..jobs.setup import Doctor
from .base import JobAlgorithm


def qgis_versions() -> str:
    return f"QGIS {Qgis.version()}, Qt {QT_VERSION_STR}, QGIS's Python {platform.python_version()}."


class DoctorAlgorithm(JobAlgorithm):
    job_type = Doctor
    group_id = "setup"
    keywords = "diagnostics,versions,gpu,cuda"

    def run_job(self, job: Job, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        feedback.pushInfo(qgis_versions())
        return super().run_job(job, feedback)
