"""Which band of a file is which: from its descriptions, its file name or the BANDS setting."""

import posixpath
import re
from collections.abc import Sequence

from ...jobs.errors import InputError
from .band import Band
from .dates import readings
from .masks import MASKS
from .products import file_of, split_file_name
from .sensors import ROLES, SENSORS, Sensor, sensor_called, sensor_in, split_band_name

_SKIP = ("", "-", "_", "x", "skip", "none")
REMEDY = (
    "Set BANDS to the bands in file order, such as blue,green,red,nir, or to the sensor, such as landsat-8."
)


def name_bands(bands: Sequence[Band], setting: str | None) -> list[str | None]:
    """The name of each band of one layer, or None for a band that is not used."""
    own = [split_band_name(band.label)[0] for band in bands]
    dated = all(band.when or readings(band.label) for band in bands)
    from_file = split_file_name(bands[0].source)[0] if len(bands) == 1 or dated else None
    if split_file_name(bands[0].source)[0] == "udm2":
        return ["udm2"] + [None] * (len(bands) - 1)
    sensor = sensor_called(setting or "")
    # A mask keeps its name, and so does each file of a product that comes as one file per band.
    if setting and not sensor and not (from_file and (from_file in MASKS or re.search("[,;]", setting))):
        return _as_told(bands, own, setting)
    if any(own):
        return own
    per_band = len(bands) == 1 or len({(band.when, band.label) for band in bands}) > 1
    if from_file and per_band:
        return [from_file] * len(bands)
    return _by_count(bands, sensor)


def refuse_pictures(bands: Sequence[Band]) -> None:
    names = {split_band_name(band.label)[0] for band in bands}
    is_rgb = len(bands) == 3 and bands[0].dtype == "uint8" and names <= {None, "red", "green", "blue"}
    if is_rgb and not any(readings(band.label) for band in bands):
        raise InputError(
            f"{bands[0].title} is an RGB picture: it has display colours and no near-infrared band. "
            "Use a multispectral satellite image, for example from Download imagery."
        )


def _by_count(bands: Sequence[Band], sensor: Sensor | None) -> list[str | None]:
    # Only a product that always has one order is trusted by its file name.
    by_name = sensor_in(posixpath.basename(file_of(bands[0].source)))
    sensor = sensor or (by_name if by_name and by_name.scene else None)
    if sensor and str(len(bands)) in sensor.stacks:
        return list(sensor.stacks[str(len(bands))].split())
    return [None] * len(bands)


def _as_told(bands: Sequence[Band], own: list[str | None], setting: str) -> list[str | None]:
    entries = [
        entry.strip() for entry in re.split("[,;]" if re.search("[,;]", setting) else r"\s+", setting.strip())
    ]
    if "=" in setting:
        return _by_number(bands, own, entries)
    names = [None if entry.lower() in _SKIP else _known(entry) for entry in entries]
    if len(names) == len(bands):
        return names
    # Fewer names than bands choose among bands that are already named.
    if any(own) and all(name in own or name in ROLES for name in names) and len(names) > 1:
        return own
    if len(bands) % len(names) == 0 and all(band.when or readings(band.label) for band in bands):
        return names * (len(bands) // len(names))
    raise InputError(
        f"BANDS lists {len(names)} bands, but {bands[0].title} has {len(bands)}. "
        "List them all, with - for one to skip, or give numbers such as green=3,nir=8."
    )


def chosen_bands(setting: str | None) -> set[str] | None:
    """The names and roles that a BANDS list restricts the input to, if it is such a list."""
    if not setting or "=" in setting or sensor_called(setting):
        return None
    return {name for entry in re.split(r"[,;\s]+", setting) if (name := split_band_name(entry)[0])}


def _by_number(bands: Sequence[Band], own: list[str | None], entries: list[str]) -> list[str | None]:
    names = [name if name in MASKS else None for name in own]
    for entry in entries:
        name, _, place = (part.strip() for part in entry.partition("="))
        matches = [
            i for i, band in enumerate(bands) if place.lower() in (str(band.index), band.label.lower())
        ]
        if not matches:
            raise InputError(f'BANDS has "{entry}", but {bands[0].title} has bands 1 to {len(bands)}.')
        names[matches[0]] = _known(name)
    return names


def _known(entry: str) -> str:
    name = split_band_name(entry)[0]
    if not name:
        raise InputError(
            f'BANDS has "{entry}", which is not a band name. Use {", ".join(ROLES)}, a sensor\'s own names such as '
            f"B8A, - to skip a band, or one of {', '.join(sensor.key for sensor in SENSORS)}."
        )
    return name
