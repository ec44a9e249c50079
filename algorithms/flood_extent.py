"""Flood extent."""

from ..jobs.water_change import FloodExtent
from .base import JobAlgorithm


class FloodExtentAlgorithm(JobAlgorithm):
    job_type = FloodExtent
    group_id = "water"
    keywords = "flood,inundation,disaster,emergency,radar,sentinel-1,change"
