"""Which values of a quality layer hide the ground."""

from dataclasses import dataclass, field

import numpy as np

from .sensors import TABLE


@dataclass(frozen=True)
class MaskRule:
    """One entry under ``masks`` in ``resources/sensors.toml``. With no bits and no values, 0 is clear."""

    title: str
    values: list[int] = field(default_factory=list)
    bits: list[int] = field(default_factory=list)
    snow_values: list[int] = field(default_factory=list)
    snow_bits: list[int] = field(default_factory=list)

    def hidden(self, codes: np.ndarray, snow: bool) -> np.ndarray:
        """True where the float ``codes`` say cloud, shadow, no data or, if asked, snow."""
        unknown = np.isnan(codes)
        if not self.values and not self.bits:
            # Home-made masks often declare their clear value as nodata.
            return (codes != 0) & ~unknown
        whole = np.where(unknown, 0, codes).astype(np.int32)
        hidden = (
            unknown | (whole < 0) | (whole & sum(1 << bit for bit in self.bits + self.snow_bits * snow) != 0)
        )
        for value in self.values + self.snow_values * snow:
            hidden |= whole == value
        return hidden


MASKS = {name: MaskRule(**entry) for name, entry in TABLE["masks"].items()}
NONZERO = MaskRule("non-zero values")
