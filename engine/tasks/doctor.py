"""What is installed, and proof that a model runs."""

import importlib.metadata
import os
import platform
from typing import Any

import rasterio

from ... import __version__
from ...jobs.setup import Doctor
from ..imagery.sensors import OPTICAL_BANDS
from ..inference.model_file import open_model
from ..run import Run
from .water_network import WaterNetwork

_PACKAGES = ("numpy", "rasterio", "geopandas", "onnxruntime", "onnxruntime-gpu", "torch", "torch-geometric")


def examine(job: Doctor, run: Run) -> dict[str, Any]:
    installed = {
        package.name.replace("_", "-"): package.version for package in importlib.metadata.distributions()
    }
    versions = {
        "FieldLens": __version__,
        "Python": platform.python_version(),
        "GDAL": rasterio.__gdal_version__,
    }
    versions |= {name: installed[name] for name in _PACKAGES if name in installed}
    run.log(
        f"System: {platform.platform()}. CUDA_VISIBLE_DEVICES: {os.environ.get('CUDA_VISIBLE_DEVICES', 'not set')}."
    )
    run.log(", ".join(f"{name} {version}" for name, version in versions.items()) + ".")
    network = WaterNetwork(open_model(None, "water"), OPTICAL_BANDS, False, job.device, run.log)
    return {"DEVICE": network.session.device, "VERSIONS": versions}
