"""Small images inside a running QGIS, whose worker stays warm."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..scripts.commands import BUILD
from .scenes import scene
from .timing import FOLDER, Timing


def cases() -> Iterator[Timing]:
    chips = [scene(f"chips/{number}.tif", 512, 5 * number) for number in range(101)]
    script = Path(__file__).with_name("in_qgis.py")
    printed = subprocess.check_output([BUILD / "bin/python-qgis", script, FOLDER / "chips/out", *chips])
    first, *batch = json.loads(printed.splitlines()[-1])
    yield Timing("A 512-pixel chip in QGIS, with the worker's start", first, 0)
    yield Timing("The slowest of 100 more", max(batch), 0)
    yield Timing("Those 100 together", sum(batch), 0)
