"""The CUDA path's own logic, with the CPU standing in for the GPU."""

import numpy as np
import pytest

from fieldlens.engine.inference import session as session_module
from fieldlens.engine.inference.model_file import open_model
from fieldlens.engine.tasks.fallow.network import FallowNetwork
from fieldlens.engine.tasks.water.network import WaterNetwork
from fieldlens.jobs.errors import DeviceError
from support import BANDS, lake

VALUES = lake(400, 500)[0]


def pretend_gpu(monkeypatch, most_pixels):
    network, shapes = WaterNetwork(open_model(None, "water"), BANDS, True, "cpu", print), []
    real = network.session.run

    def run(feed):
        if feed["seen"].size > most_pixels:
            raise RuntimeError("BFCArena::AllocateRawInternal Failed to allocate memory for requested buffer")
        shapes.append(feed["seen"].shape[1:])
        return real(feed)

    expected = network.classify(VALUES, np.zeros_like(VALUES[:2]))[1]
    monkeypatch.setattr(network.session, "run", run)
    network.session.on_gpu = True
    return network, shapes, expected


def test_a_smaller_padded_batch_gives_the_same_map(monkeypatch):
    network, shapes, expected = pretend_gpu(monkeypatch, 100_000)
    np.testing.assert_allclose(network.classify(VALUES, np.zeros_like(VALUES[:2]))[1], expected, atol=1e-4)
    assert len(shapes) > 1 and len(set(shapes)) == 1


def test_a_full_gpu_is_a_clear_error(monkeypatch):
    with pytest.raises(DeviceError, match="out of memory"):
        pretend_gpu(monkeypatch, 0)[0].classify(VALUES, np.zeros_like(VALUES[:2]))


@pytest.mark.parametrize("half_works", [True, False])
def test_half_precision_is_tried_first_and_must_match_the_cpu(monkeypatch, half_works):
    model, create, used = open_model(None, "fallow"), session_module._create, []

    def on_the_cpu(graph, provider):
        used.append(graph)
        if graph == model.read("fallow-half.onnx") and not half_works:
            raise RuntimeError("no kernel image")
        session = create(graph, "CPUExecutionProvider")
        session.get_providers = lambda: [provider]
        return session

    monkeypatch.setattr(session_module, "_create", on_the_cpu)
    monkeypatch.setattr(
        session_module.onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"]
    )
    assert FallowNetwork(model, "cuda", print).session.on_gpu
    assert used[-1] == model.read("fallow-half.onnx" if half_works else "fallow.onnx")


@pytest.mark.parametrize(
    ("cause", "reason"),
    [
        ("CUDA failure 35: insufficient driver ; GPU=-1 ; expr=cudaSetDevice(0);", "CUDA did not start"),
        ("CUDA failure 2: out of memory ; GPU=0 ; expr=cudaSetDevice(0);", "the GPU is out of memory"),
        (
            "CUDNN failure 5003: no engine ; GPU=0",
            "the trial run on CUDA failed: CUDNN failure 5003: no engine)",
        ),
    ],
)
def test_the_reason_for_the_cpu_is_in_plain_words(monkeypatch, cause, reason):
    create, log = session_module._create, []

    def failing(graph, provider):
        if provider == "CUDAExecutionProvider":
            raise RuntimeError("cuda_call.cc:122 std::conditional_t<THRW, void> " * 9 + cause)
        return create(graph, provider)

    monkeypatch.setattr(session_module, "_create", failing)
    monkeypatch.setattr(
        session_module.onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"]
    )
    FallowNetwork(open_model(None, "fallow"), "auto", log.append)
    assert log[-1].startswith(f"Device: CPU ({reason}")
