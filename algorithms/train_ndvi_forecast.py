"""Train an NDVI forecast model."""

from ..jobs.crops import TrainNdviForecast
from .base import JobAlgorithm


class TrainNdviForecastAlgorithm(JobAlgorithm):
    job_type = TrainNdviForecast
    group_id = "training"
    keywords = "train,fine-tune,ndvi,forecast"
