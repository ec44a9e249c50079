"""The sizes and switches of AG-STELLA."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StellaConfig:
    """Every component can be switched off, so that its worth can be measured.

    Attributes:
        encoder: ``curve`` for the fast preset, or the name of a Prithvi-EO-2.0 model.
        token_width: Of the curve encoder.
        width: Of the decoder.
        window: Read only the four months of most change.
        whole_curve: Let the fast decoder see the months in order, besides their means and transitions.
        context: Let the fast decoder see neighbouring pixels.
        chip: The side of the window that Prithvi reads, in pixels.
        consistency_weight: Of the agreement between two thinnings of one series.
    """

    classes: int = 4
    encoder: str = "curve"
    token_width: int = 8
    width: int = 56
    window: bool = False
    transitions: bool = True
    skips: bool = True
    whole_curve: bool = True
    context: bool = False
    embedding: bool = False
    land_use: bool = True
    chip: int = 224
    dice_weight: float = 0.5
    hydroclimate_weight: float = 0.2
    transition_weight: float = 0.1
    consistency_weight: float = 1.5

    @property
    def is_paper(self) -> bool:
        return self.encoder != "curve"

    @property
    def halo(self) -> int:
        return self.chip if self.is_paper else max(CONTEXT_RADII) * self.context


CONTEXT_RADII = (1, 3, 7)
