"""Recipes that retrain the bundled models through the product's own training code."""

import os
from pathlib import Path

DATA = Path(os.environ.get("FIELDLENS_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
