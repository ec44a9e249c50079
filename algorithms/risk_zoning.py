"""Risk zoning."""

from ..jobs.risk import RiskZoning
from .base import JobAlgorithm


class RiskZoningAlgorithm(JobAlgorithm):
    job_type = RiskZoning
    group_id = "risk"
    keywords = "risk,drought,hazard,susceptibility,zoning,spi,spei,vci,vhi,exposure,climate"
