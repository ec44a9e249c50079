"""Water extent."""

from ..jobs.water import WaterExtent
from .base import JobAlgorithm


class WaterExtentAlgorithm(JobAlgorithm):
    job_type = WaterExtent
    group_id = "water"
    keywords = "water,lake,river,reservoir,flood,ndwi,sentinel,landsat,radar"
