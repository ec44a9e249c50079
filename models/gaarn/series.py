"""GAARN on a series: the network of crop stage, NDVI forecast and land cover."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import GaarnConfig
from .dates import AttendedDates, PooledDates
from .graph import Graph
from .network import Encoding, Gaarn


@dataclass(frozen=True)
class SeriesConfig:
    """Everything needed to rebuild a series network. It is stored on the model card.

    Attributes:
        gaarn: Its ``features`` are the channels of the series. ``attention`` is ``pooled`` or ``self``.
        queries: With ``pooled``, how many look for the level, for peaks and for troughs.
        lookback_days: Older observations are not read.
        forecasts: Whether the outputs are a value with its bounds, and not classes.
    """

    gaarn: GaarnConfig
    queries: tuple[int, ...] = (12, 4, 3)
    lookback_days: int = 365
    forecasts: bool = False

    @property
    def preset(self) -> str:
        return "paper" if self.gaarn.attention == "self" else "fast"

    def with_preset(self, preset: str) -> "SeriesConfig":
        return replace(self, gaarn=self.gaarn.with_preset(preset))

    @classmethod
    def from_card(cls, stored: dict[str, Any]) -> "SeriesConfig":
        gaarn = GaarnConfig.from_card(stored["gaarn"])
        return cls(**{**stored, "gaarn": gaarn, "queries": tuple(stored["queries"])})


_GROWING, _RESTING = ("crop", "growing"), ("crop", "resting")
# The stage network's auxiliary values are those of ``stage_hints``.
STAGE = SeriesConfig(
    GaarnConfig(1, (_RESTING, _GROWING, _GROWING, _RESTING, ()), auxiliary=3, width=16, hidden=48, flow=False)
)
FORECAST = SeriesConfig(
    GaarnConfig(1, ((), (), ()), width=12, hidden=48, flow=False), (16, 4, 2), 750, forecasts=True
)


def land_cover_config(channels: int, classes: int, auxiliary: int) -> SeriesConfig:
    gaarn = GaarnConfig(channels, ((),) * classes, auxiliary, width=16, hidden=32, flow=False)
    return SeriesConfig(gaarn, (12, 4, 3) if channels < 3 else (8, 2, 2))


class SeriesNetwork(nn.Module):
    """Summarises each unit's dates, then passes the summaries through the graph and the fusion.

    Attributes:
        low, span: Per channel, what brings its values to about 0 to 1.
        temperature: Divides the logits, or multiplies the width of a forecast's interval.
    """

    low: Tensor
    span: Tensor
    temperature: Tensor

    def __init__(self, config: SeriesConfig) -> None:
        super().__init__()
        self.config, gaarn = config, config.gaarn
        self.dates = (
            AttendedDates(gaarn.features, gaarn, config.lookback_days)
            if config.preset == "paper"
            else PooledDates(gaarn.features, config.queries, config.lookback_days)
        )
        self.gaarn = Gaarn(replace(gaarn, features=self.dates.features + gaarn.auxiliary, attention="none"))
        # Pooled values differ by hundredths, so they are standardised. Export folds this into a layer.
        self.standardise = nn.BatchNorm1d(self.dates.features + gaarn.auxiliary, eps=1e-3, affine=False)
        self.register_buffer("low", torch.zeros(gaarn.features, 1))
        self.register_buffer("span", torch.ones(gaarn.features, 1))
        self.register_buffer("temperature", torch.ones(()))

    def summarise(self, values: Tensor, age_days: Tensor) -> Tensor:
        """(features, units) from (dates, channels, units) with NaN where unseen, and (dates,) ages."""
        # The attention's factors span far more than half precision holds.
        with torch.autocast(values.device.type, enabled=False):
            return self.dates(*self._scaled(values), age_days)

    def attention(self, values: Tensor, age_days: Tensor) -> Tensor:
        """(dates, units) shares."""
        return self.dates.attention(*self._scaled(values), age_days)

    def encode(self, summary: Tensor, graph: Graph, auxiliary: Tensor | None = None) -> Encoding:
        features = summary if auxiliary is None else torch.cat([summary, auxiliary])
        return self.gaarn(self.standardise(features[None]), graph, auxiliary=auxiliary)

    def answer(self, encoding: Encoding) -> Tensor:
        """Calibrated (classes, units) logits, or the forecast with its lower and upper bound."""
        if not self.config.forecasts:
            return encoding.logits / self.temperature
        raw = encoding.logits.float()
        value, reach = 0.5 + raw[:1] / 4, functional.softplus(raw[1:]) * (self.temperature / 5)
        return torch.cat([value, value - reach[:1], value + reach[1:]])

    def _scaled(self, values: Tensor) -> tuple[Tensor, Tensor]:
        seen = values == values
        scaled = ((values - self.low) / self.span).clamp(-0.3, 1.3)
        return torch.where(seen, scaled, 0), seen.float()
