"""The figures of docs/fallow.md that the bundled model's card does not hold: ``studies.py [NAME...]``."""

import json
import sys

import torch

from .ablations import on_real_sets, on_simulated_data
from .dakota import dakota
from .few_labels import few_labels

STUDIES = {
    "dakota": dakota,
    "few-labels": few_labels,
    "ablations": on_real_sets,
    "simulated": on_simulated_data,
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or STUDIES:
        print(json.dumps({name: STUDIES[name]()}, indent=1), flush=True)
