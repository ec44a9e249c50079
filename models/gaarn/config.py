"""Sizes and switches of a GAARN network."""

from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class GaarnConfig:
    """Everything needed to rebuild a network. It is stored on the model card.

    Attributes:
        features: Values per unit and date.
        lineage: For each class, the names of its ancestors in the class taxonomy.
        auxiliary: Static values per unit, such as terrain or soil.
        hidden: Width of the perceptron that embeds one observation.
        attention: ``self`` is the paper's self-attention, ``pooled`` uses learned queries, and
            ``none`` takes a plain mean of the clear dates.
        windows_days: Recent periods that are also pooled by themselves (formula 8).
        layers: Rounds of message passing. 0 switches the graph off.
        skip: Beta of formula 21.
    """

    features: int
    lineage: tuple[tuple[str, ...], ...]
    auxiliary: int = 0
    width: int = 8
    hidden: int = 32
    heads: int = 2
    attention: Literal["self", "pooled", "none"] = "pooled"
    windows_days: tuple[int, ...] = (30, 90)
    layers: int = 1
    skip: float = 0.5
    dates: bool = True
    flow: bool = True
    gates: bool = True
    taxonomy: bool = True

    @property
    def halo(self) -> int:
        """Pixels of context around a tile: one per layer, and one for the outermost degrees."""
        return self.layers + 1 if self.layers else 0

    def with_preset(self, preset: str) -> "GaarnConfig":
        """This configuration for ``fast``, or the same task at the paper's size for ``paper``."""
        if preset == "fast":
            return self
        return replace(self, width=128, hidden=128, heads=4, attention="self", layers=max(2, self.layers))

    @classmethod
    def from_card(cls, stored: dict[str, Any]) -> "GaarnConfig":
        lineage = tuple(map(tuple, stored["lineage"]))
        return cls(**{**stored, "lineage": lineage, "windows_days": tuple(stored["windows_days"])})
