"""Start the command line or the worker: ``python -I <this file> ...``."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    # The plugin's folder may have any name, and its parent must stay off the import path.
    spec = importlib.util.spec_from_file_location("fieldlens", Path(__file__).with_name("__init__.py"))
    if spec and spec.loader:
        sys.modules["fieldlens"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["fieldlens"])
    sys.exit(importlib.import_module("fieldlens.worker.cli").main())
