"""What sampled numbers say about their scale and offset. Rasters and tables share these rules."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from .sensors import INDEX_BANDS, RADAR_BANDS

Samples = dict[str, np.ndarray]
SENTINEL_SCALE, SENTINEL_OFFSET = 1e-4, -0.1
LANDSAT_SCALE, LANDSAT_OFFSET = 2.75e-5, -0.2
OFFSET_BEGAN = date(2022, 1, 25)
MODIS_INDEX_FILL = -3000.0
# With Sentinel-2's offset in the pixels, black is 0.1. Noise and over-correction reach a little below.
_DARKEST_WITH_OFFSET, _DARKEST_MEDIAN_WITH_OFFSET = 0.08, 0.095


@dataclass(frozen=True)
class Scaling:
    """``value = number * scale + offset``, and why.

    Attributes:
        proven: Whether more samples could not change it.
        doubt: Set where the pixels cannot decide. The scaling is then only the likeliest.
        harmless: Whether the doubt cannot change a map, as under unbroken cloud.
    """

    scale: float
    offset: float
    reason: str
    is_power: bool = False
    proven: bool = True
    doubt: str = ""
    harmless: bool = False


def family(role: str) -> str:
    """Bands of one family share a scale."""
    return "radar" if role in RADAR_BANDS else "index" if role in INDEX_BANDS else "optical"


def _pooled(samples: Samples, *quantiles: float) -> np.ndarray:
    return np.quantile(np.concatenate(list(samples.values())), quantiles)


def _unknown(doubt: str) -> Scaling:
    return Scaling(1, 0, "", proven=False, doubt=doubt)


def has_dark_pixels(reflectance: Samples) -> bool:
    """Whether some pixels are too dark to hold Sentinel-2's offset. Of blue, which shadows over-correct, most."""
    # Dry farmland has no other dark band, and its thin crops would pass for dense ones under the offset.
    if "blue" in reflectance and np.median(reflectance["blue"]) < _DARKEST_MEDIAN_WITH_OFFSET:
        return True
    bands = [values for role, values in reflectance.items() if role != "blue" or len(reflectance) == 1]
    return any(np.mean(values < _DARKEST_WITH_OFFSET) > 0.01 for values in bands)


def shows_offset(reflectance: Samples) -> bool:
    """Whether nothing is dark although there is water or dense vegetation, which always are."""
    if has_dark_pixels(reflectance) or not {"red", "nir"} <= set(reflectance):
        return False
    red, nir = reflectance["red"], reflectance["nir"]
    # Thin crops on bright soil look like dense ones under the offset, except that they are not green.
    is_green = reflectance["green"] > red if "green" in reflectance else nir - red > 0.28
    # Haze lifts every band too, but makes vegetation bluer than green. So does the clear sky, by 0.06 and more.
    blue = reflectance.get("blue", red)
    is_clear = (blue < reflectance.get("green", 1)) & (blue > 0.1) | (blue > 0.16)
    vegetation = (red < 0.17) & (nir - red > 0.18) & is_green & is_clear
    water = (nir < 0.15) & (nir < reflectance.get("green", red) + 0.01)
    return bool(np.mean(vegetation | water) > 0.005)


def offset_by_pixels(samples: Samples, scale: float) -> Scaling:
    """For numbers on Sentinel-2's scale: do they still hold its offset?"""
    reflectance = {role: values * scale for role, values in samples.items()}
    if has_dark_pixels(reflectance):
        return Scaling(scale, 0, "dark pixels show that there is no offset")
    if shows_offset(reflectance):
        return Scaling(scale, SENTINEL_OFFSET, "even water and vegetation lie above 0.1", proven=False)
    visible = [reflectance[role] for role in ("blue", "red") if role in reflectance]
    overcast = (
        len(visible) == 2
        and np.quantile(visible[0], 0.05) > 0.22
        and np.median(visible[1] / visible[0]) < 1.1
    )
    doubt = (
        "has no dark pixels to show whether it holds Sentinel-2's offset. Set OFFSET to -0.1 for a Sentinel-2 "
        "product processed since 2022, or to 0 for an Earth Engine or Earth Search export or another sensor"
    )
    return Scaling(scale, 0, "nothing shows an offset", proven=False, doubt=doubt, harmless=bool(overcast))


def _is_white(samples: Samples) -> bool:
    """Whether the visible bands and the near-infrared are alike everywhere, as they are not on land."""
    bands = [values for role, values in samples.items() if not role.startswith("swir")]
    return len(bands) > 1 and bool(np.quantile(np.ptp(bands, axis=0), 0.98) < 1500)


def optical_scaling(samples: Samples, sensor: str) -> Scaling:
    """Recognise reflectance that no metadata describes."""
    low, median, high = _pooled(samples, 0.002, 0.5, 0.99)
    may_have_offset = sensor in ("sentinel-2", "generic")
    if high <= 2:
        scaling = offset_by_pixels(samples, 1)
        # Whoever converted to reflectance is trusted, unless the pixels show the offset.
        if not may_have_offset or scaling.doubt:
            return Scaling(1, 0, "the values are reflectance", proven=not may_have_offset)
        return scaling
    remedy = "not reflectance. Keep the product's metadata file beside it, or set SCALE and OFFSET"
    if high <= 255:
        return _unknown(f"holds uncalibrated numbers (0 to {high:.0f}), {remedy}")
    # Level 2 stores black as 7273, and Level 1 as 5000. Cloud can be that bright on any scale, but not dark.
    darkest = min(np.quantile(values, 0.02) for values in samples.values())
    if sensor.startswith("landsat") or sensor == "generic":
        if sensor == "generic" and darkest > 4500 and _is_white(samples):
            doubt = f"is evenly bright ({low:.0f} to {high:.0f}), like thick cloud or Landsat's open sea. Set SCALE"
            return Scaling(1, 0, "", proven=False, doubt=doubt)
        if 6900 < darkest < 10500 and (median > 7500 or sensor != "generic"):
            return Scaling(
                LANDSAT_SCALE, LANDSAT_OFFSET, "the range of Landsat Collection 2 Level 2", proven=False
            )
        if darkest > 4500:
            return _unknown(f"holds uncalibrated numbers ({low:.0f} to {high:.0f}), {remedy}")
    if median > 15000:
        return _unknown(f"holds uncalibrated numbers ({low:.0f} to {high:.0f}), {remedy}")
    if may_have_offset:
        return offset_by_pixels(samples, SENTINEL_SCALE)
    return Scaling(SENTINEL_SCALE, 0, "the range of reflectance x 10,000")


def index_scaling(samples: Samples) -> Scaling:
    low, high = _pooled(samples, 0.02, 0.98)
    if max(-low, high) <= 1.5:
        return Scaling(1, 0, "the values lie between -1 and 1")
    if 1000 < max(-low, high) <= 15000:
        return Scaling(1e-4, 0, "the range of an index x 10,000")
    return _unknown(
        f"has index values from {low:g} to {high:g}. Set SCALE and OFFSET to bring them between -1 and 1"
    )


def radar_scaling(samples: Samples) -> Scaling:
    (median,) = _pooled(samples, 0.5)
    if -45 < median < -1:
        return Scaling(1, 0, "the values are in dB")
    # As power, VH over -10 dB or VV over -4 dB is brighter than any landscape but a city centre.
    too_bright = any(np.median(values) > (0.1 if role == "vh" else 0.4) for role, values in samples.items())
    if 0 < median < 2 and not too_bright:
        return Scaling(1, 0, "the values are linear power, read as dB", is_power=True)
    return _unknown(
        f"is not backscatter in dB or linear power (its median is {median:g}). Raw Sentinel-1 GRD and amplitude must "
        "be calibrated first: use Download imagery, ASF HyP3, Earth Engine or SNAP. For scaled dB, set SCALE"
    )


def infer_scaling(samples: Samples, sensor: str) -> Scaling:
    """The scaling of bands of one family, from their stored numbers alone."""
    kind = family(next(iter(samples)))
    if kind == "optical":
        return optical_scaling(samples, sensor)
    return radar_scaling(samples) if kind == "radar" else index_scaling(samples)


def told_scaling(samples: Samples, scale: float | None, offset: float | None, otherwise: Scaling) -> Scaling:
    """Apply SCALE and OFFSET, taking whichever is not set from the other evidence."""
    kind = family(next(iter(samples)))
    if scale is None:
        scale = otherwise.scale
    elif offset is None and kind == "optical" and not np.isclose(scale, otherwise.scale):
        known = offset_by_pixels(samples, scale).offset if np.isclose(scale, SENTINEL_SCALE) else 0
        offset = LANDSAT_OFFSET if np.isclose(scale, LANDSAT_SCALE) else known
    offset = otherwise.offset if offset is None else offset
    scaled = {role: values * scale + offset for role, values in samples.items()}
    if kind == "radar":
        check = radar_scaling(scaled)
        return Scaling(scale, offset, "as set", check.is_power, doubt=check.doubt)
    (median,) = _pooled(scaled, 0.5)
    if not (-1 if kind == "index" else -0.05) <= median <= 1.5:
        return _unknown(
            f"has a median of {median:g} with a scale of {scale:g} and an offset of {offset:g}, which is impossible. "
            "Check SCALE and OFFSET: the value is the stored number x SCALE + OFFSET"
        )
    return Scaling(scale, offset, "as set")
