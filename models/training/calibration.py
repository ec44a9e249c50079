"""Making a model honest about its certainty."""

import numpy as np
import torch
from torch import Tensor

from ...engine.inference.familiarity import Familiarity

_MOST_SAMPLES = 20_000


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor of held-out (count, classes) logits that best matches confidence to accuracy."""
    # The range is narrow because a small, perfectly classified set would push it to zero.
    candidates = torch.logspace(-0.5, 2, 51, base=2)
    losses = torch.stack([torch.nn.functional.cross_entropy(logits / value, labels) for value in candidates])
    return float(candidates[losses.argmin()])


def calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidence - correct)).sum() / len(confidence))


def fit_familiarity(samples: np.ndarray, clusters: int = 96) -> Familiarity:
    """Summarise complete (count, inputs) training samples."""
    from scipy.cluster.vq import kmeans

    samples = samples[:: len(samples) // _MOST_SAMPLES + 1].astype(float)
    spread = samples.std(0).clip(1e-3).round(4)
    centres, _ = kmeans(samples / spread, min(clusters, len(samples)), iter=1, seed=0)
    prototypes = (centres * spread).round(4).tolist()
    distances = Familiarity(prototypes, spread.tolist(), []).distances(samples)
    nearest, gaps = distances.argmin(1), distances.min(1)
    # A tight or tiny cluster still gets the usual radius.
    members = [np.append(gaps[nearest == index], 0) for index in range(len(prototypes))]
    radii = [max(1.2 * np.quantile(own, 0.98), np.quantile(gaps, 0.9)) for own in members]
    return Familiarity(prototypes, spread.tolist(), np.round(radii, 3).tolist())
