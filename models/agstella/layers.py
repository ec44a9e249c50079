"""Layers for tensors of shape (months, channels, chips, height, width). A table's rows are chips of one pixel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..gaarn.layers import Dense
from .config import CONTEXT_RADII


class Pointwise(Dense):
    """A linear layer over the channels of each pixel, with a ReLU if it is ``active``."""

    def __init__(self, inputs: int, outputs: int, active: bool = False, zeroed: bool = False) -> None:
        super().__init__(inputs, outputs)
        self.active = active
        if zeroed:
            nn.init.zeros_(self.weight)
            nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        flat = super().forward(input.flatten(2))
        return (flat.relu() if self.active else flat).reshape(input.shape[0], -1, *input.shape[2:])


class Conditioning(nn.Module):
    """``x * (1 + gamma(A)) + beta(A)`` for an AlphaEarth embedding, and the identity where that is zero."""

    def __init__(self, dimensions: int, width: int) -> None:
        super().__init__()
        self.gamma, self.beta = (Pointwise(dimensions, width, zeroed=True) for _ in range(2))

    def forward(self, features: Tensor, embedding: Tensor) -> Tensor:
        known = embedding.abs().amax(1, keepdim=True).sign()
        return features * (1 + known * self.gamma(embedding)) + known * self.beta(embedding)


class Gate(nn.Module):
    """``x * sigmoid(conv(onehot(L)))`` for a land-use layer, and the identity where that says nothing."""

    def __init__(self, kinds: int, width: int) -> None:
        super().__init__()
        self.projection = Pointwise(kinds, width, zeroed=True)
        nn.init.constant_(self.projection.bias, 0.5)

    def forward(self, features: Tensor, land_use: Tensor) -> Tensor:
        # The factor lets a gate close within a short training run.
        opening = torch.sigmoid(4 * self.projection(land_use))
        return features * (1 + land_use.sum(1, keepdim=True) * (opening - 1))


class Context(nn.Module):
    """Adds how each pixel differs from its observed neighbours at a few scales. A lone pixel is unchanged."""

    def __init__(self, width: int, narrow: int = 16) -> None:
        super().__init__()
        self.narrow = Pointwise(width, narrow)
        self.widen = Pointwise(narrow * len(CONTEXT_RADII), width, zeroed=True)

    def forward(self, features: Tensor, seen: Tensor) -> Tensor:
        own = self.narrow(features)[0]
        contrasts = [
            _box(own * seen[0], radius) / (_box(seen[0], radius) + 1e-6) - own for radius in CONTEXT_RADII
        ]
        return features + self.widen(torch.cat(contrasts)[None])


def _box(planes: Tensor, radius: int) -> Tensor:
    rows = functional.avg_pool2d(planes, (1, 2 * radius + 1), 1, (0, radius))
    return functional.avg_pool2d(rows, (2 * radius + 1, 1), 1, (radius, 0))
