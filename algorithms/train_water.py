"""Train a water model."""

from ..jobs.water import TrainWater
from .base import JobAlgorithm


class TrainWaterAlgorithm(JobAlgorithm):
    job_type = TrainWater
    group_id = "training"
    keywords = "train,fine-tune,labels,water"
