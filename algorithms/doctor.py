"""Check FieldLens."""

from ..jobs.setup import Doctor
from .base import JobAlgorithm


class DoctorAlgorithm(JobAlgorithm):
    job_type = Doctor
    group_id = "setup"
    keywords = "diagnostics,versions,gpu,cuda"
