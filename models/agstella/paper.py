"""The paper preset: Prithvi as the encoder, and a decoder that doubles the resolution at each skip."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import StellaConfig
from .prithvi import MEAN, STD, VARIANTS, Prithvi

_SKIP_LAYERS, _TUNED_LAYERS, _DATES = (2, 5, 8, 11), 6, 4


def _stage(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.GroupNorm(8, outputs), nn.ReLU())


class PrithviBackbone(nn.Module):
    """The same steps as the fast backbone, on tensors of the same layout."""

    def __init__(self, config: StellaConfig) -> None:
        super().__init__()
        variant = VARIANTS[config.encoder]
        self.patch, self.side = variant.patch, config.chip
        self.encoder = Prithvi(config.encoder, _DATES, config.chip).requires_grad_(False)
        for tuned in (*self.encoder.blocks[-_TUNED_LAYERS:], self.encoder.norm):
            tuned.requires_grad_(True)
        self.mean, self.std = (nn.Buffer(torch.tensor(part).view(1, -1, 1, 1, 1)) for part in (MEAN, STD))
        self.skip_widths = (variant.width,) * len(_SKIP_LAYERS)
        widths = [config.width * factor for factor in (8, 4, 2, 1, 1)]
        self.bottom = _stage(variant.width, widths[0])
        self.narrow = nn.ModuleList(nn.Conv2d(variant.width, width, 1) for width in widths[1:])
        self.stages = nn.ModuleList(_stage(widths[i] + widths[i + 1], widths[i + 1]) for i in range(4))

    def prepare(self, curves: Tensor) -> Tensor:
        """Monthly reflectance. What is missing stays at zero, as in Prithvi's pretraining."""
        bands = curves[:, 2:-1]
        return (bands - self.mean) / self.std * bands.sign()

    def encode(self, inputs: Tensor, months: Tensor) -> tuple[Tensor, list[Tensor]]:
        layers, side = self.encoder(inputs.permute(2, 1, 0, 3, 4)), self.side // self.patch

        def on_grid(tokens: Tensor) -> Tensor:
            return tokens[:, 1:].reshape(tokens.shape[0], _DATES, side, side, -1).permute(1, 4, 0, 2, 3)

        return on_grid(layers[-1]), [on_grid(layers[index]) for index in _SKIP_LAYERS]

    def decode(self, bottleneck: Tensor, skips: list[Tensor], inputs: Tensor, seen: Tensor) -> Tensor:
        features = self.bottom(bottleneck[0].transpose(0, 1))
        for divisor, skip, narrow, stage in zip(
            (8, 4, 2, 1), skips[::-1], self.narrow, self.stages, strict=True
        ):
            parts = (features, narrow(skip[0].transpose(0, 1)))
            size = self.side // divisor
            features = stage(torch.cat([functional.interpolate(p, size, mode="bilinear") for p in parts], 1))
        return features.transpose(0, 1)[None]
