"""The crop stages: their codes, their BBCH ranges and their choice from a network's logits."""

import numpy as np

from ...outputs.legend import LegendEntry

EARLY, DEVELOPMENT, FULL_CANOPY, SENESCENT, NO_CYCLE = range(5)
LEGEND = (
    LegendEntry(EARLY, "Early", "#d9c9a3"),
    LegendEntry(DEVELOPMENT, "Development", "#56b4e9"),
    LegendEntry(FULL_CANOPY, "Full canopy", "#00694d"),
    LegendEntry(SENESCENT, "Senescent", "#e69f00"),
)
NO_CYCLE_ENTRY = LegendEntry(NO_CYCLE, "No crop cycle", "#4d4d4d")
CLASSES = tuple(entry.name.lower() for entry in (*LEGEND, NO_CYCLE_ENTRY))
# The BBCH codes at which development, full canopy and senescence begin in cereals.
BBCH_STARTS = (30, 60, 80)
# A unit has a stage if it has this many clear views, and one of them is this recent.
LEAST_VIEWS, STALE_DAYS = 2, 64


def stage_of_bbch(codes: np.ndarray) -> np.ndarray:
    return np.digitize(codes, BBCH_STARTS)


def stage_hints(index: str, crop_type: str) -> np.ndarray:
    """What the network is told besides the series. The same curve is at another stage in wheat than in maize."""
    return np.array(
        [index == "evi", crop_type == "winter-cereal", crop_type == "maize-or-soybean"], np.float32
    )


def best_class(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The code and the logit of the likeliest class. NumPy's argmax is slow over a first axis."""
    codes, top = np.zeros(logits.shape[1:], np.uint8), logits[0]
    for code, plane in enumerate(logits[1:], 1):
        np.maximum(codes, (plane > top) * np.uint8(code), out=codes)
        top = np.maximum(top, plane)
    return codes, top


def decide(logits: np.ndarray) -> np.ndarray:
    """Codes from (5, ...) logits. "No crop cycle" must be likelier than the four stages together."""
    codes, top = best_class(logits[:NO_CYCLE])
    doubtful = logits[NO_CYCLE] > top
    chosen = logits[:, doubtful]
    no_cycle = np.exp(chosen[:NO_CYCLE] - chosen[NO_CYCLE]).sum(0) < 1
    codes[doubtful] = np.where(no_cycle, NO_CYCLE, codes[doubtful])
    return codes
