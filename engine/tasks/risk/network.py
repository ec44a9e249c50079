"""A risk model at work on arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...inference.model_file import Model, damaged
from ...inference.session import Session
from .features import SOURCES, History, Input, features, similar_zones, value_channels

PIXELS, ZONES = "pixels", "zones"
# Units times months per call: few enough to stay in the processor's cache.
_CPU_ROWS, _GPU_ROWS, _FEATURE_ROWS = 3000, 300_000, 30_000
_SIGNATURE_WIDTH = 4


def score_of(chances: np.ndarray) -> np.ndarray:
    """The expected class of (..., classes) probabilities, from 0 to 1."""
    return chances @ np.linspace(0, 1, chances.shape[-1], dtype=np.float32)


def at_least(chances: np.ndarray) -> np.ndarray:
    """The probability of reaching each class but the lowest."""
    return chances @ np.tri(chances.shape[-1], dtype=np.float32)[:, 1:]


def classify(chances: np.ndarray, cuts: Sequence[float]) -> np.ndarray:
    """The class goes up by one for each that is reached with the probability in ``cuts``."""
    return (at_least(chances) > np.array(cuts)).sum(-1)


def signatures(state: np.ndarray) -> np.ndarray:
    """What zones are compared by: their states folded to a few numbers, where a tree finds neighbours quickly."""
    return state.reshape(len(state), _SIGNATURE_WIDTH, -1).mean(2).round(4)


def _softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits.clip(-60, 60))
    return powers / (powers @ np.ones(powers.shape[-1], np.float32))[..., None]


@dataclass(frozen=True)
class Monthly:
    """The model's answers for some units and months. Both are NaN where nothing was observed.

    Attributes:
        chances: (units, months, classes).
        contributions: (units, months, sources): the score less what it would be with that source at normal.
    """

    chances: np.ndarray
    contributions: np.ndarray | None


class RiskModel:
    """What a risk model's card says.

    Attributes:
        cuts: How likely each class must be reached for it to be given.
        lead: How many months ahead it looks.
        calendar: The months of the year, from 0, that it was trained to judge.
    """

    def __init__(self, model: Model) -> None:
        self.file = model
        try:
            card = model.card.networks[PIXELS]
            self.classes, self.has_zones, self.width = (
                card.classes,
                card.config["zone_graph"],
                card.config["width"],
            )
            self.inputs = [Input(**item) for item in card.statistics["inputs"]]
            self.steps, self.cuts, self.lead, self.calendar, self.hazard = (
                card.statistics[name] for name in ("steps", "cuts", "lead", "calendar", "hazard")
            )
        except (KeyError, TypeError) as error:
            raise damaged(model.path, error) from error


class RiskNetwork:
    """Runs a model. ``given`` says which of its inputs there are; their sources are the ones explained."""

    def __init__(
        self, model: RiskModel, given: Sequence[bool], device: str, log: Callable[[str], None]
    ) -> None:
        self.model, inputs = model, model.inputs
        present = [
            (item, span) for item, span, ok in zip(inputs, value_channels(inputs), given, strict=True) if ok
        ]
        self.sources = [source for source in SOURCES if any(item.source == source for item, _ in present)]
        self._at_normal = np.ones((len(self.sources), sum(item.width for item in inputs)), np.float32)
        for item, span in present:
            self._at_normal[self.sources.index(item.source), span] = 0
        # Soil and terrain alone say nothing about a month.
        dated = [span for item, span in present if item.scales] or [span for _, span in present]
        self._seen = [span.start - 2 for span in dated]
        values = np.ones((2, model.steps, self._at_normal.shape[1]), np.float32)
        trial = {"values": values, "windows": np.arange(model.steps)[None]}
        self._pixels = Session(model.file, PIXELS, device, trial, log)

    def assess(
        self,
        histories: Sequence[History | None],
        months: np.ndarray,
        explain: bool,
        as_zones: bool = False,
        progress: Callable[[float], None] = lambda share: None,
    ) -> Monthly:
        """Judge rising ``months``. As zones, each unit also draws on the units most like it."""
        span = range(months[0] - self.model.steps + 1, months[-1] + 1)
        windows = (months - months[0])[:, None] + np.arange(self.model.steps)
        shape = next(history for history in histories if history).values.shape[1], len(months)
        as_zones = as_zones and self.model.has_zones
        logits = np.full((*shape, len(self.model.classes)), np.nan, np.float32)
        state = np.zeros((*shape, self.model.width * as_zones), np.float32)
        effects = np.full((*shape, len(self.sources) * explain), np.nan, np.float32)

        def work(rows: int) -> None:
            size = max(rows, _FEATURE_ROWS) // len(span) + 1
            for start in range(0, shape[0], size):
                block = slice(start, start + size)
                values = features(
                    self.model.inputs, [history and history.of(block) for history in histories], span
                )
                seen = np.asarray(values[:, windows[:, -1:], self._seen].any(2))
                used = np.flatnonzero(seen.any(1))
                for part in np.array_split(used, len(used) * len(span) // rows + 1):
                    if len(part):
                        own, states, changes = self._run(values[part], windows, explain)
                        logits[start + part], effects[start + part] = own, changes
                        state[start + part] = states[..., : state.shape[2]]
                logits[block][~seen] = effects[block][~seen] = np.nan
                progress(start / shape[0])

        self._pixels.in_batches(work, _CPU_ROWS, _GPU_ROWS)
        if as_zones:
            self._consult_similar(logits, state)
        return Monthly(_softmax(logits), effects if explain else None)

    def _run(self, values: np.ndarray, windows: np.ndarray, explain: bool) -> tuple[np.ndarray, ...]:
        def call(given: np.ndarray) -> list[np.ndarray]:
            outputs = self._pixels.run({"values": given, "windows": windows})
            return [output.reshape(len(values), len(windows), -1) for output in outputs]

        logits, state = call(values)
        if not explain:
            return logits, state, logits[..., :0]
        normal = np.stack([call(values * mask)[0] for mask in self._at_normal], 2)
        return logits, state, score_of(_softmax(logits))[..., None] - score_of(_softmax(normal))

    def _consult_similar(self, logits: np.ndarray, state: np.ndarray) -> None:
        trial = {"state": state[:1, 0], "edges": np.zeros((2, 1), np.int64)}
        session = Session(self.model.file, ZONES, "cpu", trial, lambda text: None)
        for month in range(logits.shape[1]):
            if len(seen := np.flatnonzero(np.isfinite(logits[:, month, 0]))):
                own = state[seen, month]
                logits[seen, month] += session.run({"state": own, "edges": similar_zones(signatures(own))})[0]
