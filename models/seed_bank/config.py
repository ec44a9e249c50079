"""Sizes of the network, and a switch for each of its components."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    """The defaults are the ``fast`` preset.

    Attributes:
        blocks: Transformer blocks. With 0 the tokens are only pooled.
        most_tokens: The most abundant species of a plot become tokens. The community token still reads them all.
        rare_below: Species in a smaller share of the samples are grouped (formula 2).
        summarises: Whether trait and diversity features are read (formula 4).
        mixing: The share of a batch that is mixed with other plots (formula 5).
        noise: Its standard deviation (formula 6).
        mmd: The weight of the distribution loss (formula 9).
        disturbance_attention: Whether conditions bias the attention (formula 11).
        adaptive_norm: Whether conditions scale and shift the normalised tokens.
        transformer: Whether the tokens correct the linear map of the community that the network starts as.
        classical: Whether the network corrects the classical similarity, or stands alone.
    """

    width: int = 32
    heads: int = 4
    blocks: int = 1
    expansion: int = 1
    condition_width: int = 32
    output_width: int = 64
    most_tokens: int = 16
    dropout: float = 0.1
    batch: int = 128
    learning_rate: float = 8e-3
    weight_decay: float = 0.8
    epochs: int = 60
    temperature: float = 0.07
    rare_below: float = 0.03
    summarises: bool = True
    mixing: float = 1.0
    noise: float = 0.01
    mmd: float = 0.5
    rotary: bool = True
    convolution: bool = True
    disturbance_attention: bool = True
    adaptive_norm: bool = True
    transformer: bool = True
    classical: bool = True


PRESETS = {
    "fast": Config(),
    "paper": Config(
        width=256,
        heads=8,
        blocks=4,
        expansion=4,
        condition_width=128,
        output_width=256,
        most_tokens=64,
        batch=64,
        learning_rate=1e-4,
        weight_decay=1e-5,
    ),
}
