"""Fallow evidence."""

from ..jobs.fallow import FallowEvidence
from .base import JobAlgorithm


class FallowEvidenceAlgorithm(JobAlgorithm):
    job_type = FallowEvidence
    group_id = "fallow"
    keywords = "fallow,contract,programme,program,verify,compliance,evidence"
