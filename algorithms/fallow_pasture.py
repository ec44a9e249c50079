"""Fallow and pasture."""

from ..jobs.fallow import FallowPasture
from .base import JobAlgorithm


class FallowPastureAlgorithm(JobAlgorithm):
    job_type = FallowPasture
    group_id = "fallow"
    keywords = "fallow,idle,pasture,cropland,acreage,drought,water use,evapotranspiration"
