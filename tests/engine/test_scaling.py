import numpy as np
import pytest

from fieldlens.engine.imagery.scaling import optical_scaling


@pytest.mark.parametrize(
    ("spectrum", "has_offset"),
    [
        ({"blue": 0.07, "green": 0.1, "red": 0.11, "nir": 0.3}, False),  # thin crops on bright soil
        ({"blue": 0.1, "green": 0.13, "red": 0.15, "nir": 0.35}, False),
        ({"red": 0.11, "nir": 0.3}, False),
        ({"blue": 0.135, "green": 0.12, "red": 0.09, "nir": 0.33}, False),  # haze over forest
        ({"blue": 0.125, "green": 0.15, "red": 0.13, "nir": 0.42}, True),
        ({"blue": 0.185, "green": 0.175, "red": 0.145, "nir": 0.4}, True),  # top of the atmosphere
        ({"red": 0.13, "nir": 0.5}, True),
    ],
)
def test_only_dense_vegetation_reveals_the_offset(spectrum, has_offset):
    samples = {role: np.full(100, value) for role, value in spectrum.items()}
    assert optical_scaling(samples, "sentinel-2").offset == -0.1 * has_offset
