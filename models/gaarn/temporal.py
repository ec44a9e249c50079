"""The temporal encoder: formulas 3, 8, 9 and 12 to 16."""

import math

import torch
from torch import Tensor, nn

from .config import GaarnConfig
from .layers import ChannelNorm, Dense

_PERIODS_DAYS = (30.0, 91.0, 365.25, 1461.0)
# A boolean mask would give NaN in ONNX for a unit with no clear date.
_HIDDEN = -1e4


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Mean of (dates, channels, units) over the dates where the (dates, units) mask is 1."""
    return (values * mask[:, None]).sum(0, keepdim=True) / mask.sum(0).clamp(min=1)


class TemporalEncoder(nn.Module):
    """Summarises a unit's dated observations, however many and however spaced."""

    periods: Tensor

    def __init__(self, config: GaarnConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.register_buffer("periods", torch.tensor(_PERIODS_DAYS)[:, None], persistent=False)
        self.position = Dense(2 * len(_PERIODS_DAYS), width)
        if config.attention == "self":
            self.query = Dense(width, width)
        # With learned queries, query times key is a single linear map to one score per head.
        self.key = Dense(width, width if config.attention == "self" else config.heads)
        self.value = Dense(width, width)
        self.merge = Dense(width, width)
        self.norm = ChannelNorm(width)
        self.window_weights = nn.Parameter(torch.full((len(config.windows_days),), 0.3))

    def forward(self, embedded: Tensor, age_days: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """Encode a series.

        Args:
            embedded: (dates, width, units).
            age_days: (dates, units) or (dates, 1), counted back from the date asked about.
            seen: (dates, units), 1 for a clear observation.

        Returns:
            The (1, width, units) summary, and the (dates, units) attention that each date received.
        """
        if self.config.dates:
            angle = age_days[:, None] * (2 * math.pi) / self.periods
            embedded = embedded + self.position(torch.cat([angle.sin(), angle.cos()], 1))
        attend = self._self_attention if self.config.attention == "self" else self._pooled_attention
        summary, attention = attend(embedded, seen)
        for index, days in enumerate(self.config.windows_days):
            recent = seen * (age_days <= days).to(seen.dtype)
            summary = summary + self.window_weights[index] * masked_mean(embedded, recent)
        return summary, attention

    def _by_head(self, values: Tensor) -> Tensor:
        return values.reshape(values.shape[0], self.config.heads, self.config.width // self.config.heads, -1)

    def _self_attention(self, embedded: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        query, key, value = (
            self._by_head(layer(embedded)).permute(3, 1, 0, 2) for layer in (self.query, self.key, self.value)
        )
        scores = query @ key.transpose(2, 3) / math.sqrt(self.config.width // self.config.heads)
        weights = (scores + ((1 - seen) * _HIDDEN).T[:, None, None]).softmax(3)
        context = (weights @ value).permute(2, 1, 3, 0).flatten(1, 2)
        summary = masked_mean(self.norm(self.merge(context) + embedded), seen)
        return summary, masked_mean(weights.mean(1).permute(1, 2, 0), seen)[0]

    def _pooled_attention(self, embedded: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        weights = (self.key(embedded) + ((1 - seen) * _HIDDEN)[:, None]).softmax(0)
        context = (
            (self._by_head(self.value(embedded)) * weights[:, :, None]).sum(0, keepdim=True).flatten(1, 2)
        )
        return self.norm(self.merge(context) + masked_mean(embedded, seen)), weights.mean(1)
