"""Download imagery."""

from ..jobs.imagery import DownloadImagery
from .base import JobAlgorithm


class DownloadImageryAlgorithm(JobAlgorithm):
    job_type = DownloadImagery
    group_id = "imagery"
    keywords = "stac,sentinel,landsat,dem,catalogue,fetch"
