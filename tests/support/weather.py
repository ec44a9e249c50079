"""Simulated monthly weather. It needs only NumPy, so every suite can use it."""

import json
import zipfile

import numpy as np

from support import ROOT

YEARS = 16
MONTHS = [f"{2001 + index // 12}-{index % 12 + 1:02}" for index in range(12 * YEARS)]


def weather(shape=(6, 8), seed=0):
    """By name, (months, *shape) values with seasons and a little noise."""
    random = np.random.default_rng(seed)
    size = len(MONTHS), *shape
    season = np.sin(np.arange(len(MONTHS)) * np.pi / 6).reshape(-1, *[1] * len(shape))
    values = {
        "precipitation": (70 + 30 * season) * random.gamma(8, 1 / 8, size),
        "temperature": 15 + 8 * season + random.normal(0, 1, size),
        "soil_moisture": 0.3 + 0.05 * season + random.normal(0, 0.02, size),
        "ndvi": 0.5 + 0.2 * season + random.normal(0, 0.03, size),
    }
    return {name: own.astype("float32") for name, own in values.items()}


def risk_model(path, name):
    """A copy of the bundled risk model, with this name for itself, its credit and its first class."""
    with zipfile.ZipFile(ROOT / "resources/models/risk.fieldlens") as old, zipfile.ZipFile(path, "w") as new:
        card = json.loads(old.read("card.json"))
        card["name"] = card["training_data"][0]["credit"] = card["networks"]["pixels"]["classes"][0] = name
        for member in old.namelist():
            new.writestr(member, json.dumps(card) if member == "card.json" else old.read(member))
    return str(path)
