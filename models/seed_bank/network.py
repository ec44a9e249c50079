"""The ecological semantic encoder with disturbance-aware attention (sections 3.3.2 and 3.3.4)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...engine.tasks.seed_bank.features import Communities
from .config import Config

_MASKED = -1e4


class AdaptiveNorm(nn.Module):
    """Layer normalisation whose scale and shift come from the context."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.width, elementwise_affine=False)
        self.modulation = nn.Linear(config.width, 2 * config.width)

    def forward(self, tokens: Tensor, context: Tensor) -> Tensor:
        scale, shift = self.modulation(context)[:, None].chunk(2, -1)
        return self.norm(tokens) * (1 + scale) + shift


class Block(nn.Module):
    """Self-attention with rotary positions, then a convolutional MLP. A position is a rank in abundance."""

    cos: Tensor
    sin: Tensor

    def __init__(self, config: Config, length: int) -> None:
        super().__init__()
        self.heads, self.size = config.heads, config.width // config.heads
        hidden = config.width * config.expansion
        self.project, self.merge = (
            nn.Linear(config.width, 3 * config.width),
            nn.Linear(config.width, config.width),
        )
        self.expand, self.reduce = nn.Linear(config.width, hidden), nn.Linear(hidden, config.width)
        self.kernel = nn.Parameter(torch.randn(3, hidden) * 0.1) if config.convolution else None
        self.norm = AdaptiveNorm(config)
        rates = 100 ** -torch.linspace(0, 1, self.size // 2) * config.rotary
        angles = (torch.arange(length)[:, None] * rates).repeat(1, 2)
        self.register_buffer("cos", angles.cos(), persistent=False)
        self.register_buffer("sin", angles.sin(), persistent=False)

    def _rotate(self, vectors: Tensor) -> Tensor:
        first, second = vectors.chunk(2, -1)
        return vectors * self.cos + torch.cat([-second, first], -1) * self.sin

    def forward(self, tokens: Tensor, present: Tensor, context: Tensor, disturbance: Tensor) -> Tensor:
        shape = -1, self.cos.shape[0], 3, self.heads, self.size
        query, key, value = self.project(tokens).reshape(shape).permute(2, 0, 3, 1, 4).unbind()
        query = query + disturbance.reshape(-1, self.heads, 1, self.size)
        mask = (1 - present[:, None, None]) * _MASKED
        mixed = functional.scaled_dot_product_attention(self._rotate(query), self._rotate(key), value, mask)
        tokens = tokens + self.merge(mixed.transpose(1, 2).flatten(2))
        hidden = self.expand(tokens) * present[..., None]
        if self.kernel is not None:
            # Three shifted products are a depthwise convolution, and much quicker on a CPU.
            padded = functional.pad(hidden, (0, 0, 1, 1))
            hidden = (
                hidden
                + padded[:, :-2] * self.kernel[0]
                + hidden * self.kernel[1]
                + padded[:, 2:] * self.kernel[2]
            )
        return self.norm(tokens + self.reduce(functional.gelu(hidden)), context)


class DisturbanceAttention(nn.Module):
    """Pools the tokens (formulas 11 and 12).

    The paper adds one bias to a whole row of scores, which the softmax cancels. Here the disturbance joins the
    query, so that its bias differs from key to key.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads, self.size = config.heads, config.width // config.heads
        self.query, self.key = nn.Linear(config.width, config.width), nn.Linear(config.width, config.width)

    def forward(
        self, tokens: Tensor, present: Tensor, mean: Tensor, disturbance: Tensor
    ) -> tuple[Tensor, Tensor]:
        query = (self.query(mean) + disturbance)[:, None]
        scores = (query * self.key(tokens)).unflatten(2, (self.heads, self.size)).sum(-1) / self.size**0.5
        weights = (scores + (1 - present[..., None]) * _MASKED).softmax(1)
        pooled = (weights[..., None] * tokens.unflatten(2, (self.heads, self.size))).sum(1)
        return pooled.flatten(1), weights.mean(-1)


class Encoder(nn.Module):
    """Embeds either layer. Its inputs are the fields of Communities.

    The tokens are the whole community, then the species that are present, the most abundant first.
    """

    centre: Tensor
    tie_break: Tensor

    def __init__(self, config: Config, seeds: Communities, vegetation: Communities) -> None:
        super().__init__()
        species, summaries, conditions = (values.shape[1] for values in seeds[:3])
        self.register_buffer(
            "centre", torch.tensor(seeds.composition**0.25 + vegetation.composition**0.25).mean(0)
        )
        self.config, self.length, width = config, min(species, config.most_tokens), config.width
        self.species = nn.Parameter(torch.randn(species, width) * 0.5)
        self.amount = nn.Linear(1, width)
        self.community = nn.Linear(species + summaries, 2 * config.output_width)
        self.community_token = nn.Linear(config.output_width, width)
        self.layer = nn.Linear(1, width)
        self.disturbance = nn.Sequential(
            nn.Linear(conditions, config.condition_width),
            nn.GELU(),
            nn.Linear(config.condition_width, 2 * width),
        )
        self.blocks = nn.ModuleList(Block(config, self.length + 1) for _ in range(config.blocks))
        self.pool = DisturbanceAttention(config)
        self.head = nn.Sequential(
            nn.Linear(3 * width, 2 * width),
            nn.GELU(),
            nn.Dropout(config.dropout),
            nn.Linear(2 * width, config.output_width),
        )
        self.gate = nn.Linear(width, 2 * config.output_width)
        # Starting as a linear map of the community, the network learns from few plots what tokens could not.
        for layer in (self.head[-1], self.gate):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
        # Equal counts are common, and each runtime would order them in its own way.
        self.register_buffer("tie_break", 1 - torch.arange(species) * 1e-6, persistent=False)

    def forward(
        self, composition: Tensor, summary: Tensor, conditions: Tensor, layer: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Unit vectors, and the pooling attention on each column of ``composition``."""
        shares, which = (composition * self.tie_break).topk(self.length)
        present = functional.pad((shares > 0).float(), (1, 0), value=1.0)
        species = functional.embedding(which, self.species) * self.amount(shares[..., None] ** 0.25 * 2)
        below, above = self.community(
            torch.cat([composition**0.25 * 2 - self.centre, summary * 0.3], 1)
        ).chunk(2, 1)
        community = below * (1 - layer) + above * layer
        tokens = torch.cat([self.community_token(community)[:, None], species], 1)
        bias, modulation = (self.disturbance(conditions) * (1 - layer)).chunk(2, 1)
        bias = bias * float(self.config.disturbance_attention)
        context = self.layer(layer) + modulation * float(self.config.adaptive_norm)
        for block in self.blocks:
            tokens = block(tokens, present, context, bias)
        mean = (tokens * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        pooled, weights = self.pool(tokens, present, mean, bias)
        scale, shift = self.gate(context).chunk(2, 1)
        correction = self.head(torch.cat([tokens[:, 0], mean, pooled], 1)) * float(self.config.transformer)
        embedding = functional.normalize(community * (1 + scale) + shift + correction)
        return embedding, torch.zeros_like(composition).scatter(1, which, weights[:, 1:].float())
