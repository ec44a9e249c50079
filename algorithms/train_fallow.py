"""Train a fallow model."""

from ..jobs.fallow import TrainFallow
from .base import JobAlgorithm


class TrainFallowAlgorithm(JobAlgorithm):
    job_type = TrainFallow
    group_id = "training"
    keywords = "train,fine-tune,labels,fallow,pasture,prithvi"
