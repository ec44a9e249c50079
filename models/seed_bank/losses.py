"""The two augmentations (formulas 5 and 6) and the distribution-aligned contrastive loss (7 to 9)."""

import torch
from torch import Tensor
from torch.nn import functional

from .config import Config

# The fields of Communities.
Batch = list[Tensor]


def augment(seeds: Batch, vegetation: Batch, config: Config) -> tuple[Batch, Batch]:
    """Mix pairs of plots, with the same weights in both layers, and add noise to traits and conditions."""
    count, device = len(seeds[0]), seeds[0].device
    # The arcsine distribution is Beta(0.5, 0.5). Keeping the larger part makes every plot appear once.
    weight = torch.sin(torch.rand(count, 1, device=device) * torch.pi / 2) ** 2
    weight = torch.minimum(weight, 1 - weight) * (torch.rand_like(weight) < config.mixing)
    other = torch.randperm(count, device=device)

    def vary(batch: Batch) -> Batch:
        composition, summary, conditions = (torch.lerp(values, values[other], weight) for values in batch[:3])
        noisy = (values + config.noise * torch.randn_like(values) for values in (summary, conditions))
        return [composition, *noisy, batch[3]]

    return vary(seeds), vary(vegetation)


def info_nce(seeds: Tensor, vegetation: Tensor, temperature: float) -> Tensor:
    logits, own = seeds @ vegetation.T / temperature, torch.arange(len(seeds), device=seeds.device)
    return (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)) / 2


def mmd(seeds: Tensor, vegetation: Tensor) -> Tensor:
    """The squared maximum mean discrepancy of unit vectors, under a Gaussian kernel."""

    def kernel(first: Tensor, second: Tensor) -> Tensor:
        return torch.exp(2 * (first @ second.T - 1)).mean()

    return kernel(seeds, seeds) + kernel(vegetation, vegetation) - 2 * kernel(seeds, vegetation)


def alignment_loss(seeds: Tensor, vegetation: Tensor, config: Config) -> Tensor:
    return info_nce(seeds, vegetation, config.temperature) + config.mmd * mmd(seeds, vegetation)
