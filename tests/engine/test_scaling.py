import numpy as np

from fieldlens.engine.imagery.scaling import optical_scaling


def test_thin_crops_on_dry_land_do_not_pass_for_an_offset():
    spectrum = {"blue": 0.07, "green": 0.1, "red": 0.11, "nir": 0.3}
    for shift, offset in ((0, 0), (0.1, -0.1)):
        samples = {
            role: np.full(100, value + shift) for role, value in {**spectrum, "red": 0.11 - shift / 2}.items()
        }
        assert optical_scaling(samples, "sentinel-2").offset == offset
