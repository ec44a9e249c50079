"""Water dynamics."""

from ..jobs.water_change import WaterDynamics
from .base import JobAlgorithm


class WaterDynamicsAlgorithm(JobAlgorithm):
    job_type = WaterDynamics
    group_id = "water"
    keywords = "water,wetland,frequency,occurrence,seasonal,permanent,reservoir,series"
