"""Seed-bank alignment."""

from ..jobs.seed_bank import SeedBankAlignment
from .base import JobAlgorithm


class SeedBankAlignmentAlgorithm(JobAlgorithm):
    job_type = SeedBankAlignment
    group_id = "ecology"
    keywords = "seed bank,vegetation,restoration,species,jaccard,sorensen,bray-curtis,nmds,disturbance"
