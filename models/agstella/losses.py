"""The four losses of AG-STELLA. Chances and targets are (classes, pixels)."""

import torch
from torch import Tensor

FALLOW, PASTURE, CROPLAND = 1, 2, 3
_MARGIN, _GIVE = 0.2, 0.3


def cross_entropy(log_chances: Tensor, targets: Tensor) -> Tensor:
    """A pixel's targets add up to its weight, which is zero where it has no label."""
    return -(targets * log_chances).sum() / targets.sum().clamp(min=1e-6)


def dice(chances: Tensor, targets: Tensor) -> Tensor:
    """Over the labelled pixels, and the classes that occur among them."""
    labelled = targets.sum(0)
    overlap = (2 * (chances * targets).sum(1) + 1) / ((chances * labelled).sum(1) + targets.sum(1) + 1)
    present = targets.sum(1).clamp(max=1)
    return ((1 - overlap) * present).sum() / present.sum().clamp(min=1e-6)


def hydroclimate(chances: Tensor, correlation: Tensor) -> Tensor:
    """Unirrigated land evaporates only what falls on it, so fallow must follow the rain more than the rest.

    Args:
        correlation: Per pixel, Pearson's r of ET and precipitation over the season, or NaN.
    """
    known = chances * correlation.isfinite()
    expected = (known * torch.sigmoid(correlation.nan_to_num())).sum(1) / (known.sum(1) + 1e-6)
    return (_MARGIN - (expected[FALLOW] - expected[[PASTURE, CROPLAND]])).relu().sum()


def transition(features: Tensor, ndvi: Tensor) -> Tensor:
    """The transition features must be large where NDVI changes much.

    Args:
        features: (1, channels, chips, height, width), perhaps coarser than ``ndvi``.
        ndvi: (months, chips, height, width). Single pixels are normalised together, as one chip.
    """
    change = (ndvi[1:] - ndvi[:-1]).abs().mean(0)
    strength = features[0].mean(0)
    if strength.shape != change.shape:
        change = torch.nn.functional.adaptive_avg_pool2d(change, (strength.shape[1], strength.shape[2]))
    chips = len(change) if change[0].numel() > 1 else 1
    return (_normalised(strength.reshape(chips, -1)) - _normalised(change.reshape(chips, -1))).square().mean()


def _normalised(rows: Tensor) -> Tensor:
    centred = rows - rows.mean(1, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(1, keepdim=True) + 1e-6)


def disagreement(whole: Tensor, thinned: Tensor) -> Tensor:
    """The symmetric KL divergence of log chances. Mostly the thinned view gives way, since it saw less."""
    whole = torch.lerp(whole.detach(), whole, _GIVE)
    return ((whole.exp() - thinned.exp()) * (whole - thinned)).sum(0).mean() / 2
