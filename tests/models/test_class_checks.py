from types import SimpleNamespace

import numpy as np
import pytest

from fieldlens.jobs.errors import InputError
from fieldlens.models.training.classes import check_classes


def test_empty_and_tiny_classes_are_reported_before_training():
    said = []
    run, names = SimpleNamespace(log=said.append, warn=said.append), ["rice", "rye", "oats"]
    codes, places, clear = np.repeat([0, 1], [30, 2]), np.arange(32), np.ones(32, bool)
    check_classes(codes, places, names, run, clear)
    assert '"rye" is labelled in only 2 places' in said[1] and "no labels of oats" in said[2]
    for visible, message in (
        (31, '"rye" is labelled in one place'),
        (30, 'Every label of "rye" is under cloud'),
    ):
        with pytest.raises(InputError, match=message):
            check_classes(codes, places, names, run, places < visible)
