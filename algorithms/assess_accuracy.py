"""Assess accuracy."""

from ..jobs.accuracy import AssessAccuracy
from .base import JobAlgorithm


class AssessAccuracyAlgorithm(JobAlgorithm):
    job_type = AssessAccuracy
    group_id = "training"
    keywords = "accuracy,confusion matrix,validation,olofsson,area,f1,iou"
