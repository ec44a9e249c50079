"""What is installed, and proof that a model runs."""

import importlib
import importlib.metadata
import os
import platform
import sys
from typing import Any

import rasterio

from ... import __version__
from ...jobs.gpu import find_gpus
from ...jobs.setup import Doctor
from ..imagery.sensors import OPTICAL_BANDS
from ..inference.model_file import open_model
from ..run import Run
from .water.network import WaterNetwork

_PACKAGES = ("numpy", "rasterio", "geopandas", "onnxruntime", "onnxruntime-gpu", "torch", "torch-geometric")
# Algorithms load these late, so a water model that runs says nothing about them.
_LATE_IMPORTS = (
    "charset_normalizer",
    "defusedxml",
    "exactextract",
    "geopandas",
    "jinja2",
    "matplotlib",
    "pyogrio",
    "pystac_client",
    "python_calamine",
    "scipy.ndimage",
)


def examine(job: Doctor, run: Run) -> dict[str, Any]:
    versions = describe(run)
    network = WaterNetwork(open_model(None, "water"), OPTICAL_BANDS, False, job.device, run.log)
    return findings(run, network.session.device, versions)


def findings(run: Run, device: str, versions: dict[str, str]) -> dict[str, Any]:
    return {"DEVICE": device, "VERSIONS": versions, "DIAGNOSTICS": "\n".join(run.notes + run.warnings)}


def describe(run: Run) -> dict[str, str]:
    """Log the computer and the environment, and return the versions."""
    installed = {
        package.name.replace("_", "-"): package.version for package in importlib.metadata.distributions()
    }
    versions = {
        "FieldLens": __version__,
        "Python": platform.python_version(),
        "GDAL": rasterio.__gdal_version__,
    }
    versions |= {name: installed[name] for name in _PACKAGES if name in installed}
    run.log(", ".join(f"{name} {version}" for name, version in versions.items()) + ".")
    run.log(f"System: {platform.platform()}, {os.cpu_count()} cores. Environment: {sys.prefix}")
    run.log(
        f"NVIDIA GPU: {'; '.join(map(str, find_gpus())) or 'none that nvidia-smi reports'}. "
        f"CUDA_VISIBLE_DEVICES: {os.environ.get('CUDA_VISIBLE_DEVICES', 'not set')}."
    )
    if {"onnxruntime", "onnxruntime-gpu"} <= set(installed):
        run.warn("onnxruntime and onnxruntime-gpu overwrite each other. Uninstall both, and install one.")
    for module in _LATE_IMPORTS:
        importlib.import_module(module)
    return versions
