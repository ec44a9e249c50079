"""Train a land cover model."""

from ..jobs.crops import TrainLandCover
from .base import JobAlgorithm


class TrainLandCoverAlgorithm(JobAlgorithm):
    job_type = TrainLandCover
    group_id = "training"
    keywords = "train,labels,land cover,crop type,wetland"
