"""Fitting, calibrating and exporting ARFN."""

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...engine.inference.model_file import Model, NetworkCard
from ...engine.tasks.risk.features import Input, similar_zones, value_channels
from ...engine.tasks.risk.network import PIXELS, ZONES, at_least, signatures
from ...jobs.events import Listener
from ..training.export import load_weights, to_onnx, to_safetensors
from ..training.loop import Schedule, fit
from .config import ArfnConfig
from .network import Arfn

_DATES_PER_BATCH, _BATCH, _CONSTRAINED, _CHUNK = 16, 256, 48, 4096
_DROP_SOURCE, _DROP_INPUT, _STALE = 0.15, 0.15, 0.1


@dataclass(frozen=True)
class Samples:
    """Labelled windows of (units, months, channels) features.

    Attributes:
        units, ends: The unit of each sample, and the position of its last month.
    """

    features: np.ndarray
    units: np.ndarray
    ends: np.ndarray
    labels: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Samples":
        return Samples(self.features, self.units[rows], self.ends[rows], self.labels[rows])

    def windows(self, steps: int) -> np.ndarray:
        return self.features[self.units[:, None], self.ends[:, None] + np.arange(1 - steps, 1)]

    def by_date(self) -> list[np.ndarray]:
        order = np.argsort(self.ends, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.ends[order])) + 1)


@dataclass(frozen=True)
class Batch:
    """(samples, steps, channels) values, their labels, and the date of each for the zone graph."""

    values: np.ndarray
    labels: np.ndarray
    dates: np.ndarray


def batches(samples: Samples, network: Arfn, random: np.random.Generator) -> Callable[[], Batch]:
    """Draws several units on each of several dates, with sources dropped or late at random."""
    dates = samples.by_date()
    chances = np.array([len(rows) for rows in dates]) / len(samples.labels)
    count = _DATES_PER_BATCH if len(dates) > 1 else 1

    def draw() -> Batch:
        chosen = [dates[index] for index in random.choice(len(dates), count, p=chances)]
        rows = np.concatenate([own[random.integers(len(own), size=_BATCH // count)] for own in chosen])
        batch, date = samples[rows], np.arange(count).repeat(_BATCH // count)
        # Zones that are mapped together have the same sources.
        lots = date if count > 1 else np.arange(_BATCH) // _DATES_PER_BATCH
        return Batch(_degrade(batch.windows(network.steps), network.inputs, lots, random), batch.labels, date)

    return draw


def _degrade(
    values: np.ndarray, inputs: Sequence[Input], lots: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    count, spans = lots.max() + 1, value_channels(inputs)
    lost = {item.source: random.random(count) < _DROP_SOURCE for item in inputs}
    kept = np.array([~lost[item.source] for item in inputs]).T
    if values.shape[1] > 1:
        kept &= random.random(kept.shape) > _DROP_INPUT
        for span in spans:
            late = (random.random(count) < _STALE)[lots]
            values[late, -1, span.start : span.stop] = values[late, -2, span.start : span.stop]
            values[late, -1, span.start - 1] += np.log(2) * values[late, -1, span.start - 2]
    kept = kept[lots]
    kept[~(kept * values[:, -1, [span.start - 2 for span in spans]]).any(1)] = True
    return values * kept.repeat([item.width for item in inputs], 1)[:, None]


def _logits(network: Arfn, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return network(values, torch.arange(network.steps, device=values.device)[None])


def _zone_shift(network: Arfn, state: Tensor, dates: Sequence[np.ndarray]) -> Tensor:
    assert network.zones
    marks = signatures(state.detach().float().cpu().numpy())
    edges = np.concatenate([rows[similar_zones(marks[rows])] for rows in dates], 1)
    return network.zones(state, torch.as_tensor(edges, device=state.device)) / network.temperature


def loss_of(network: Arfn, batch: Batch) -> Tensor:
    """Cross-entropy as pixels and as zones, plus the consistency term and the declared constraints."""
    device, config = network.ranks.device, network.config
    values, labels = (
        torch.as_tensor(batch.values, device=device),
        torch.as_tensor(batch.labels, device=device),
    )
    if constrained := bool(config.constraint and network.soft.any()):
        probed = torch.randint(len(values), (_CONSTRAINED,), device=device)
        spans = value_channels(network.inputs)
        owner = [
            span.start - 2
            for item, span in zip(network.inputs, spans, strict=True)
            for _ in range(item.width)
        ]
        # One input at a time moves in its risky direction, so that no other can hide a violation.
        movable = torch.tensor(owner, device=device)[network.soft != 0]
        moved = movable[torch.randint(len(movable), (_CONSTRAINED, 1, 1))] == torch.tensor(
            owner, device=device
        )
        push = moved * network.soft * values[probed][:, :, owner] * torch.rand_like(values[probed, :1])
        values = torch.cat([values, values[probed] + push])
    logits, state, consistency = _logits(network, values)
    own = logits[: len(labels)]
    loss = functional.cross_entropy(own, labels)
    if network.zones:
        dates = [np.flatnonzero(batch.dates == date) for date in np.unique(batch.dates)]
        loss = (
            loss + functional.cross_entropy(own + _zone_shift(network, state[: len(labels)], dates), labels)
        ) / 2
    if constrained:
        expected = logits.softmax(1) @ network.ranks
        loss = loss + config.constraint * functional.relu(expected[probed] - expected[len(labels) :]).mean()
    return loss + config.consistency * config.adaptive * consistency


def fit_arfn(
    network: Arfn,
    next_batch: Callable[[], Batch],
    schedule: Schedule,
    score: Callable[[], float] | None = None,
    listener: Listener = lambda event: None,
) -> None:
    network.temperature.fill_(1)
    fit(network, lambda: loss_of(network, next_batch()), schedule, score, listener)


@torch.no_grad()
def predict(network: Arfn, samples: Samples, as_zones: bool = True) -> Tensor:
    """(samples, classes) logits on the CPU."""
    parts = [
        _logits(network, torch.as_tensor(samples[rows].windows(network.steps), device=network.ranks.device))
        for rows in np.array_split(np.arange(len(samples.labels)), len(samples.labels) // _CHUNK + 1)
    ]
    logits, state = (torch.cat([part[index] for part in parts]) for index in (0, 1))
    if network.zones and as_zones:
        for rows in samples.by_date():
            logits[rows] += _zone_shift(network, state[rows], [np.arange(len(rows))])
    return logits.cpu()


def fit_cuts(chances: np.ndarray, labels: np.ndarray) -> list[float]:
    """The cuts of ``classify`` at which each class is given as often as it occurs.

    The likeliest class would nearly always be the lowest, and a map of it would hide the risk.
    """
    below = np.bincount(labels, minlength=chances.shape[1]).cumsum()[:-1] / len(labels)
    return [
        round(float(np.quantile(own, share)), 5)
        for own, share in zip(at_least(chances).T, below, strict=True)
    ]


class _Pixels(nn.Module):
    def __init__(self, network: Arfn) -> None:
        super().__init__()
        self.network = network

    def forward(self, values: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(values, windows)[:2]


def export_arfn(
    network: Arfn, classes: Sequence[str], statistics: dict[str, Any]
) -> tuple[dict[str, NetworkCard], dict[str, bytes]]:
    """The card's networks and the members of the model file."""
    network = network.cpu().eval()
    values = torch.zeros(2, network.steps + 1, len(network.soft))
    windows = torch.arange(network.steps) + torch.arange(2)[:, None]
    examples = {"values": (values, {0: "units", 1: "months"}), "windows": (windows, {0: "windows"})}
    members = {f"{PIXELS}.safetensors": to_safetensors(network)}
    with warnings.catch_warnings():
        # It warns of an initial state of fixed size, but this GRU's follows its input.
        warnings.filterwarnings("ignore", "Exporting a model to ONNX with a batch_size")
        warnings.filterwarnings("ignore", module="torch.nn.modules.rnn")
        members[f"{PIXELS}.onnx"] = to_onnx(_Pixels(network), examples, ["logits", "state"])
    if network.zones:
        zones = copy.deepcopy(network.zones).requires_grad_(False)
        for parameter in zones.head.parameters():
            parameter.div_(network.temperature)
        state, edges = torch.zeros(3, network.config.width), torch.tensor([[1, 2, 0, 0], [0, 1, 2, 1]])
        examples = {"state": (state, {0: "zones"}), "edges": (edges, {1: "edges"})}
        members[f"{ZONES}.onnx"] = to_onnx(zones, examples, ["shift"])
    described = {**statistics, "steps": network.steps, "inputs": [asdict(item) for item in network.inputs]}
    card = NetworkCard(
        [item.name for item in network.inputs], list(classes), 0, asdict(network.config), described
    )
    return {PIXELS: card}, members


def load_arfn(model: Model) -> Arfn:
    card = model.card.networks[PIXELS]
    inputs = [Input(**item) for item in card.statistics["inputs"]]
    network = Arfn(inputs, len(card.classes), card.statistics["steps"], ArfnConfig(**card.config))
    load_weights(network, model, PIXELS)
    return network.eval()
