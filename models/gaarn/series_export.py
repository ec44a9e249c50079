"""From a series network to the members of a model file, and back."""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...engine.inference.model_file import Model, NetworkCard
from ...engine.tasks.crops.network import NETWORK, extremes
from ..training.calibration import fit_familiarity
from ..training.export import load_weights, to_onnx, to_safetensors
from .graph import Edges, Stencil
from .series import SeriesConfig, SeriesNetwork
from .series_training import Samples


class _Part(nn.Module):
    """One way of calling a network, as an ONNX file of its own."""

    def __init__(self, network: SeriesNetwork) -> None:
        super().__init__()
        self.network = network


class _Pixels(_Part):
    def forward(
        self, values: Tensor, age_days: Tensor, seen: Tensor, auxiliary: Tensor | None = None
    ) -> Tensor:
        summary = self.network.summarise(values.flatten(2), age_days)
        encoding = self.network.encode(
            summary, Stencil(seen), None if auxiliary is None else auxiliary.flatten(1)
        )
        return self.network.answer(encoding).reshape(-1, *seen.shape[1:])


class _Summary(_Part):
    def forward(self, values: Tensor, age_days: Tensor) -> Tensor:
        return self.network.summarise(values, age_days)


class _Attention(_Part):
    def forward(self, values: Tensor, age_days: Tensor) -> Tensor:
        return self.network.attention(values, age_days)


class _Parcels(_Part):
    def __init__(self, network: SeriesNetwork) -> None:
        super().__init__(network)
        # The tracer cannot follow torch-geometric's set-up, so its layers are made beforehand.
        self.graph = Edges(torch.zeros(2, 0))

    def forward(self, summary: Tensor, edges: Tensor, auxiliary: Tensor | None = None) -> Tensor:
        self.graph.edges = edges
        return self.network.answer(self.network.encode(summary, self.graph, auxiliary))


@torch.no_grad()
def _folded(network: SeriesNetwork) -> SeriesNetwork:
    """A copy whose first layer also standardises, which saves a pass over its widest tensor."""
    folded: Any = copy.deepcopy(network)
    norm, layer = folded.standardise, folded.gaarn.embed[0]
    layer.weight /= (norm.running_var + norm.eps).sqrt()
    layer.bias -= layer.weight @ norm.running_mean
    folded.standardise = nn.Identity()
    return folded


def describe(samples: Samples) -> dict[str, Any]:
    """The card's statistics of what a network was trained on."""
    ranges = extremes(samples.values)
    ranges = np.where(np.isnan(ranges), np.nanmean(ranges, 0), ranges)
    return {"familiarity": asdict(fit_familiarity(ranges, clusters=32))}


def export_series(
    network: SeriesNetwork, bands: Sequence[str], classes: Sequence[str], statistics: dict[str, Any]
) -> tuple[NetworkCard, dict[str, bytes]]:
    """The card entry and the files: the weights, and ONNX for pixels, summaries, attention and parcels."""
    weights = to_safetensors(network)
    network, gaarn = _folded(network.cpu()), network.config.gaarn
    ages = {"age_days": (torch.arange(5.0), {0: "dates"})}
    dated = {"values": (torch.rand(5, gaarn.features, 7), {0: "dates", 2: "units"}), **ages}
    pixels = {
        "values": (torch.rand(5, gaarn.features, 9, 11), {0: "dates", 2: "height", 3: "width"}),
        **ages,
        "seen": (torch.ones(1, 9, 11), {1: "height", 2: "width"}),
    }
    parcels = {
        "summary": (torch.rand(network.dates.features, 7), {1: "units"}),
        "edges": (torch.tensor([[0, 1, 2], [1, 0, 1]]), {1: "links"}),
    }
    if gaarn.auxiliary:
        pixels["auxiliary"] = torch.rand(gaarn.auxiliary, 9, 11), {1: "height", 2: "width"}
        parcels["auxiliary"] = torch.rand(gaarn.auxiliary, 7), {1: "units"}
    members = {
        f"{NETWORK}.safetensors": weights,
        "pixels.onnx": to_onnx(_Pixels(network), pixels, ["answer"]),
        "summary.onnx": to_onnx(_Summary(network), dated, ["summary"]),
        "attention.onnx": to_onnx(_Attention(network), dated, ["attention"]),
        "parcels.onnx": to_onnx(_Parcels(network), parcels, ["answer"]),
    }
    return NetworkCard(list(bands), list(classes), gaarn.halo, asdict(network.config), statistics), members


def load_series(model: Model) -> SeriesNetwork:
    network = SeriesNetwork(SeriesConfig.from_card(model.card.networks[NETWORK].config))
    load_weights(network, model, NETWORK)
    return network.eval()
