"""Crop stage."""

from ..jobs.crops import CropStage
from .base import JobAlgorithm


class CropStageAlgorithm(JobAlgorithm):
    job_type = CropStage
    group_id = "crops"
    keywords = "crop,stage,phenology,growth,bbch,ndvi,evi,season,fields"
