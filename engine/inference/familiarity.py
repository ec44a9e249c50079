"""Whether an input resembles what a model was trained on."""

from dataclasses import dataclass

import numpy as np

from ..run import Run

_WARNING_SHARE = 0.2


@dataclass(frozen=True)
class Familiarity:
    """Typical training samples, and how far from the nearest one a sample may lie.

    Attributes:
        prototypes: Cluster centres, in the inputs' own units.
        spread: The standard deviation of each input.
        radii: Per prototype, in units of ``spread``.
    """

    prototypes: list[list[float]]
    spread: list[float]
    radii: list[float]

    def distances(self, samples: np.ndarray) -> np.ndarray:
        """Root-mean-square distance of (count, inputs) samples to each prototype. NaN inputs are skipped."""
        known = np.isfinite(samples)
        points, centres = np.where(known, samples / self.spread, 0), np.divide(self.prototypes, self.spread)
        squares = (points**2).sum(1)[:, None] - 2 * points @ centres.T + known @ centres.T**2
        return np.sqrt(squares.clip(0) / known.sum(1, keepdims=True).clip(1))

    def with_prototypes(self, more: list[list[float]]) -> "Familiarity":
        """The same, widened by what a fine-tuning run saw."""
        return Familiarity(
            self.prototypes + more, self.spread, self.radii + [float(np.median(self.radii))] * len(more)
        )

    def check(self, samples: np.ndarray, run: Run) -> None:
        """Warn when many samples are unlike any prototype."""
        share = float(np.mean((self.distances(samples) > self.radii).all(1))) if len(samples) else 0
        if share > _WARNING_SHARE:
            run.warn(
                f"{share:.0%} of the input is unlike the model's training data, so the result and its "
                "confidence may be wrong. Check BANDS, SCALE and OFFSET, or fine-tune the model on your labels."
            )
