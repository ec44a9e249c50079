"""Prepare imagery."""

from ..jobs.imagery import PrepareImagery
from .base import JobAlgorithm


class PrepareImageryAlgorithm(JobAlgorithm):
    job_type = PrepareImagery
    group_id = "imagery"
    keywords = "stack,cloud mask,mosaic,composite,reflectance,safe,landsat"
