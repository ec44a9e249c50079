"""Batches and losses of the series networks, for the user's training and the bundled models alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...jobs.events import Listener
from ..training.loop import Schedule, fit
from .graph import NEIGHBOURS, Edges
from .mppd import Mppd, MppdWeights
from .network import Encoding
from .series import SeriesNetwork

COVERAGE = 0.9
_MPPD_UNITS, _CHUNK = 64, 512


@dataclass(frozen=True)
class Samples:
    """Units, each seen from its own date.

    Attributes:
        values: (ages, channels, units) float32. Row n is the observation n days earlier, or NaN.
        targets: A class code or a value per unit.
        auxiliary: (auxiliary, units), which may have no rows.
        edges: (2, count), with both directions of each link.
    """

    values: np.ndarray
    targets: np.ndarray
    auxiliary: np.ndarray
    edges: np.ndarray = field(default_factory=lambda: np.zeros((2, 0), np.int64))

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, which: np.ndarray | slice) -> "Samples":
        """Some units, without links."""
        return Samples(self.values[..., which], self.targets[which], self.auxiliary[:, which])


def joined(parts: Sequence[Samples]) -> Samples:
    firsts = np.cumsum([0, *map(len, parts)])
    return Samples(
        np.concatenate([part.values for part in parts], 2),
        np.concatenate([part.targets for part in parts]),
        np.concatenate([part.auxiliary for part in parts], 1),
        np.concatenate([part.edges + first for part, first in zip(parts, firsts, strict=False)], 1),
    )


def with_neighbours(
    samples: Samples, random: np.random.Generator, noise: np.ndarray | float = 0.015
) -> Samples:
    """Link some units to noisy copies, as inside a field, and some to strangers, as across a boundary."""
    count, copied = len(samples), max(1, len(samples) // 10)
    copies = samples[np.tile(np.arange(copied), 2)]
    jitter = random.standard_normal(copies.values.shape, np.float32) * np.float32(noise)
    first, second, third = np.arange(copied), *(count + np.arange(2 * copied)).reshape(2, -1)
    strangers = random.integers(count, size=(2, count // 2))
    links = np.hstack([[first, second], [first, third], [second, third], strangers])
    whole = joined([samples, replace(copies, values=copies.values + jitter)])
    return replace(whole, edges=np.hstack([links, links[::-1]]))


def grid_edges(height: int, width: int) -> np.ndarray:
    """The links of each pixel to its 8 neighbours, with pixels numbered row by row."""
    numbers = np.arange(height * width).reshape(height, width)
    around = np.pad(numbers, 1, constant_values=-1)
    edges = np.hstack(
        [
            [around[1 + down :][:height, 1 + right :][:, :width].ravel(), numbers.ravel()]
            for down, right in NEIGHBOURS
        ]
    )
    return edges[:, edges[0] >= 0]


def _summary(network: SeriesNetwork, values: np.ndarray) -> Tensor:
    ages, device = np.flatnonzero(~np.isnan(values).all((1, 2))), network.temperature.device
    return network.summarise(*(torch.as_tensor(a, device=device).float() for a in (values[ages], ages)))


def _encode(network: SeriesNetwork, summary: Tensor, samples: Samples) -> Encoding:
    edges, auxiliary = (torch.as_tensor(a, device=summary.device) for a in (samples.edges, samples.auxiliary))
    return network.encode(summary, Edges(edges), auxiliary.float() if len(auxiliary) else None)


@torch.no_grad()
def summaries(network: SeriesNetwork, samples: Samples) -> Tensor:
    parts = [samples.values[..., first : first + _CHUNK] for first in range(0, len(samples), _CHUNK)]
    return torch.cat([_summary(network.eval(), part) for part in parts], 1)


@torch.no_grad()
def answers(network: SeriesNetwork, samples: Samples) -> np.ndarray:
    """What ``SeriesNetwork.answer`` gives for these samples."""
    return network.answer(_encode(network, summaries(network, samples), samples)).cpu().numpy()


def fit_series(
    network: SeriesNetwork,
    next_batch: Callable[[], Samples],
    schedule: Schedule,
    score: Callable[[], float] | None = None,
    listener: Listener = lambda event: None,
    weights: MppdWeights | None = None,
) -> None:
    """Train classes with cross-entropy and MPPD, or a forecast with squared error and its bounds' pinball loss."""
    device = network.temperature.device
    mppd = Mppd(network.gaarn, weights).to(device)
    network.temperature.fill_(1)

    def next_loss() -> Tensor:
        batch = next_batch()
        encoding = _encode(network, _summary(network, batch.values), batch)
        targets = torch.as_tensor(batch.targets, device=device)
        if network.config.forecasts:
            return _forecast_loss(network.answer(encoding), targets.float())
        units, labels = torch.randint(len(batch), (_MPPD_UNITS,), device=device), targets.long()
        loss = functional.cross_entropy(encoding.logits.T.float(), labels)
        return loss + mppd(network.gaarn, encoding, units, labels[units])

    fit(nn.ModuleList([network, mppd]), next_loss, schedule, score, listener)


def _forecast_loss(answer: Tensor, targets: Tensor) -> Tensor:
    tail = (1 - COVERAGE) / 2
    inside = torch.stack([targets - answer[1], answer[2] - targets])
    return 20 * (answer[0] - targets).square().mean() + 10 * (tail * inside + (-inside).relu()).mean()


def interval_factor(answer: np.ndarray, targets: np.ndarray) -> float:
    """By how much to widen held-out intervals so that they cover 90% (split conformal prediction)."""
    value, lower, upper = answer
    reach = np.where(targets < value, value - lower, upper - value).clip(1e-4)
    return float(np.quantile(np.abs(targets - value) / reach, COVERAGE))
