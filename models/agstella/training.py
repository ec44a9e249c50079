"""Batches, the total loss, and the way into and out of a model file."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...engine.inference.model_file import Model, NetworkCard, damaged
from ...engine.tasks.fallow.curves import BANDS, CHANNELS, MONTHS, ndvi_of
from ...jobs.events import Listener
from ..training.export import in_half_precision, load_weights, to_onnx, to_safetensors
from ..training.loop import Schedule, fit
from . import losses
from .config import StellaConfig
from .network import EMBEDDING_SIZE, LAND_KINDS, WINDOW_MONTHS, AgStella

ALL_MONTHS = np.arange(MONTHS)
_NETWORK = "fallow"


@dataclass(frozen=True)
class Batch:
    """Arrays that end in (chips, height, width).

    Attributes:
        curves: (MONTHS, CHANNELS, ...).
        targets: (classes, ...) chances, all zero where there is no label.
        thinned: The curves again from fewer dates and bands. They must give the same answer.
        land_use: (LAND_KINDS, ...) one-hot.
        embedding: (EMBEDDING_SIZE, ...).
        correlation: Of ET and precipitation, or NaN.
    """

    curves: np.ndarray
    targets: np.ndarray
    thinned: np.ndarray | None = None
    land_use: np.ndarray | None = None
    embedding: np.ndarray | None = None
    correlation: np.ndarray | None = None

    def __len__(self) -> int:
        return self.curves.shape[-3]

    def __getitem__(self, chosen: np.ndarray) -> "Batch":
        return self._with_each(lambda part: part[..., chosen, :, :])

    def turned(self, random: np.random.Generator) -> "Batch":
        """Square chips, rotated and perhaps mirrored."""
        turns, step = int(random.integers(4)), random.choice([1, -1])
        return self._with_each(lambda part: np.rot90(part, turns, (-2, -1))[..., ::step].copy())

    def _with_each(self, change: Callable[[np.ndarray], np.ndarray]) -> "Batch":
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return Batch(**{name: change(part) for name, part in parts.items() if part is not None})

    @staticmethod
    def joined(batches: Sequence["Batch"]) -> "Batch":
        """What only some of them have is unknown in the others."""
        parts = {}
        for name in (field.name for field in fields(Batch)):
            own = [getattr(batch, name) for batch in batches]
            if (example := next((part for part in own if part is not None), None)) is not None:
                blank = np.nan if name == "correlation" else 0
                shapes = [(*example.shape[:-3], *batch.curves.shape[-3:]) for batch in batches]
                filled = [
                    np.full(s, blank, np.float32) if p is None else p
                    for p, s in zip(own, shapes, strict=True)
                ]
                parts[name] = np.concatenate(filled, -3)
        return Batch(**parts)


def _answers(network: AgStella, batch: Batch, months: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    """Logits, transition features and curves. The thinned curves follow the others as further chips."""
    views = [batch.curves] if batch.thinned is None else [batch.curves, batch.thinned]
    device = network.temperature.device
    curves = torch.as_tensor(np.concatenate(views, -3), device=device)
    blank = curves.shape[-3:] if network.config.is_paper else (1, 1, 1)
    layers = [
        torch.zeros(1, size, *blank, device=device)
        if layer is None
        else torch.as_tensor(np.concatenate([layer] * len(views), -3)[None], device=device)
        for layer, size in ((batch.land_use, LAND_KINDS), (batch.embedding, EMBEDDING_SIZE))
    ]
    logits, transitions = network(curves, torch.as_tensor(months, device=device), *layers)
    return logits.float(), transitions.float(), curves


def total_loss(network: AgStella, batch: Batch, months: np.ndarray = ALL_MONTHS) -> Tensor:
    config = network.config
    logits, transitions, curves = _answers(network, batch, months)
    views = 1 if batch.thinned is None else 2
    log_chances = logits.flatten(1).log_softmax(0)
    chances = log_chances.exp()
    targets = torch.as_tensor(batch.targets, device=logits.device).flatten(1).repeat(1, views)
    loss = losses.cross_entropy(log_chances, targets) + config.dice_weight * losses.dice(chances, targets)
    if config.transitions and config.transition_weight:
        loss = loss + config.transition_weight * losses.transition(transitions, ndvi_of(curves)[months])
    if batch.correlation is not None and config.hydroclimate_weight:
        correlation = torch.as_tensor(batch.correlation, device=logits.device).flatten().repeat(views)
        loss = loss + config.hydroclimate_weight * losses.hydroclimate(chances, correlation)
    if views == 2:
        loss = loss + config.consistency_weight * losses.disagreement(*log_chances.chunk(2, 1))
    return loss


def fit_stella(
    network: AgStella,
    next_batch: Callable[[], Batch],
    schedule: Schedule,
    months: np.ndarray = ALL_MONTHS,
    score: Callable[[], float] | None = None,
    listener: Listener = lambda event: None,
) -> None:
    fit(network, lambda: total_loss(network, next_batch(), months), schedule, score, listener)


@torch.no_grad()
def logits_of(network: AgStella, batch: Batch, months: np.ndarray = ALL_MONTHS) -> Tensor:
    """(classes, chips, height, width), on the CPU."""
    step = max(1, 16_384 // batch.curves[0, 0, 0].size)
    whole = Batch(batch.curves, batch.targets, None, batch.land_use, batch.embedding)
    parts = np.split(np.arange(len(batch)), range(step, len(batch), step))
    return torch.cat([_answers(network.eval(), whole[part], months)[0].cpu() for part in parts], 1)


class _Chances(torch.nn.Module):
    def __init__(self, network: AgStella) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        logits = self.network(*inputs)[0]
        # ONNX Runtime's own softmax would move the classes to the last axis and back.
        raised = (logits - logits.amax(0, keepdim=True)).exp()
        return raised / raised.sum(0, keepdim=True)


def export_stella(
    network: AgStella, classes: Sequence[str], statistics: dict[str, Any]
) -> tuple[dict[str, NetworkCard], dict[str, bytes]]:
    """The card's networks and the members of a model file."""
    config = network.cpu().config
    shape = (1, config.chip, config.chip) if config.is_paper else (2, 3, 5)

    def example(name: str, *leading: int) -> tuple[Tensor, dict[int, str]]:
        axes = {} if config.is_paper else {axis: f"{name}_{axis}" for axis in (2, 3, 4)}
        return torch.zeros(*leading, *shape), axes

    inputs = {
        "curves": example("curves", MONTHS, CHANNELS),
        "months": (torch.arange(WINDOW_MONTHS if config.window else MONTHS), {}),
        "land_use": example("land_use", 1, LAND_KINDS),
        "embedding": example("embedding", 1, EMBEDDING_SIZE),
    }
    members = {
        f"{_NETWORK}.onnx": to_onnx(_Chances(network), inputs, ["chances"]),
        f"{_NETWORK}.safetensors": to_safetensors(network),
    }
    if not config.is_paper:
        members[f"{_NETWORK}-half.onnx"] = in_half_precision(members[f"{_NETWORK}.onnx"])
    return {
        _NETWORK: NetworkCard(list(BANDS), list(classes), config.halo, asdict(config), statistics)
    }, members


def load_stella(model: Model) -> AgStella:
    try:
        network = AgStella(StellaConfig(**model.card.networks[_NETWORK].config))
    except (KeyError, TypeError) as error:
        raise damaged(model.path, error) from error
    load_weights(network, model, _NETWORK)
    return network.eval()
