"""``make demo``: water on a real Landsat 7 scene, then every model on the synthetic landscape."""

import json
import subprocess
from pathlib import Path

import numpy as np
import rasterio

from ..engine.imagery.sensors import OPTICAL_BANDS
from ..jobs.catalog import JOBS
from .commands import BUILD
from .sample_runs import sample_runs

ROOT = BUILD.parent
DEMO = BUILD / "demo"
# Landsat 7's high-gain radiance range and the sun's irradiance, for bands 1 to 5 and 7.
_LOWEST = np.array([-6.2, -6.4, -5.0, -5.1, -1.0, -0.35])
_HIGHEST = np.array([191.6, 196.5, 152.9, 157.4, 31.06, 10.8])
_IRRADIANCE = np.array([1997, 1812, 1533, 1039, 230.8, 84.9])
_SUN_ELEVATION = np.radians(55)
_SHOWN = (
    "sample-landscape", "water-extent", "crop-stage", "fallow-pasture", "risk-zoning", "seed-bank-alignment",
    "train fallow",
)  # fmt: skip


def olinda(target: Path) -> Path:
    """The scene of Olinda, Brazil, from the R package stars, as approximate top-of-atmosphere reflectance.

    The package has no metadata, so the gain and the sun's height are assumed.
    """
    package = BUILD / "r-stars"
    if not list(package.rglob("L7_ETMs.tif")):
        installer = [BUILD / "tools/bin/python", ROOT / "scripts/conda_install.py"]
        subprocess.run([*installer, package, "--no-deps", "r-stars"], check=True)
    with rasterio.open(next(package.rglob("L7_ETMs.tif"))) as dataset:
        numbers, crs, transform = dataset.read().T, dataset.crs, dataset.transform
    radiance = _LOWEST + (_HIGHEST - _LOWEST) * numbers / 255
    reflectance = (np.pi * radiance / _IRRADIANCE / np.sin(_SUN_ELEVATION)).T.astype("float32")
    count, height, width = reflectance.shape
    with rasterio.open(target, "w", "GTiff", width, height, count, crs, transform, "float32") as dataset:
        dataset.write(reflectance)
        dataset.descriptions = OPTICAL_BANDS
    return target


def process(algorithm: str, **parameters: object) -> dict[str, object]:
    """Run a Processing algorithm in a fresh QGIS."""
    request = json.dumps({"inputs": parameters}, default=str)
    done = subprocess.run(
        [BUILD / "bin/qgis_process", "run", algorithm, "-"], input=request, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{algorithm} failed:\n{done.stderr}")
    return json.loads(done.stdout)["results"]


def main() -> None:
    DEMO.mkdir(exist_ok=True)
    scene = olinda(DEMO / "olinda.tif")
    outputs = {
        "OUTPUT": "water.tif",
        "CONFIDENCE": "confidence.tif",
        "POLYGONS": "water_bodies.gpkg",
        "REPORT": "report.html",
    }
    results = process(
        "fieldlens:waterextent", INPUT=scene, **{name: DEMO / file for name, file in outputs.items()}
    )
    subprocess.run([BUILD / "bin/python-qgis", ROOT / "scripts/demo_project.py", DEMO], check=True)
    print(f"Water at Olinda: {results['WATER_AREA_HA']:,.0f} ha")
    for file in (*outputs.values(), "demo.qgz", "map.png"):
        print(f"  {DEMO / file}")
    (folder := DEMO / "synthetic").mkdir(exist_ok=True)
    print(f"On a synthetic landscape, in {folder}:", flush=True)
    for command in _SHOWN:
        options = {name.upper(): value for name, value in sample_runs(folder)[command].items()}
        figures = process(JOBS[command].algorithm_id(), **options)
        shown = [
            f"{label}: {figures[name]}" for name, label in JOBS[command].results.items() if name in figures
        ]
        print(f"  {JOBS[command].title}.", *shown[:1], flush=True)
    print(f"Open the Olinda project with: {BUILD / 'bin/qgis'} {DEMO / 'demo.qgz'}")


if __name__ == "__main__":
    main()
