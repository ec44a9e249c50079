"""Train a risk model."""

from ..jobs.risk import TrainRisk
from .base import JobAlgorithm


class TrainRiskAlgorithm(JobAlgorithm):
    job_type = TrainRisk
    group_id = "training"
    keywords = "train,fine-tune,labels,risk,hazard,landslide,yield loss,drought"
