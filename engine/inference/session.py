"""ONNX Runtime on the best device that really works."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime

from ...jobs.errors import DeviceError
from .model_file import Model, damaged

Feed = dict[str, np.ndarray]
Result = TypeVar("Result")
_Settings = tuple[list[bytes], Path, str, Feed]
_OUT_OF_MEMORY = re.compile("failed to allocate memory|out of memory|alloc_failed", re.IGNORECASE)
_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_NOT_STARTED = "CUDA did not start: there is no NVIDIA GPU, or its driver does not fit this runtime"


class Session:
    """One network of a model. Many threads may call ``run`` at once.

    Args:
        network: The ONNX file's name in the model, without its suffix.
        device: ``auto``, ``cuda`` or ``cpu``. With ``cpu``, CUDA is never touched.
        trial: Inputs for the trial run that CUDA must pass.
        log: Is told the device and the reason.
    """

    def __init__(
        self, model: Model, network: str, device: str, trial: Feed, log: Callable[[str], None]
    ) -> None:
        # A model holds a half-precision copy of a network only where that keeps the map.
        names = [f"{network}.onnx", *({f"{network}-half.onnx"} & set(model.members()))]
        self._settings = [model.read(name) for name in names], model.path, device, trial
        self._start()
        log(f"Device: {self.device}.")

    def __getstate__(self) -> _Settings:
        """A copy on a cluster needs no model file, and chooses its own device."""
        return self._settings

    def __setstate__(self, settings: _Settings) -> None:
        self._settings = settings
        self._start()

    def _start(self) -> None:
        graphs, path, device, trial = self._settings
        self.on_gpu, self._divisor = False, 1
        try:
            self._session = _create(graphs[0], _CPU)
            expected = self.run(trial)
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise damaged(path, error) from error
        reason = "as requested"
        for graph in reversed(graphs) if device != "cpu" else ():
            if not (reason := self._try_cuda(graph, trial, expected)):
                break
        if device == "cuda" and not self.on_gpu:
            raise DeviceError(
                f"DEVICE is cuda, but {reason}. Set DEVICE to auto or cpu, or run Set up FieldLens again."
            )
        self.device = "CUDA (a trial run matched the CPU)" if self.on_gpu else f"CPU ({reason})"

    def run(self, feed: Feed) -> list[np.ndarray]:
        return self._session.run(None, feed)

    def in_batches(self, work: Callable[[int], Result], cpu_size: int, gpu_size: int) -> Result:
        """Call ``work`` with the batch size for the device, and with a smaller one if GPU memory runs out."""
        while self.on_gpu:
            divisor = self._divisor
            try:
                return work(gpu_size // divisor)
            except Exception as error:
                if not _OUT_OF_MEMORY.search(str(error)):
                    raise
                if gpu_size // divisor <= cpu_size:
                    raise DeviceError(
                        "The GPU is out of memory. Close other programs, or set DEVICE to cpu."
                    ) from error
                self._divisor = max(self._divisor, divisor * 4)
        return work(cpu_size)

    def _try_cuda(self, content: bytes, trial: Feed, expected: list[np.ndarray]) -> str:
        """Switch to CUDA, or return why not."""
        if _CUDA not in onnxruntime.get_available_providers():
            return "this runtime was installed without CUDA, which needs an NVIDIA GPU and its driver"
        try:
            onnxruntime.preload_dlls()
            session = _create(content, _CUDA)
            if _CUDA not in session.get_providers():
                return _NOT_STARTED
            results = session.run(None, trial)
        except Exception as error:  # noqa: BLE001 - any failure means the CPU
            return _failure(str(error))
        if not all(np.allclose(a, b, rtol=1e-2, atol=1e-2) for a, b in zip(results, expected, strict=True)):
            return "the trial run on CUDA gave other numbers than the CPU"
        self._session, self.on_gpu = session, True
        return ""


def _failure(message: str) -> str:
    """Why CUDA failed, without the C++ signatures that ONNX Runtime puts around the cause."""
    if _OUT_OF_MEMORY.search(message):
        return "the GPU is out of memory"
    if "cudaSetDevice" in message:
        return _NOT_STARTED
    cause = re.search(r"CU\w+ failure [^;]+", message)
    return f"the trial run on CUDA failed: {(cause[0] if cause else message).strip()[-300:]}"


def _create(content: bytes, provider: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The runner gives each core its own tile, which scales better than threads inside an operator.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # A network that refers to weights in another file finds nothing there.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    settings = {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"} if provider == _CUDA else {}
    return onnxruntime.InferenceSession(content, options, [(provider, settings)], enable_fallback=False)
