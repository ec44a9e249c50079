"""The sizes and switches of ARFN."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ArfnConfig:
    """The defaults are the ``fast`` preset.

    Attributes:
        width: Of the space that the sources share.
        graph_width: Between the two graph convolutions.
        temporal: ``gru``, ``transformer``, or ``none`` for the last step alone.
        adaptive: Whether AFS weighs sources by similarity, quality and recency. Without it all count alike.
        strict_rain: Whether rain with a declared direction bypasses the encoders through a monotone path.
            A penalty makes a violation rare; this makes it impossible.
        consistency: The weight in the loss of ``sum w_ij |z_i - z_j|^2``.
        constraint: The weight in the loss of the declared directions.
    """

    width: int = 16
    graph_width: int = 16
    temporal: str = "gru"
    layers: int = 1
    heads: int = 2
    feedforward: int = 32
    dropout: float = 0.0
    source_graph: bool = True
    zone_graph: bool = True
    adaptive: bool = True
    strict_rain: bool = True
    consistency: float = 0.01
    constraint: float = 5.0

    def with_preset(self, preset: str) -> "ArfnConfig":
        if preset == "fast":
            return self
        return replace(self, width=128, graph_width=256, layers=4, heads=8, feedforward=2048, dropout=0.1)
