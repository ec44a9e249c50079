"""Two ways to summarise a series that all units share the dates of: the ``fast`` and the ``paper`` one.

Both take (dates, channels, units) values near 0 to 1, a mask of that shape, and each date's age in days.
They give (features, units), and on request the (dates, units) share of attention that each date got.
"""

import math

import torch
from torch import Tensor, nn

from .config import GaarnConfig
from .layers import Dense
from .temporal import TemporalEncoder

# How strongly each group of queries prefers high values: mildly (which discounts haze), peaks, and troughs.
_PREFERENCES = (2.0, 14.0, -10.0)
_TOKENS = 24


class Queries(nn.Module):
    """Learned queries that each look around one age, and share a preference for high or low values."""

    def __init__(self, count: int, preference: float, lookback_days: int) -> None:
        super().__init__()
        # Time is measured as the root of the age, so recent weeks are seen in more detail than old months.
        places = torch.linspace(0, 1, count) ** 1.4 * math.sqrt(lookback_days) * 0.93
        self.places = nn.Parameter(places[:, None] / 4)
        self.log_reach = nn.Parameter((0.5 + places[:, None] / 10).log() + math.log(12 / count))
        self.preference = nn.Parameter(torch.tensor(preference / 4))

    def forward(self, values: Tensor, seen: Tensor, age_days: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The factors of the attention, (queries, dates) and (dates, units), and each date's offset."""
        offset = age_days.sqrt() - 4 * self.places
        # A heavy tail reaches the nearest clear date across any gap, where a Gaussian would underflow.
        by_age = (1 + (offset / self.log_reach.exp()).square()) ** -3
        return by_age, (values * (4 * self.preference)).exp() * seen, offset / 2


class PooledDates(nn.Module):
    """Attention with learned queries, whose weight is a factor for the age times one for the value.

    That split makes the sum over dates one matrix product, with no layer run per date. Each query
    gives the value that it found, and how far from its own age it found it.
    """

    def __init__(self, channels: int, queries: tuple[int, ...], lookback_days: int) -> None:
        super().__init__()
        self.features, self.count = 2 * sum(queries) * channels, sum(queries)
        self.groups = nn.ModuleList(
            Queries(count, preference, lookback_days)
            for count, preference in zip(queries, _PREFERENCES, strict=True)
        )

    def forward(self, values: Tensor, seen: Tensor, age_days: Tensor) -> Tensor:
        flat, mask, parts = values.flatten(1), seen.flatten(1), []
        for group in self.groups:
            by_age, by_value, offset = group(flat, mask, age_days)
            total = by_age @ by_value + 1e-20
            parts += [by_age @ (by_value * flat) / total, (by_age * offset) @ by_value / total]
        return torch.cat(parts).reshape(self.features, -1)

    def attention(self, values: Tensor, seen: Tensor, age_days: Tensor) -> Tensor:
        factors = [group(values.flatten(1), seen.flatten(1), age_days) for group in self.groups]
        shares = [by_age.T @ (1 / (by_age @ by_value + 1e-20)) * by_value for by_age, by_value, _ in factors]
        return torch.stack(shares).sum(0).reshape_as(values).mean(1) / self.count


class AttendedDates(nn.Module):
    """The paper's self-attention. Dates close in age share a token, which bounds its quadratic cost."""

    def __init__(self, channels: int, config: GaarnConfig, lookback_days: int) -> None:
        super().__init__()
        self.features, self.lookback_days = config.width, lookback_days
        self.embed = nn.Sequential(
            Dense(channels, config.hidden), nn.ReLU(), Dense(config.hidden, config.width)
        )
        self.encoder = TemporalEncoder(config)

    def forward(self, values: Tensor, seen: Tensor, age_days: Tensor) -> Tensor:
        return self._encode(values, seen, age_days)[0]

    def attention(self, values: Tensor, seen: Tensor, age_days: Tensor) -> Tensor:
        return self._encode(values, seen, age_days)[1]

    def _encode(self, values: Tensor, seen: Tensor, age_days: Tensor) -> tuple[Tensor, Tensor]:
        token = ((age_days / (self.lookback_days + 1)) ** 0.6 * _TOKENS).floor()
        member = (token == torch.arange(_TOKENS, device=token.device)[:, None]).float()
        sums, counts = (torch.einsum("kt,tcu->kcu", member, part) for part in (values * seen, seen))
        clear = seen.amax(1)
        views = (member @ clear).clamp(min=1)
        summary, attention = self.encoder(
            self.embed(sums / counts.clamp(min=1) * 4 - 2),
            (member * age_days) @ clear / views,
            (member @ clear).clamp(max=1),
        )
        return summary[0], member.T @ (attention / views) * clear
