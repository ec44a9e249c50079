"""Make a synthetic landscape."""

from ..jobs.sample import SampleLandscape
from .base import JobAlgorithm


class SampleLandscapeAlgorithm(JobAlgorithm):
    job_type = SampleLandscape
    group_id = "examples"
    keywords = "sample,example,demo,tutorial,synthetic"
