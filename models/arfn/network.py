"""Source encoders, the source graph, the temporal module and the zone graph."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...engine.tasks.risk.features import SOURCES, STEPS, Input, value_channels
from .config import ArfnConfig

_RAIN_ROLES = ("precipitation", "precipitation index")
_RAIN_UNITS, _RAIN_STEPS = 16, 3


class SourceFusion(nn.Module):
    """Encodes each source, and joins them over the graph of sources. Maps (rows, channels) to (rows, width)."""

    reads: Tensor
    seen_of: Tensor
    age_of: Tensor

    def __init__(self, inputs: Sequence[Input], hidden: list[int], config: ArfnConfig) -> None:
        super().__init__()
        self.config = config
        sources = [source for source in SOURCES if any(item.source == source for item in inputs)]
        self.count = len(sources)
        reads, seen_of, age_of = torch.zeros(3, sum(item.width for item in inputs), len(sources))
        for item, channels in zip(inputs, value_channels(inputs), strict=True):
            node = sources.index(item.source)
            reads[[channels.start - 2, *channels], node] = 1
            seen_of[channels.start - 2, node] = age_of[channels.start - 1, node] = 1
        reads[hidden] = 0
        # One masked matrix holds every source's encoder, so that they run as one product.
        self.register_buffer("reads", reads.repeat_interleave(config.width, 1), persistent=False)
        self.register_buffer("seen_of", seen_of, persistent=False)
        self.register_buffer("age_of", age_of, persistent=False)
        self.encoders = nn.Parameter(torch.randn_like(self.reads) / self.reads.sum(0).sqrt())
        self.bias = nn.Parameter(torch.zeros(len(sources) * config.width))
        self.quality = nn.Parameter(torch.ones(len(sources)))
        self.completeness = nn.Parameter(torch.zeros(len(sources)))
        self.decay = nn.Parameter(torch.full((len(sources),), -1.0))
        self.log_tau = nn.Parameter(torch.tensor(math.log(config.width / 2)))
        sizes = [(config.width, config.graph_width), (config.graph_width, config.width)]
        self.convolutions = nn.ModuleList(nn.Linear(*size, bias=False) for size in sizes)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _, size in sizes)

    def weights(self, values: Tensor) -> Tensor:
        """(rows, sources): quality times recency, and zero for a missing source."""
        count = values @ self.seen_of
        if not self.config.adaptive:
            return count.clamp(max=1)
        quality = torch.sigmoid(self.quality + self.completeness * count / self.seen_of.sum(0))
        recency = torch.exp(-functional.softplus(self.decay) * (values @ self.age_of) / count.clamp(min=1))
        return count.clamp(max=1) * quality * recency

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """The fused rows, and the consistency term of the loss."""
        encoded = functional.relu(torch.addmm(self.bias, values, self.encoders * self.reads))
        nodes = encoded.view(-1, self.count, self.config.width)
        weights = self.weights(values)[:, None]
        if not self.config.source_graph:
            return (weights @ nodes)[:, 0], values.new_zeros(())
        products = nodes @ nodes.transpose(1, 2)
        lengths = (products * torch.eye(self.count, device=values.device)).sum(2, keepdim=True)
        distances = lengths + lengths.transpose(1, 2) - 2 * products
        edges = weights.transpose(1, 2) * weights
        if self.config.adaptive:
            edges = edges * torch.exp(-distances / self.log_tau.exp())
        scale = torch.rsqrt(edges.sum(2, keepdim=True) + 1e-4)
        normalised, mixed = edges * scale * scale.transpose(1, 2), nodes
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            mixed = functional.relu(norm(convolution(normalised @ mixed)))
        # LayerNorm erases how large an anomaly is, so the encodings also pass it by.
        return (weights @ (nodes + mixed))[:, 0], (edges.detach() * distances).mean() / self.config.width


class Attention(nn.Module):
    """A Transformer encoder layer. Torch's own fixes the batch size when it is exported."""

    def __init__(self, config: ArfnConfig) -> None:
        super().__init__()
        self.heads, width = config.heads, config.width
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(config.dropout)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, config.feedforward),
            nn.ReLU(),
            nn.Linear(config.feedforward, width),
        )

    def forward(self, steps: Tensor) -> Tensor:
        size = self.merge.in_features // self.heads
        parts = self.project(self.norm(steps)).view(-1, STEPS, 3, self.heads, size).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(parts[0], parts[1], parts[2])
        steps = steps + self.dropout(self.merge(attended.transpose(1, 2).flatten(2)))
        return steps + self.dropout(self.feedforward(steps))


class Temporal(nn.Module):
    """Maps (steps, windows, width) to (windows, width)."""

    positions: Tensor

    def __init__(self, config: ArfnConfig) -> None:
        super().__init__()
        self.kind = config.temporal
        if self.kind == "gru":
            self.gru = nn.GRU(config.width, config.width)
        elif self.kind == "transformer":
            angles = torch.arange(STEPS)[:, None] / 100 ** torch.linspace(0, 1, config.width // 2)
            self.register_buffer("positions", torch.cat([angles.sin(), angles.cos()], 1), persistent=False)
            self.layers = nn.Sequential(*(Attention(config) for _ in range(config.layers)))

    def forward(self, steps: Tensor) -> Tensor:
        if self.kind == "gru":
            return steps[-1] + self.gru(steps)[1][0]
        if self.kind == "transformer":
            return self.layers(steps.transpose(0, 1) + self.positions)[:, -1]
        return steps[-1]


class RainPath(nn.Module):
    """A shift of the logits towards higher classes that can only grow as rain moves in its declared direction.

    The rest of the network sets how much each unit counts, and never sees the amount of rain.
    """

    directions: Tensor

    def __init__(self, channels: list[int], directions: list[int], width: int, classes: int) -> None:
        super().__init__()
        self.channels = channels
        self.register_buffer("directions", torch.tensor(directions).float(), persistent=False)
        self.slopes = nn.Parameter(torch.randn(_RAIN_STEPS, len(channels), _RAIN_UNITS) * 1.5 - 3.5)
        self.bias = nn.Parameter(torch.linspace(-1.5, 1.5, _RAIN_UNITS))
        self.gate, self.context = nn.Linear(width, _RAIN_UNITS), nn.Linear(width, _RAIN_UNITS, bias=False)
        self.rungs = nn.Parameter(torch.randn(_RAIN_UNITS, classes) * 0.5)

    def forward(self, values: Tensor, windows: Tensor, state: Tensor) -> Tensor:
        rain = values[:, :, self.channels] * self.directions
        slopes = functional.softplus(self.slopes).flatten(0, 1)
        drive = rain[:, windows[:, -_RAIN_STEPS:]].reshape(-1, _RAIN_STEPS * len(self.channels)) @ slopes
        units = torch.tanh(drive + self.bias + self.context(state)) * torch.sigmoid(self.gate(state) - 1.5)
        # Each class gains at least as much as the one below it.
        ladder = functional.softplus(self.rungs).cumsum(1)
        return units @ (ladder - ladder.mean(1, keepdim=True))


class ZoneGraph(nn.Module):
    """What a zone's most similar zones add to its logits."""

    def __init__(self, width: int, classes: int) -> None:
        # Importing torch-geometric takes seconds, which a model of pixels need not spend.
        from torch_geometric.nn import SAGEConv

        super().__init__()
        self.convolution, self.head = SAGEConv(width, width, aggr="sum"), nn.Linear(width, classes)
        self.norm = nn.LayerNorm(width)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, state: Tensor, edges: Tensor) -> Tensor:
        # Every zone has as many neighbours as any other, so this turns their sum into a mean.
        share = torch.ones_like(state[:, 0]).sum() / torch.ones_like(edges[0]).sum()
        return self.head(functional.relu(self.norm(self.convolution((state * share, state), edges))))


class Arfn(nn.Module):
    """Logits of ordered risk classes.

    Attributes:
        steps: 12, or 1 for a model without a time axis.
        soft: The direction of each channel that the loss holds to it, else 0.
        temperature: Divides the logits once the model is calibrated.
    """

    soft: Tensor
    ranks: Tensor
    temperature: Tensor

    def __init__(self, inputs: Sequence[Input], classes: int, steps: int, config: ArfnConfig) -> None:
        super().__init__()
        self.inputs, self.steps, self.config = list(inputs), steps, config
        strict: dict[int, int] = {}
        soft = torch.zeros(sum(item.width for item in inputs))
        for item, channels in zip(inputs, value_channels(inputs), strict=True):
            if config.strict_rain and item.direction and item.role in _RAIN_ROLES and steps > 1:
                strict |= dict.fromkeys(channels, item.direction)
            else:
                soft[channels] = item.direction
        self.fusion = SourceFusion(inputs, list(strict), config)
        self.temporal = Temporal(config) if steps > 1 else None
        self.rain = RainPath(list(strict), list(strict.values()), config.width, classes) if strict else None
        self.zones = ZoneGraph(config.width, classes) if config.zone_graph else None
        self.head = nn.Linear(config.width, classes)
        self.risk = nn.Linear(config.width, 1, bias=False)
        self.register_buffer("soft", soft, persistent=False)
        self.register_buffer("ranks", torch.arange(classes) - (classes - 1) / 2, persistent=False)
        self.register_buffer("temperature", torch.ones(()))

    def forward(self, values: Tensor, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits and state, a row per unit and window, and the consistency term.

        Args:
            values: (units, months, channels). Each month is fused once, however many windows hold it.
            windows: (windows, steps) positions among the months.
        """
        fused, consistency = self.fusion(values.flatten(0, 1))
        fused = fused.view(values.shape[0], -1, self.config.width)[:, windows]
        steps = fused.reshape(-1, self.steps, self.config.width).transpose(0, 1)
        state = self.temporal(steps) if self.temporal else steps[-1]
        # A shift in proportion to the rank moves probability only upward, which is what orders the classes.
        logits = self.head(state) + self.risk(state) * self.ranks
        if self.rain:
            logits = logits + self.rain(values, windows, state)
        return logits / self.temperature, state, consistency
