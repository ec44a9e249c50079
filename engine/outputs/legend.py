"""Classes with their codes and colours."""

from typing import NamedTuple

UNOBSERVED = 255


class LegendEntry(NamedTuple):
    """One class. The colour is ``#rrggbb``, from a palette that colour-blind people can tell apart."""

    code: int
    name: str
    colour: str

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


Legend = tuple[LegendEntry, ...]
# A continuous scale: rising values with their colours.
Ramp = tuple[tuple[float, str], ...]
CONFIDENCE_RAMP: Ramp = ((0.5, "#d55e00"), (0.75, "#f0e442"), (1.0, "#f7f7f7"))
