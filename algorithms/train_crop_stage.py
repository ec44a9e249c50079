"""Train a crop stage model."""

from ..jobs.crops import TrainCropStage
from .base import JobAlgorithm


class TrainCropStageAlgorithm(JobAlgorithm):
    job_type = TrainCropStage
    group_id = "training"
    keywords = "train,fine-tune,labels,crop,stage,bbch"
