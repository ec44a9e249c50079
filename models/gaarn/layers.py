"""Basic layers for tensors of shape (dates, channels, units)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Dense(nn.Linear):
    """A linear layer over the channel axis."""

    def forward(self, input: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            # ONNX Runtime runs a convolution, its bias and its activation in one pass over the data.
            return functional.conv1d(input, self.weight[..., None], self.bias)
        weight = self.weight.expand(len(input), -1, -1)
        return weight @ input if self.bias is None else torch.baddbmm(self.bias[:, None], weight, input)


class ChannelNorm(nn.LayerNorm):
    """Layer normalisation over the channel axis."""

    def forward(self, input: Tensor) -> Tensor:
        centred = input - input.mean(-2, keepdim=True)
        scale = torch.rsqrt((centred * centred).mean(-2, keepdim=True) + self.eps)
        return centred * scale * self.weight[:, None] + self.bias[:, None]


def blend(gate: Tensor, opened: Tensor, closed: Tensor) -> Tensor:
    """``gate * opened + (1 - gate) * closed`` in three passes over the data."""
    return closed + gate * (opened - closed)
