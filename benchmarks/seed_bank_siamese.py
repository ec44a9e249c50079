"""The Siamese baseline of the simulated seed-bank study."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from ..engine.tasks.seed_bank.aligner import run_network
from ..engine.tasks.seed_bank.features import Encoding
from ..engine.tasks.seed_bank.metrics import top
from ..engine.tasks.seed_bank.study import Study
from ..models.seed_bank.config import Config
from ..models.seed_bank.training import inner_folds, train_network


class Siamese(nn.Module):
    """One MLP for both layers. The plain one reads composition; the informed one also the layer and disturbance."""

    def __init__(self, species: int, conditions: int, is_informed: bool) -> None:
        super().__init__()
        self.is_informed = is_informed
        self.layers = nn.Sequential(
            nn.Linear(species + conditions + 1, 256),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(256, 256),
            nn.GELU(),
            nn.Linear(256, 64),
        )

    def forward(
        self, composition: Tensor, summary: Tensor, conditions: Tensor, layer: Tensor
    ) -> list[Tensor]:
        extra = torch.cat([conditions, layer], 1) * self.is_informed
        return [nn.functional.normalize(self.layers(torch.cat([composition**0.25 * 2, extra], 1)))]


def siamese_top_1(training: Study, test: Study, is_informed: bool) -> float:
    """Trained like the model, with InfoNCE alone and no augmentation."""
    torch.manual_seed(0)
    encoding, config = Encoding(training, 0), replace(Config(), mixing=0, noise=0, mmd=0, learning_rate=3e-3)
    layers = encoding(training)
    module = Siamese(len(encoding.tokens), layers[0].conditions.shape[1], is_informed)
    network = train_network(module, layers, inner_folds(len(training))[0], config, lambda event: None)
    seeds, vegetation = (run_network(network, layer)[0] for layer in encoding(test))
    return float(top(seeds @ vegetation.T, 1).mean())
