"""GAARN on one optical or radar image. The features are computed here, so they travel in the ONNX file."""

import torch
from torch import Tensor, nn

from ...engine.imagery.sensors import OPTICAL_BANDS, RADAR_BANDS
from .config import GaarnConfig
from .graph import Stencil, descents
from .network import Encoding, Gaarn

_INDEX_PAIRS = [("green", "nir"), ("green", "swir1"), ("nir", "red"), ("nir", "swir1"), ("blue", "red")]
_LINEAGE = (("ground", "dry"), ("ground", "wet"), ("sky",))

FAST = {
    "optical": GaarnConfig(
        len(OPTICAL_BANDS) * 2 + 1, _LINEAGE, auxiliary=2, attention="none", width=8, hidden=32, layers=1
    ),
    # Speckle needs a wider view, and radar has no cloud class.
    "radar": GaarnConfig(
        len(RADAR_BANDS) + 1, _LINEAGE[:2], auxiliary=2, attention="none", hidden=16, layers=4, skip=0.3
    ),
}


class OpticalFeatures(nn.Module):
    """Root reflectance, normalised differences, and a flag for each band that may be missing."""

    differences: Tensor

    def __init__(self) -> None:
        super().__init__()
        pairs = [[(band == a) - (band == b) for band in OPTICAL_BANDS] for a, b in _INDEX_PAIRS]
        self.register_buffer("differences", torch.tensor(pairs).float(), persistent=False)

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        # Surface reflectance of dark water is noisy around zero, so ratios need a floor.
        floored = values.clamp(0, 1.2) + 0.01
        usable = (self.differences.abs() @ present - 1).relu()
        indices = (self.differences @ floored) / (self.differences.abs() @ floored) * (usable * 2)
        flags = present[4:].expand(-1, values.shape[1])
        return torch.cat([(floored.sqrt() - 0.35) * (present * 6), indices, flags])


class RadarFeatures(nn.Module):
    """Backscatter in dB, centred, and a flag for VH, which some products lack."""

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        return torch.cat(
            [(values.clamp(-35, 5) + 16) * (present / 6), present[1:].expand(-1, values.shape[1])]
        )


class WaterNetwork(nn.Module):
    """Land, water and (for optical images) cloud, per pixel."""

    temperature: Tensor

    def __init__(self, kind: str, config: GaarnConfig) -> None:
        super().__init__()
        self.features = OpticalFeatures() if kind == "optical" else RadarFeatures()
        self.gaarn = Gaarn(config)
        self.register_buffer("temperature", torch.ones(()))

    def encode(
        self, values: Tensor, present: Tensor, seen: Tensor, terrain: Tensor | None = None
    ) -> Encoding:
        """Run the network on a batch of images.

        Args:
            values: (bands, images, height, width) reflectance or dB, zero where missing.
            present: (bands, 1) or (bands, pixels), 1 for a band that the image has.
            seen: (images, height, width), 1 for an observed pixel.
            terrain: (2, images, height, width): elevation in pixel widths, and 1 where it is known.
        """
        drops = auxiliary = None
        if terrain is not None:
            drops = descents(terrain[0], terrain[1])
            # A shore has a steep rise beside it but no drop, which tells it from a shaded slope.
            slopes = torch.stack([drops.max(0)[0], -drops.min(0)[0]])
            auxiliary = (slopes * 4).clamp(0, 3).flatten(1)
        features = self.features(values.flatten(1), present)
        return self.gaarn(features[None], Stencil(seen, drops), auxiliary=auxiliary)

    def forward(self, values: Tensor, present: Tensor, seen: Tensor, terrain: Tensor | None = None) -> Tensor:
        """Calibrated logits of shape (classes, images, height, width)."""
        logits = self.encode(values, present, seen, terrain).logits / self.temperature
        return logits.reshape(-1, *seen.shape)
