"""``make bench``, or ``make bench ONLY="water imagery"``. A suite is a module here with a ``cases`` function."""

import importlib
import sys
from pathlib import Path

from ..engine.inference.tiling import cores
from .timing import FOLDER

SUITES = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "\ndef cases(" in path.read_text()
)

if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(f"{cores()} cores")
    for suite in sys.argv[1:] or SUITES:
        print(f"\n| {suite} | Seconds | Peak MB | Ratio |\n|---|---:|---:|---|")
        for case in importlib.import_module(f"{__package__}.{suite}").cases():
            print(case, flush=True)
