"""Multi-perspective preference distillation: formulas 26 to 38. Used only in training."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .network import Encoding, Gaarn


@dataclass(frozen=True)
class MppdWeights:
    """The weight of each term. Zero switches a term off."""

    gate: float = 0.01
    distillation: float = 0.05
    taxonomy: float = 0.01
    surroundings: float = 0.001
    contrast: float = 0.05
    margin: float = 0.02
    norm: float = 1e-4
    decorrelation: float = 0.01


class Mppd(nn.Module):
    """The regularising loss of a GAARN network, with the projection heads that only it needs."""

    def __init__(self, network: Gaarn, weights: MppdWeights | None = None, views: int = 3) -> None:
        super().__init__()
        config = network.config
        self.weights = weights or MppdWeights()
        self.views, self.temperature, self.margin = views, 0.5, 1.0
        self.heads = nn.Linear(config.width, views * max(2, config.width // 2))
        self.taxonomy = nn.Parameter(torch.eye(config.width))
        self.surroundings = nn.Parameter(torch.randn(config.width, config.auxiliary) * 0.1)

    def forward(self, network: Gaarn, encoding: Encoding, units: Tensor, labels: Tensor) -> Tensor:
        terms = self.terms(network, encoding, units, labels)
        return torch.stack([getattr(self.weights, name) * term for name, term in terms.items()]).sum()

    def terms(self, network: Gaarn, encoding: Encoding, units: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Each unweighted term, over the units with these indices, whose classes are ``labels``."""
        embedding, classes = encoding.embedding[:, units].T.float(), network.classes()
        unit_views = self.heads(embedding).unflatten(1, (self.views, -1))
        class_views = self.heads(classes).unflatten(1, (self.views, -1))
        scores = torch.einsum("uvd,cvd->uvc", unit_views, class_views)
        own_class = functional.one_hot(labels, len(classes))[:, None].float()
        shortfall = self.margin - (scores * own_class).sum(2, keepdim=True) + scores
        terms = {
            "distillation": _bernoulli_kl(scores, encoding.logits[:, units].T[:, None].float()).mean(),
            "contrast": -((scores / self.temperature).log_softmax(2) * own_class).sum(2).mean(),
            "margin": (shortfall.relu() * (1 - own_class)).sum(2).mean(),
            "norm": unit_views.square().sum(2).mean() + class_views.square().sum(2).mean(),
            "decorrelation": self._decorrelation(unit_views),
        }
        if network.classes.inherits:
            terms["taxonomy"] = _anchoring(classes, network.classes.inherited(), self.taxonomy)
        if encoding.auxiliary is not None:
            terms["surroundings"] = _anchoring(embedding, encoding.auxiliary[:, units].T, self.surroundings)
        if encoding.gate is not None:
            gate = encoding.gate[:, units].float().clamp(1e-4, 1 - 1e-4)
            terms["gate"] = (gate * gate.log() + (1 - gate) * (1 - gate).log()).mean()
        return terms

    def _decorrelation(self, unit_views: Tensor) -> Tensor:
        # Columns of unit length keep formula 38 independent of the batch size.
        columns = functional.normalize(unit_views, dim=0)
        overlap = torch.einsum("uvd,uwe->vwde", columns, columns).square().mean((2, 3))
        return (overlap.sum() - overlap.trace()) / self.views


def _bernoulli_kl(view_logits: Tensor, logits: Tensor) -> Tensor:
    """Formula 29: KL(sigmoid(view) || sigmoid(prediction))."""
    gap = functional.softplus(logits) - functional.softplus(view_logits)
    return view_logits.sigmoid() * (view_logits - logits) + gap


def _anchoring(embedding: Tensor, knowledge: Tensor, projection: Tensor) -> Tensor:
    """Formulas 31 to 34: each side predicts the other through one matrix."""
    forward = (embedding - knowledge @ projection.T).square().mean()
    return forward + (knowledge - embedding @ projection).square().mean()
