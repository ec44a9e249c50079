"""Land-use change."""

from ..jobs.fallow import LandUseChange
from .base import JobAlgorithm


class LandUseChangeAlgorithm(JobAlgorithm):
    job_type = LandUseChange
    group_id = "fallow"
    keywords = "change,transition,fallow,compare,years"
