"""The two networks of the quick way through an optical image. ``engine/tasks/water/screen.py`` runs them."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from ..training.export import to_onnx
from ..training.loop import Schedule, fit
from .layers import Dense
from .water import WaterNetwork
from .water_training import Patches, patch_logits

SCREENED_BANDS = (4, 5, 6)
_HIDDEN, _BATCHES, _STEPS, _PIXELS = 12, 150, 2500, 2048


class Screen(nn.Module):
    """From a pixel's first bands alone, the logits of water and of cloud over land."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(Dense(bands, _HIDDEN), nn.ReLU(), Dense(_HIDDEN, 2))

    def forward(self, values: Tensor) -> Tensor:
        """(1, bands, pixels) reflectance of at least 0 gives (1, 2, pixels)."""
        return self.layers(values.sqrt())


def distil_screen(network: WaterNetwork, next_batch: Callable[[], Patches], bands: int) -> Screen:
    """Learn the network's probabilities. Where the neighbours matter, the screen learns to be unsure."""
    roots, chances = [], []
    for batch in (next_batch() for _ in range(_BATCHES)):
        values = batch.values.copy()
        values[bands:] = np.nan
        complete = torch.as_tensor(np.isfinite(values[:bands]).all(0))
        chances.append(patch_logits(network, Patches(values, batch.allowed)).softmax(0)[:, complete])
        roots.append(torch.as_tensor(values[:bands]).float()[:, complete].clamp(min=0).sqrt())
    inputs, targets, screen = torch.cat(roots, 1), torch.cat(chances, 1), Screen(bands)
    # Bands are strongly correlated, so they are whitened for training. The first layer then absorbs that.
    centre = inputs.mean(1, keepdim=True)
    whiten = torch.linalg.inv(torch.linalg.cholesky(inputs.cov()))
    inputs = whiten @ (inputs - centre)

    def next_loss() -> Tensor:
        some = torch.randint(inputs.shape[1], (_PIXELS,))
        logits = nn.functional.pad(screen.layers(inputs[None, :, some])[0], (0, 0, 1, 0))
        return -(logits.log_softmax(0) * targets[:, some]).sum(0).mean()

    fit(screen, next_loss, Schedule(10, _STEPS // 10, 0.03, 0))
    with torch.no_grad():
        first = screen.layers[0]
        assert isinstance(first, Dense)
        first.weight.copy_(first.weight @ whiten)
        first.bias.sub_((first.weight @ centre)[:, 0])
    return screen


class _GivenRing:
    """A graph whose one round of messages has been summed already."""

    def __init__(self, ring: Tensor) -> None:
        self._ring = ring

    def neighbours(self, values: Tensor) -> Tensor:
        return self._ring

    def downhill(self, values: Tensor) -> Tensor | None:
        return None


class ListedPixels(nn.Module):
    """A one-layer water network on a list of pixels, equal to the same network on the whole image."""

    present: Tensor

    def __init__(self, network: WaterNetwork, bands: int) -> None:
        super().__init__()
        self.network, self.absent = network, SCREENED_BANDS[-1] - bands
        self.register_buffer("present", (torch.arange(SCREENED_BANDS[-1]) < bands).float()[:, None])

    def forward(self, values: Tensor, norm: Tensor, links: Tensor) -> Tensor:
        """(classes, targets) logits.

        Args:
            values: (bands, nodes) reflectance, zero where unobserved.
            norm: (nodes,) one over the root of the degree, or zero where unobserved.
            links: (9, targets), the nodes of each target's 3 x 3 square.
        """
        values = nn.functional.pad(values, (0, 0, 0, self.absent))
        embedded = self.network.gaarn.embed(self.network.features(values, self.present)[None])[0]
        # With nodes first, taking one copies a whole row at once.
        rows, own_norm = (embedded * norm).T, norm.index_select(0, links[4])
        taken = [rows.index_select(0, links[index]) for index in range(9) if index != 4]
        ring = sum(taken[1:], taken[0]).T * own_norm
        own = embedded.T.index_select(0, links[4]).T
        return (
            self.network.gaarn.classify(own[None], _GivenRing(ring[None])).logits / self.network.temperature
        )


def export_screens(network: WaterNetwork, screens: dict[int, Screen]) -> dict[str, bytes]:
    members = {}
    for bands, screen in screens.items():
        listed = {
            "values": (torch.rand(bands, 7), {1: "nodes"}),
            "norm": (torch.ones(7), {0: "nodes"}),
            "links": (torch.zeros(9, 5, dtype=torch.int32), {1: "targets"}),
        }
        members[f"optical-listed-{bands}.onnx"] = to_onnx(ListedPixels(network, bands), listed, ["logits"])
        members[f"optical-screen-{bands}.onnx"] = to_onnx(
            screen, {"values": (torch.rand(1, bands, 7), {2: "pixels"})}, ["logits"]
        )
    return members
