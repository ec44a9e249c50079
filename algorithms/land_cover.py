"""Land cover."""

from ..jobs.crops import LandCover
from .base import JobAlgorithm


class LandCoverAlgorithm(JobAlgorithm):
    job_type = LandCover
    group_id = "crops"
    keywords = "land cover,crop type,wetland,classification,series"
