"""Inspect a result. The inspector dock runs it."""

from typing import Any

from ..jobs.inspection import Inspect
from .base import JobAlgorithm


class InspectAlgorithm(JobAlgorithm):
    job_type = Inspect
    group_id = "training"
    keywords = "inspect,explain,identify"

    def flags(self) -> Any:
        return super().flags() | self.Flag.FlagHideFromToolbox | self.Flag.FlagHideFromModeler
