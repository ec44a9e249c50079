"""AG-STELLA: encoder, transition features, skips, conditioning, gate and head."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...engine.tasks.fallow.curves import CHANNELS, MONTHS
from .config import StellaConfig
from .layers import Conditioning, Context, Gate, Pointwise

if TYPE_CHECKING:
    from .paper import PrithviBackbone

EMBEDDING_SIZE, LAND_KINDS, WINDOW_MONTHS = 64, 4, 4
_CENTRE = (0.4, 0.4, 0.06, 0.09, 0.1, 0.28, 0.22, 0.15, 1.0)
_SPREAD = (0.15, 0.15, 0.06, 0.06, 0.06, 0.08, 0.08, 0.08, 2.0)


class CurveBackbone(nn.Module):
    """The fast encoder and decoder, which keep full resolution."""

    def __init__(self, config: StellaConfig) -> None:
        super().__init__()
        tokens, width = config.token_width, config.width
        self.skip_widths = (tokens, tokens)
        self.centre, self.scale = (
            nn.Buffer(part.view(1, -1, 1, 1, 1))
            for part in (torch.tensor(_CENTRE), 1 / torch.tensor(_SPREAD))
        )
        self.embed = Pointwise(CHANNELS, tokens)
        self.month_codes = nn.Parameter(torch.zeros(MONTHS, tokens, 1, 1, 1))
        self.mix = Pointwise(tokens, tokens, active=True)
        months = WINDOW_MONTHS if config.window else MONTHS
        self.curve = Pointwise(months * CHANNELS, width, active=True) if config.whole_curve else None
        self.fuse = Pointwise(3 * tokens + width * config.whole_curve, width, active=True)
        self.context = Context(width) if config.context else None
        self.refine = Pointwise(width, width, active=True)

    def prepare(self, curves: Tensor) -> Tensor:
        # A missing band stays at zero, which is what an average one would be.
        return (curves - self.centre * curves[:1].sign().abs()) * self.scale

    def encode(self, inputs: Tensor, months: Tensor) -> tuple[Tensor, list[Tensor]]:
        first = (self.embed(inputs) + self.month_codes[months]).relu()
        tokens = self.mix(first)
        return tokens, [first, tokens]

    def decode(self, bottleneck: Tensor, skips: list[Tensor], inputs: Tensor, seen: Tensor) -> Tensor:
        ordered = [self.curve(inputs.flatten(0, 1)[None])] if self.curve else []
        features = self.fuse(torch.cat([bottleneck, *skips, *ordered], 1))
        return self.refine(self.context(features, seen) if self.context else features)


class AgStella(nn.Module):
    """Logits for each pixel from its curves.

    Attributes:
        temperature: Divides the logits, to calibrate confidence.
    """

    def __init__(self, config: StellaConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone: CurveBackbone | PrithviBackbone
        if config.is_paper:
            from . import paper

            self.backbone = paper.PrithviBackbone(config)
        else:
            self.backbone = CurveBackbone(config)
        self.conditioning = Conditioning(EMBEDDING_SIZE, config.width) if config.embedding else None
        widths = (*self.backbone.skip_widths, config.width) if config.land_use else ()
        self.gates = nn.ModuleList(Gate(LAND_KINDS, width) for width in widths)
        self.head = Pointwise(config.width, config.classes)
        self.temperature = nn.Buffer(torch.ones(()))

    def forward(
        self, curves: Tensor, months: Tensor, land_use: Tensor, embedding: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(classes, chips, height, width) logits, and the transition features.

        Args:
            curves: (MONTHS, CHANNELS, chips, height, width).
            months: The months to read: the window, or all twelve.
            land_use: (1, LAND_KINDS, ...) one-hot, and zero where unknown. The fast preset broadcasts it.
            embedding: (1, EMBEDDING_SIZE, ...) likewise.
        """
        config = self.config
        inputs = self.backbone.prepare(curves[months] if config.window else curves)
        tokens, layers = self.backbone.encode(inputs, months)
        change = (tokens[1:] - tokens[:-1]).abs() if config.transitions else tokens
        bottleneck = _over_time(change)
        skips = [_over_time(layer) if config.skips else torch.zeros_like(layer[:1]) for layer in layers]
        if config.land_use:
            patch = getattr(self.backbone, "patch", 1)
            coarse = functional.avg_pool2d(land_use[0], patch)[None] if patch > 1 else land_use
            skips = [gate(skip, coarse) for gate, skip in zip(self.gates, skips, strict=False)]
        features = self.backbone.decode(bottleneck, skips, inputs, curves[:1, -1:].sign())
        if self.conditioning:
            features = self.conditioning(features, embedding)
        if config.land_use:
            features = self.gates[-1](features, land_use)
        return self.head(features)[0] / self.temperature, bottleneck


def _over_time(values: Tensor) -> Tensor:
    # ONNX Runtime takes ten times as long for a mean over the first axis as for this product.
    weights = values.new_ones(1, values.shape[0]) / values.shape[0]
    return (weights @ values.flatten(1)).reshape(1, *values.shape[1:])


def grown_from(base: AgStella, config: StellaConfig) -> AgStella:
    """A network with more classes or components that starts from the base's weights."""
    network = AgStella(config)
    state = network.state_dict()
    for name, value in base.state_dict().items():
        if name.startswith("head."):
            state[name][: len(value)] = value
        elif name in state and name != "temperature":
            state[name].copy_(value)
    return network
