"""What each part of the water network is worth, beside a small U-Net: ``python -m`` this module.

Each variant is trained twice, with half of the regions left out each time, on the same batches.
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..models.gaarn.mppd import MppdWeights
from ..models.gaarn.water import FAST, OpticalFeatures
from ..models.gaarn.water_training import allowed_loss
from ..models.training.loop import Schedule, fit
from ..scripts.recipes.water import validation
from ..scripts.recipes.water.batches import OpticalBatches
from ..scripts.recipes.water.sources import Source, optical_sources
from ..scripts.recipes.water.training import Trained, train

STEPS = 2500


class UNet(nn.Module):
    """Two levels, on the water network's own features."""

    temperature: Tensor

    def __init__(self, width: int = 16) -> None:
        super().__init__()

        def block(inputs: int, outputs: int) -> nn.Module:
            layers = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
            return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU())

        self.features, self.head = OpticalFeatures(), nn.Conv2d(width, 3, 1)
        self.down, self.bottom, self.up = (
            block(FAST["optical"].features, width),
            block(width, 2 * width),
            block(3 * width, width),
        )
        self.register_buffer("temperature", torch.ones(()))

    def forward(self, values: Tensor, present: Tensor, seen: Tensor, terrain: Tensor | None = None) -> Tensor:
        fine = self.down(self.features(values.flatten(1), present).reshape(-1, *seen.shape).transpose(0, 1))
        coarse = functional.interpolate(
            self.bottom(functional.max_pool2d(fine, 2, ceil_mode=True)), fine.shape[2:]
        )
        return self.head(self.up(torch.cat([fine, coarse], 1))).transpose(0, 1)


def train_unet(sources: list[Source]) -> UNet:
    torch.manual_seed(0)
    network, batches = UNet(), OpticalBatches(sources, np.random.default_rng(0))

    def next_loss() -> Tensor:
        batch = batches()
        return allowed_loss(
            network(*batch.inputs(torch.device("cpu"))).flatten(1), torch.as_tensor(batch.allowed).flatten(1)
        )

    fit(network, next_loss, Schedule(10, STEPS // 10, 0.004))
    return network


def main() -> None:
    torch.set_num_threads(1)
    fast, no_mppd = FAST["optical"], MppdWeights(*[0.0] * len(fields(MppdWeights)))
    variants: dict[str, Any] = {
        "fast": lambda sources: train("optical", sources, steps=STEPS),
        "fast, another seed": lambda sources: train("optical", sources, steps=STEPS, seed=1),
        "no graph": lambda sources: train("optical", sources, replace(fast, layers=0), steps=STEPS),
        "no gates": lambda sources: train("optical", sources, replace(fast, gates=False), steps=STEPS),
        "no MPPD": lambda sources: train("optical", sources, weights=no_mppd, steps=STEPS),
        "U-Net": train_unet,
        "paper, a quarter of the steps": lambda sources: train(
            "optical", sources, fast.with_preset("paper"), steps=STEPS // 4
        ),
    }
    folds, sources = validation.FOLDS["optical"], optical_sources()
    halves, shown = (
        (folds[0] + folds[2], folds[1] + folds[3]),
        ("mean of image sets", "Spain", "Lake Superior"),
    )
    print(f"| Variant | {' | '.join(shown)} |\n|---|---:|---:|---:|")
    for name, make in variants.items():
        trained = {held: make([source for source in sources if source.region not in held]) for held in halves}
        networks = {region: Trained(network) for held, network in trained.items() for region in held}
        scored = [source for source in sources if source.region in networks]
        scores = validation.scores(
            "optical",
            scored,
            lambda s, networks=networks: validation.classify(networks[s.region], s),  # type: ignore[misc]
        )
        print(f"| {name} | {' | '.join(f'{scores[key]:.3f}' for key in shown)} |", flush=True)


if __name__ == "__main__":
    main()
