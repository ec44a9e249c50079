"""GAARN: temporal encoder, graph propagation, gated fusion and class embeddings."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .config import GaarnConfig
from .graph import Graph
from .layers import Dense, blend
from .temporal import TemporalEncoder, masked_mean


class Encoding(NamedTuple):
    """A network's answer. Units are on the last axis of every tensor."""

    logits: Tensor
    embedding: Tensor
    gate: Tensor | None
    attention: Tensor | None
    auxiliary: Tensor | None


class Propagation(nn.Module):
    """Message passing with skips and residual gates: formulas 19 to 22."""

    def __init__(self, config: GaarnConfig) -> None:
        super().__init__()
        self.config = config

        def per_layer(wanted: bool, bias: bool = True) -> nn.ModuleList:
            return nn.ModuleList(
                Dense(config.width, config.width, bias) for _ in range(config.layers * wanted)
            )

        self.message = per_layer(True)
        self.flow = per_layer(config.flow, bias=False)
        self.gate = per_layer(config.gates)
        self.layer_weights = nn.Parameter(torch.full((config.layers + 1,), 1 / (config.layers + 1)))

    def forward(self, initial: Tensor, graph: Graph) -> Tensor:
        state, total = initial, self.layer_weights[0] * initial
        for layer in range(self.config.layers):
            message = self.message[layer](graph.neighbours(state))
            if self.config.flow and (downhill := graph.downhill(state)) is not None:
                message = message + self.flow[layer](downhill)
            # Beta to the power 0 needs no pass over the data.
            update = message.relu() + (self.config.skip**layer * initial if layer else initial)
            state = blend(self.gate[layer](state).sigmoid(), update, state) if self.config.gates else update
            total = total + self.layer_weights[layer + 1] * state
        return total


class ClassEmbeddings(nn.Module):
    """Each class's own vector plus its weighted ancestors: formula 7."""

    membership: Tensor

    def __init__(self, config: GaarnConfig) -> None:
        super().__init__()
        ancestors = sorted({name for line in config.lineage for name in line}) if config.taxonomy else []
        membership = [[float(name in line) for name in ancestors] for line in config.lineage]
        self.register_buffer("membership", torch.tensor(membership), persistent=False)
        self.inherits = bool(ancestors)
        self.own = nn.Parameter(torch.randn(len(config.lineage), config.width) / config.width**0.5)
        self.ancestors = nn.Parameter(torch.randn(len(ancestors), config.width) / config.width**0.5)
        self.ancestor_weights = nn.Parameter(torch.full((len(ancestors),), 0.5))

    def inherited(self) -> Tensor:
        return (self.membership * self.ancestor_weights) @ self.ancestors

    def forward(self) -> Tensor:
        return self.own + self.inherited() if self.inherits else self.own


class Gaarn(nn.Module):
    """Classifies units from their dated observations, their neighbours and their surroundings."""

    def __init__(self, config: GaarnConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.embed = nn.Sequential(
            Dense(config.features, config.hidden), nn.ReLU(), Dense(config.hidden, width)
        )
        self.temporal = TemporalEncoder(config) if config.attention != "none" else None
        self.propagation = Propagation(config) if config.layers else None
        self.view_gate = Dense(2 * width, width) if config.layers and config.gates else None
        # Formula 25's layer over a concatenation, in two parts so that absent inputs cost nothing.
        self.fuse = Dense(width, width * 2)
        self.fuse_auxiliary = Dense(config.auxiliary, width * 2, bias=False) if config.auxiliary else None
        self.project = Dense(width * 2, width)
        self.classes = ClassEmbeddings(config)

    def forward(
        self,
        features: Tensor,
        graph: Graph,
        age_days: Tensor | None = None,
        seen: Tensor | None = None,
        auxiliary: Tensor | None = None,
    ) -> Encoding:
        """Encode and classify.

        Args:
            features: (dates, features, units).
            graph: The links between units.
            age_days: (dates, units) or (dates, 1). A single image needs none.
            seen: (dates, units), 1 for a clear observation. A single image needs none.
            auxiliary: (auxiliary, units), zero where a value is missing.
        """
        own, attention = self._over_time(self.embed(features), age_days, seen)
        return self.classify(own, graph, auxiliary)._replace(attention=attention)

    def classify(self, own: Tensor, graph: Graph, auxiliary: Tensor | None = None) -> Encoding:
        """Everything after each unit has its own (1, width, units) embedding."""
        fused, gate = own, None
        if self.propagation is not None:
            structural = self.propagation(own, graph)
            if self.view_gate is not None:
                gate = self.view_gate(torch.cat([own, structural], 1)).sigmoid()
            fused = (own + structural) / 2 if gate is None else blend(gate, own, structural)
        hidden = self.fuse(fused)
        if self.fuse_auxiliary is not None and auxiliary is not None:
            hidden = hidden + self.fuse_auxiliary(auxiliary[None])
        embedding = self.project(hidden.relu()).squeeze(0)
        gate = None if gate is None else gate.squeeze(0)
        return Encoding(self.classes() @ embedding, embedding, gate, None, auxiliary)

    def _over_time(
        self, embedded: Tensor, age_days: Tensor | None, seen: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        if self.temporal is None:
            return embedded if seen is None else masked_mean(embedded, seen), None
        seen = torch.ones_like(embedded[:, 0]) if seen is None else seen
        return self.temporal(embedded, torch.zeros_like(seen) if age_days is None else age_days, seen)
