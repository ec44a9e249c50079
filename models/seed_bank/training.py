"""Fitting one Aligner: the network, then every setting by validation inside the training plots."""

from dataclasses import dataclass, replace
from itertools import product
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from ...engine.tasks.seed_bank.aligner import Aligner, Settings, run_network
from ...engine.tasks.seed_bank.features import Communities, Encoding
from ...engine.tasks.seed_bank.measures import bray_curtis, hellinger
from ...engine.tasks.seed_bank.metrics import reciprocal_rank
from ...engine.tasks.seed_bank.similarity import ClassicalSimilarity, Embedding, blend, expect
from ...engine.tasks.seed_bank.study import Study, deal
from ...jobs.events import Listener
from ..training.export import to_onnx
from ..training.loop import Schedule, fit
from .config import Config
from .losses import alignment_loss, augment
from .network import Encoder

CPU = torch.device("cpu")
_CONDITION_WEIGHTS = (0.0, 0.25, 0.5)
_DIRECT_WEIGHTS = (0.0, 0.3, 0.6, 0.85)
_NETWORK_WEIGHTS = (0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0)
_NEIGHBOURS = (0, 3, 6, 12)
# Validation takes a quarter of a small study, and about this many plots of a large one.
_VALIDATION_PLOTS = 200


@dataclass(frozen=True)
class TorchNetwork:
    """A module as the engine calls it."""

    module: nn.Module

    def __call__(self, communities: Communities) -> list[np.ndarray]:
        device = next(self.module.parameters()).device
        with torch.no_grad():
            outputs = self.module(*(torch.tensor(values, device=device) for values in communities))
        return [values.cpu().numpy() for values in outputs]


def inner_folds(count: int) -> list[np.ndarray]:
    """Masks of validation plots."""
    folds = deal(count, max(4, count // _VALIDATION_PLOTS), 1)
    return [folds == fold for fold in range(4 if count < 4 * _VALIDATION_PLOTS else 2)]


def _ranks(embedding: Embedding) -> np.ndarray:
    return reciprocal_rank(embedding[0] @ embedding[1].T)


def _embed(network: TorchNetwork, layers: tuple[Communities, ...], rows: np.ndarray) -> Embedding:
    seeds, vegetation = (run_network(network, layer.take(rows))[0] for layer in layers)
    return seeds, vegetation


def train_network(
    module: nn.Module, layers: tuple[Communities, ...], held: np.ndarray, config: Config, listener: Listener
) -> TorchNetwork:
    """Train on the plots that are not ``held``, and keep the epoch that ranks the held ones best."""
    device, count, network = next(module.parameters()).device, int((~held).sum()), TorchNetwork(module)
    tensors = [[torch.tensor(values, device=device) for values in layer.take(~held)] for layer in layers]

    def next_loss() -> Tensor:
        rows = torch.randperm(count, device=device)[: config.batch]
        seeds, vegetation = ([values[rows] for values in layer] for layer in tensors)
        both = map(torch.cat, zip(*augment(seeds, vegetation, config), strict=True))
        below, above = module(*both)[0].chunk(2)
        return alignment_loss(below, above, config)

    steps = max(2, round(count / config.batch))
    schedule = Schedule(config.epochs, steps, config.learning_rate, config.weight_decay, patience=15)
    fit(module, next_loss, schedule, lambda: float(_ranks(_embed(network, layers, held)).mean()), listener)
    return network


def _classical_settings(training: Study, folds: list[np.ndarray]) -> Settings:
    weights = _CONDITION_WEIGHTS if training.variables.shape[1] else (0.0,)
    ranks = dict.fromkeys(product(weights, _DIRECT_WEIGHTS), 0.0)
    for conditions, held in product(weights, folds):
        parts = ClassicalSimilarity(training.take(~held), conditions)(training.take(held))
        for direct in _DIRECT_WEIGHTS:
            ranks[conditions, direct] += _ranks(blend(*parts, direct)).sum()
    return Settings(*max(ranks, key=ranks.__getitem__))


def _network_weight(classical: Embedding, learned: Embedding) -> float:
    """The best weight, if its gain is beyond chance. A few plots would often favour a useless network."""
    ranks = np.array([_ranks(blend(classical, learned, weight)) for weight in _NETWORK_WEIGHTS])
    gains = ranks - ranks[0]
    is_real = gains.mean(1) > 2 * gains.std(1, ddof=1) / np.sqrt(gains.shape[1])
    return _NETWORK_WEIGHTS[int(np.argmax(gains.mean(1) * is_real))]


def _neighbours(aligner: Aligner, validation: Study) -> int:
    seeds, roots = aligner.embed(validation)[0], hellinger(aligner.training.vegetation)
    observed = validation.vegetation.to_numpy()
    return max(
        _NEIGHBOURS,
        key=lambda count: bray_curtis(expect(seeds, aligner.known, roots, count), observed).mean(),
    )


def fit_aligner(
    training: Study,
    config: Config,
    seed: int = 0,
    device: torch.device = CPU,
    listener: Listener = lambda event: None,
) -> Aligner:
    """Fit on paired plots."""
    torch.manual_seed(seed)
    encoding, folds = Encoding(training, config.rare_below, config.summarises), inner_folds(len(training))
    layers, held = encoding(training), folds[0]
    module = Encoder(config, *layers).to(device)
    network = train_network(module, layers, held, config, listener)
    settings = Settings(network=1.0)
    if config.classical:
        settings = _classical_settings(training, folds)
        parts = ClassicalSimilarity(training.take(~held), settings.conditions)(training.take(held))
        weight = _network_weight(blend(*parts, settings.direct), _embed(network, layers, held))
        settings = replace(settings, network=weight)
    neighbours = _neighbours(Aligner(training.take(~held), encoding, network, settings), training.take(held))
    return Aligner(training, encoding, network, replace(settings, neighbours=neighbours))


def to_network_file(aligner: Aligner) -> bytes:
    """The network of a fitted Aligner, as ONNX."""
    module = cast(TorchNetwork, aligner.network).module.cpu()
    example = aligner.encoding(aligner.training)[0].take(slice(2))._asdict()
    inputs = {name: (torch.tensor(values), {0: "plots"}) for name, values in example.items()}
    return to_onnx(module, inputs, ["embedding", "attention"])
