from dataclasses import replace

import numpy as np
import pytest
import torch

from fieldlens.engine.inference.model_file import open_model
from fieldlens.jobs.errors import ModelError
from fieldlens.models.agstella import losses
from fieldlens.models.agstella.config import StellaConfig
from fieldlens.models.agstella.network import AgStella, grown_from
from fieldlens.models.agstella.prithvi import Prithvi, find_checkpoint
from fieldlens.models.agstella.simulation import simulate, simulated_land_use
from fieldlens.models.agstella.training import Batch, load_stella, logits_of, total_loss
from fieldlens.models.agstella.views import thinned
from support.prithvi import fingerprint, random_checkpoint, random_images


@pytest.fixture(scope="module")
def batch():
    random = np.random.default_rng(0)
    observed, classes = simulate(64, random)
    layers = (
        np.eye(4)[:, classes],
        simulated_land_use(classes, random),
        random.normal(size=(64, 64)),
        random.uniform(-1, 1, 64),
    )
    targets, *optional = (layer[..., None, None].astype("float32") for layer in layers)
    return Batch(observed.curves(), targets, thinned(observed, random).curves(), *optional)


def awake(config):
    """A network in which no layer is still at zero."""
    torch.manual_seed(0)
    network = AgStella(config)
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return network


def test_every_weight_is_connected(batch):
    network = awake(StellaConfig(embedding=True, context=True))
    parts = {name: part.reshape(*part.shape[:-3], 1, 8, 8) for name, part in vars(batch).items()}
    total_loss(network, Batch(**parts)).backward()
    assert [
        name for name, weights in network.named_parameters() if weights.grad is None or not weights.grad.any()
    ] == []


@pytest.mark.parametrize("switch", ["transitions", "skips", "land_use"])
def test_a_component_changes_the_answer(batch, switch):
    network = awake(StellaConfig())
    whole = logits_of(network, batch)
    network.config = replace(network.config, **{switch: False})
    assert not torch.allclose(whole, logits_of(network, batch), atol=1e-4)


@pytest.mark.parametrize("weight", ["dice", "hydroclimate", "transition", "consistency"])
def test_each_loss_adds_to_the_total(batch, weight):
    network = awake(StellaConfig())
    whole = total_loss(network, batch)
    network.config = replace(network.config, **{f"{weight}_weight": 0})
    assert total_loss(network, batch) < whole


def test_absent_layers_are_the_identity(batch):
    network = awake(StellaConfig(embedding=True))
    plain = AgStella(StellaConfig(land_use=False))
    plain.load_state_dict(network.state_dict(), strict=False)
    bare = Batch(batch.curves, batch.targets)
    assert torch.allclose(logits_of(network, bare), logits_of(plain, bare), atol=1e-6)


def test_a_window_hides_the_other_months(batch):
    network, curves = awake(StellaConfig(window=True)), batch.curves.copy()
    curves[:5] *= 0.5
    for months, is_same in ((np.arange(5, 9), True), (np.arange(3, 7), False)):
        answers = (logits_of(network, replace(batch, curves=own), months) for own in (batch.curves, curves))
        assert torch.equal(*answers) == is_same


def test_a_grown_network_starts_with_the_answers_of_its_base(batch):
    base = load_stella(open_model(None, "fallow"))
    grown = grown_from(base, replace(base.config, classes=6, embedding=True, context=True))
    assert torch.allclose(logits_of(grown, batch)[:4], logits_of(base, batch) * base.temperature, atol=1e-3)


def test_hydroclimatic_loss_by_hand():
    chances = torch.eye(4)[:, 1:]
    # The sigmoid of 1, 0 and -1 is 0.731, 0.5 and 0.269.
    assert losses.hydroclimate(chances, torch.tensor([1.0, 0, -1])) == 0
    assert losses.hydroclimate(chances, torch.tensor([0.0, 1, -1])).item() == pytest.approx(0.431, abs=0.001)


def test_transition_loss_is_zero_where_features_follow_ndvi():
    ndvi = torch.rand(4, 2, 3, 3)
    change = ndvi.diff(dim=0).abs().mean(0)[None, None]
    assert losses.transition(5 * change + 1, ndvi) < 1e-4
    assert losses.transition(-change, ndvi).item() == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        (224, [0.6526, 2.9266, -1.6758, -1.3693, -2.1948, -2.8604]),
        (64, [0.5064, -2.5221, -2.3424, -0.3052, -1.7826, -2.3326]),
    ],
)
def test_prithvi_gives_the_numbers_of_terratorch(tmp_path, side, expected):
    """They come from PrithviViT.forward_features of terratorch 1.2.13, on the same checkpoint and images."""
    torch.save(random_checkpoint(), tmp_path / "Prithvi_EO_V2_tiny_TL.pt")
    encoder = Prithvi("tiny-TL", 4, side)
    encoder.load_checkpoint(find_checkpoint("tiny-TL", str(tmp_path)))
    with torch.no_grad():
        assert fingerprint(encoder(random_images(side))) == pytest.approx(expected, abs=2e-3)


def test_a_wrong_checkpoint_is_refused_by_name(tmp_path):
    (tmp_path / "broken.pt").write_bytes(b"not a checkpoint")
    with pytest.raises(ModelError, match=r"broken\.pt is damaged"):
        Prithvi("tiny-TL", 4, 32).load_checkpoint(tmp_path / "broken.pt")
    with pytest.raises(ModelError, match=r"has no Prithvi_EO_V2_300M\.pt"):
        find_checkpoint("300M", str(tmp_path))
