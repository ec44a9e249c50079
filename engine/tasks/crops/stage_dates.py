"""When each stage of a field's current crop began, and how far ahead of its peers the field is."""

import numpy as np

from .stages import NO_CYCLE

STEP_DAYS, HISTORY_DAYS = 4, 300
_LEAST_PEERS = 3
# The cost of moving from a row's stage to a column's. A cut, a failed crop or a skipped stage is rarer.
_MOVES = np.array([[0, 1, 5, 9], [5, 0, 1, 9], [4, 4, 0, 1], [1, 1, 6, 0]], np.float32)
# One step that disagrees, as under a missed cloud, must not pay for a change of stage and back.
_MOST_SURPRISE = 3.0


def stage_starts(logits: np.ndarray, usable: np.ndarray, days: np.ndarray, current: np.ndarray) -> np.ndarray:
    """(4, units) ordinals, with NaN for a stage that is still to come or began before the series did.

    The likeliest run of stages that ends in ``current`` is found (Viterbi), and followed back through one crop.

    Args:
        logits: (steps, 5, units), the network's answer on each of the rising ``days``.
        usable: (steps, units), where it had enough views to answer.
    """
    stages = logits[:, :NO_CYCLE]
    surprise = (stages.max(1, keepdims=True) - stages).clip(max=_MOST_SURPRISE) * usable[:, None]
    totals = [surprise[0]]
    for step in surprise[1:]:
        totals.append((totals[-1][:, None] + _MOVES[..., None]).min(0) + step)
    units, known = np.arange(len(current)), np.logical_or.accumulate(usable)
    starts, is_open = np.full((NO_CYCLE, len(current)), np.nan), current < NO_CYCLE
    stage = current.clip(max=NO_CYCLE - 1)
    for step in range(len(days) - 1, 0, -1):
        before = (totals[step - 1] + _MOVES[:, stage]).argmin(0)
        began = is_open & (before != stage) & known[step - 1]
        starts[stage[began], units[began]] = (days[step - 1] + days[step] + 1) // 2
        is_open, stage = is_open & (before <= stage), before
    return starts


def days_ahead(starts: np.ndarray, current: np.ndarray, crops: np.ndarray, day: int) -> np.ndarray:
    """Per unit, the days by which it reached its latest stage before the median field of its crop.

    Where only one of the two has reached a stage, the days since then are the least that the gap can be.

    Args:
        crops: A code per unit, and -1 for none.
    """
    ahead = np.full(len(current), np.nan)
    for crop in np.unique(crops[crops >= 0]):
        peers = np.flatnonzero((crops == crop) & (current < NO_CYCLE))
        for stage in range(1, NO_CYCLE):
            own = np.where(current[peers] < stage, np.inf, starts[stage, peers])
            if np.sum(~np.isnan(own)) < _LEAST_PEERS:
                continue
            usual = np.nanmedian(own)
            gap = min(usual, day) - np.minimum(own, day)
            cases = [
                np.isfinite(own) & np.isfinite(usual),
                np.isfinite(own),
                np.isinf(own) & np.isfinite(usual),
            ]
            answers = [gap, np.fmax(ahead[peers], gap), np.fmin(ahead[peers], gap)]
            ahead[peers] = np.select(cases, answers, ahead[peers])
    return ahead.round()
