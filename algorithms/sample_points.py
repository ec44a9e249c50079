"""Sample points."""

from ..jobs.accuracy import SamplePoints
from .base import JobAlgorithm


class SamplePointsAlgorithm(JobAlgorithm):
    job_type = SamplePoints
    group_id = "training"
    keywords = "sample,random,stratified,points,labels,active learning,uncertain"
