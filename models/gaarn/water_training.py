"""Batches, loss and export of the water network, for fine-tuning and the bundled model alike."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ...engine.inference.familiarity import Familiarity
from ...engine.inference.model_file import NetworkCard
from ...engine.tasks.water.network import BANDS, CLASSES, STEPS
from ...jobs.events import Listener
from ..training.export import to_onnx, to_safetensors
from ..training.loop import Schedule, fit
from .mppd import Mppd, MppdWeights
from .water import WaterNetwork

# MPPD is a regulariser, so a sample of the batch estimates it well at a fraction of the cost.
_MPPD_UNITS = 256


@dataclass(frozen=True)
class Patches:
    """Small images for training. Each array is (channels, patches, height, width).

    Attributes:
        values: Bands, NaN where a band or a pixel is missing.
        allowed: Per class, True where it is a right answer. Haze may allow two; no label allows none.
        terrain: Elevation in pixel widths, and 1 where it is known.
    """

    values: np.ndarray
    allowed: np.ndarray
    terrain: np.ndarray | None = None

    def __getitem__(self, which: np.ndarray) -> "Patches":
        terrain = None if self.terrain is None else self.terrain[:, which]
        return Patches(self.values[:, which], self.allowed[:, which], terrain)

    def inputs(self, device: torch.device) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """The arguments of ``WaterNetwork.encode``."""
        values = torch.as_tensor(self.values, dtype=torch.float32, device=device)
        present = values.isfinite()
        terrain = None if self.terrain is None else torch.as_tensor(self.terrain, device=device).float()
        return values.nan_to_num(0), present.flatten(1).float(), present.any(0).float(), terrain


def allowed_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy of (classes, units) logits, where any allowed class is right and none means no label."""
    labelled, right = allowed.sum(0).clamp(max=1), (logits.float().softmax(0) * allowed).sum(0)
    return -((right + 1e-6).log() * labelled).sum() / labelled.sum().clamp(min=1)


def fit_water(
    network: WaterNetwork,
    next_batch: Callable[[], Patches],
    schedule: Schedule,
    score: Callable[[], float] | None = None,
    listener: Listener = lambda event: None,
    weights: MppdWeights | None = None,
) -> None:
    """Train with cross-entropy over the allowed classes, plus MPPD."""
    device = network.temperature.device
    mppd = Mppd(network.gaarn, weights).to(device)

    def next_loss() -> Tensor:
        batch = next_batch()
        encoding = network.encode(*batch.inputs(device))
        allowed = torch.as_tensor(batch.allowed, device=device).flatten(1).float()
        loss, certain = allowed_loss(encoding.logits, allowed), (allowed.sum(0) == 1).nonzero()[:, 0]
        units = certain[torch.randint(len(certain), (_MPPD_UNITS,), device=device)]
        return loss + mppd(network.gaarn, encoding, units, allowed[:, units].argmax(0))

    fit(nn.ModuleList([network, mppd]), next_loss, schedule, score, listener)


@torch.no_grad()
def patch_logits(network: WaterNetwork, patches: Patches) -> Tensor:
    """(classes, patches, height, width), on the CPU."""
    count, pixels = patches.values.shape[1], patches.values[0, 0].size
    parts = np.array_split(np.arange(count), min(count, count * pixels // 50_000 + 1))
    return torch.cat([network(*patches[part].inputs(network.temperature.device)).cpu() for part in parts], 1)


class _FromIntegers(nn.Module):
    """Scales on the device, which halves what is sent to it."""

    def __init__(self, network: WaterNetwork, step: float) -> None:
        super().__init__()
        self.network, self.step = network, step

    def forward(
        self, numbers: Tensor, present: Tensor, seen: Tensor, terrain: Tensor | None = None
    ) -> Tensor:
        return self.network(numbers.float() * self.step, present, seen, terrain)


def export_water(
    kind: str, network: WaterNetwork, familiarity: Familiarity
) -> tuple[NetworkCard, dict[str, bytes]]:
    """The card entry and the files of one network: its weights, and ONNX without and with a DEM."""
    network, config, bands = network.cpu(), network.gaarn.config, len(BANDS[kind])
    exported = _FromIntegers(network, STEPS[kind])
    size = {2: "height", 3: "width"}
    inputs = {
        "numbers": (torch.ones(bands, 1, 9, 11, dtype=torch.int16), size),
        "present": (torch.ones(bands, 1), {}),
        "seen": (torch.ones(1, 9, 11), {1: "height", 2: "width"}),
    }
    members = {
        f"{kind}.safetensors": to_safetensors(network),
        f"{kind}.onnx": to_onnx(exported, inputs, ["logits"]),
        f"{kind}-terrain.onnx": to_onnx(
            exported, {**inputs, "terrain": (torch.rand(2, 1, 9, 11), size)}, ["logits"]
        ),
    }
    classes = list(CLASSES[: len(config.lineage)])
    return NetworkCard(
        list(BANDS[kind]), classes, max(1, config.halo), asdict(config), asdict(familiarity)
    ), members
