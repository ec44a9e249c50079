"""NDVI forecast."""

from ..jobs.crops import NdviForecast
from .base import JobAlgorithm


class NdviForecastAlgorithm(JobAlgorithm):
    job_type = NdviForecast
    group_id = "crops"
    keywords = "ndvi,forecast,predict,vegetation,greenness,fields"
