"""Train a seed-bank model."""

from ..jobs.seed_bank import TrainSeedBank
from .base import JobAlgorithm


class TrainSeedBankAlgorithm(JobAlgorithm):
    job_type = TrainSeedBank
    group_id = "training"
    keywords = "train,seed bank,vegetation,restoration,species"
