from dataclasses import fields, replace

import numpy as np
import onnxruntime
import pytest
import torch

from fieldlens.engine.inference.familiarity import Familiarity
from fieldlens.engine.tasks.water.network import STEPS
from fieldlens.engine.tasks.water.screen import listed_logits
from fieldlens.models.gaarn.config import GaarnConfig
from fieldlens.models.gaarn.graph import NEIGHBOURS, Edges, Stencil, descents
from fieldlens.models.gaarn.mppd import Mppd, MppdWeights
from fieldlens.models.gaarn.network import Gaarn
from fieldlens.models.gaarn.water import FAST, WaterNetwork
from fieldlens.models.gaarn.water_screen import Screen, export_screens
from fieldlens.models.gaarn.water_training import export_water

CONFIG = GaarnConfig(3, (("a", "b"), ("a",), ("c",)), auxiliary=2, layers=2)
HEIGHT, WIDTH = 5, 6


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def landscape():
    nodes = (torch.rand(1, HEIGHT, WIDTH) > 0.2).float()
    return nodes, descents(torch.rand(1, HEIGHT, WIDTH), torch.ones(1, HEIGHT, WIDTH))


def inputs():
    units = HEIGHT * WIDTH
    seen = (torch.rand(4, units) > 0.3).float()
    ages = torch.tensor([[200.0], [80], [20], [0]])
    return {
        "features": torch.randn(4, 3, units),
        "age_days": ages,
        "seen": seen,
        "auxiliary": torch.randn(2, units),
    }


def test_stencil_equals_torch_geometric():
    (nodes, drops), links, flows = landscape(), [], []
    for row, column in nodes[0].nonzero().tolist():
        for index, (down, right) in enumerate(NEIGHBOURS):
            if (
                0 <= row + down < HEIGHT
                and 0 <= column + right < WIDTH
                and nodes[0, row + down, column + right]
            ):
                links.append(((row + down) * WIDTH + column + right, row * WIDTH + column))
                own = drops[:, 0, row, column]
                flows += links[-1:] if own.argmax() == index and own.max() > 0 else []
    network, given = Gaarn(CONFIG), inputs()
    graphs = Stencil(nodes, drops), Edges(torch.tensor(links).T, torch.tensor(flows).T)
    torch.testing.assert_close(*(network(graph=graph, **given).logits for graph in graphs))


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_every_part_reaches_the_answer(preset):
    network = Gaarn(CONFIG.with_preset(preset))
    network(graph=Stencil(*landscape()), **inputs()).logits.square().sum().backward()
    # A constant added to every score cancels in the softmax.
    unused = [
        name for name, weight in network.named_parameters() if weight.grad is None or not weight.grad.any()
    ]
    assert set(unused) <= {"temporal.key.bias"}


@pytest.mark.parametrize(
    "switch",
    [
        {"dates": False},
        {"flow": False},
        {"gates": False},
        {"taxonomy": False},
        {"layers": 0},
        {"skip": 0},
        {"attention": "none"},
        {"windows_days": ()},
    ],
    ids=str,
)
def test_each_switch_changes_the_answer(switch):
    whole, without = Gaarn(CONFIG), Gaarn(replace(CONFIG, **switch))
    shapes = {name: value.shape for name, value in without.state_dict().items()}
    without.load_state_dict(
        {n: v for n, v in whole.state_dict().items() if shapes.get(n) == v.shape}, strict=False
    )
    graph, given = Stencil(*landscape()), inputs()
    assert not torch.allclose(
        whole(graph=graph, **given).logits, without(graph=graph, **given).logits, atol=1e-4
    )


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_cloudy_observations_are_ignored(preset):
    network, graph, given = Gaarn(CONFIG.with_preset(preset)), Stencil(*landscape()), inputs()
    given["seen"][0] = 1
    clouded = {**given, "features": given["features"] + 5 * (1 - given["seen"][:, None])}
    torch.testing.assert_close(network(graph=graph, **given).logits, network(graph=graph, **clouded).logits)


@pytest.mark.parametrize("term", [field.name for field in fields(MppdWeights)])
def test_each_mppd_term_trains_the_network(term):
    network = Gaarn(CONFIG)
    mppd = Mppd(
        network, MppdWeights(**{field.name: float(field.name == term) for field in fields(MppdWeights)})
    )
    mppd(
        network, network(graph=Stencil(*landscape()), **inputs()), torch.arange(12), torch.arange(12) % 3
    ).backward()
    assert any(weight.grad is not None and weight.grad.any() for weight in network.parameters())


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize(("kind", "bands"), [("optical", 6), ("radar", 2)])
def test_onnx_equals_pytorch(kind, bands, preset):
    network = WaterNetwork(kind, FAST[kind].with_preset(preset))
    _, members = export_water(kind, network, Familiarity([], [], []))
    numbers = torch.randint(-2000, 5000, (bands, 1, 14, 23), dtype=torch.int16)
    feed = {"present": torch.ones(bands, 1), "seen": (torch.rand(1, 14, 23) > 0.2).float()}
    feed["present"][-1] = 0
    for name, given in ((kind, feed), (f"{kind}-terrain", {**feed, "terrain": torch.rand(2, 1, 14, 23)})):
        arrays = {key: value.numpy() for key, value in {"numbers": numbers, **given}.items()}
        (logits,) = onnxruntime.InferenceSession(members[f"{name}.onnx"]).run(None, arrays)
        np.testing.assert_allclose(logits, network(numbers * STEPS[kind], **given).detach(), atol=1e-4)


@pytest.mark.parametrize("bands", [4, 6])
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_listed_pixels_equal_the_whole_image(bands, gaps):
    network, values = WaterNetwork("optical", FAST["optical"]), torch.rand(6, 1, 14, 23)
    seen, wanted = torch.rand(1, 14, 23) >= gaps, torch.rand(10, 19) < 0.3
    wanted &= seen[0, 2:-2, 2:-2]
    whole = network(values, (torch.arange(6) < bands).float()[:, None], seen.float())[:, 0, 2:-2, 2:-2]
    session = onnxruntime.InferenceSession(
        export_screens(network, {bands: Screen(bands)})[f"optical-listed-{bands}.onnx"]
    )
    given = values[:bands, 0].where(seen, torch.nan).numpy(), seen[0].numpy(), np.flatnonzero(wanted)
    listed = listed_logits(lambda feed: session.run(None, feed)[0], *given, halo=2)
    np.testing.assert_allclose(listed, whole[:, wanted].detach(), atol=1e-4)
