"""Band names, and the sensor table that gives them their roles."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field

from ...jobs.home import RESOURCES

OPTICAL_BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
RADAR_BANDS = ("vv", "vh")
INDEX_BANDS = ("ndvi", "evi")
ROLES = OPTICAL_BANDS + RADAR_BANDS + INDEX_BANDS

TABLE = tomllib.loads((RESOURCES / "sensors.toml").read_text(encoding="utf-8"))
_SPELLINGS = "|".join(f"(?P<{name}>{pattern})" for name, pattern in TABLE["spellings"].items())
_NAME = re.compile(
    rf"(?<![a-z0-9])(?:(?:s[rt]_)?b0?(?P<number>8a|1[0-2]|[1-9])|(?:{_SPELLINGS})(?:.reflectance)?)(?![a-z0-9])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sensor:
    """One entry of ``resources/sensors.toml``, which explains the fields."""

    key: str
    title: str
    pattern: str = ""
    aliases: list[str] = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)
    names: str = ""
    stacks: dict[str, str] = field(default_factory=dict)
    scene: str | None = None
    scale: float | None = None
    offset: float | None = None

    def assign(self, names: Collection[str]) -> dict[str, str]:
        """The band name that plays each role, among ``names``."""
        found = {}
        for role in ROLES:
            options = [role, *self.roles.get(role, []), *["nir_narrow"] * (role == "nir")]
            if name := next((option for option in options if option in names), None):
                found[role] = name
        return found


SENSORS = [Sensor(key, **entry) for key, entry in TABLE["sensors"].items()]
GENERIC = Sensor("generic", "named bands")


def split_band_name(text: str) -> tuple[str | None, str]:
    """The last band name in a text, in the table's spelling, and the text without it."""
    matches = list(_NAME.finditer(text))
    if not matches:
        return None, text
    match = matches[-1]
    spelled = (name for name in TABLE["spellings"] if match[name])
    name = f"b{match['number'].lower()}" if match["number"] else next(spelled)
    return name, text[: match.start()] + text[match.end() :]


def is_numbered(name: str) -> bool:
    return re.fullmatch(r"b\d+a?", name) is not None


def sensor_called(text: str) -> Sensor | None:
    """The sensor that a user means by ``landsat-8`` or ``Sentinel 2``."""
    wanted = re.sub(r"[\W_]", "", text.lower())
    return next((s for s in SENSORS if wanted in [key.replace("-", "") for key in (s.key, *s.aliases)]), None)


def sensor_in(*texts: str) -> Sensor | None:
    """The sensor that the first telling text gives away."""
    return next((s for text in texts for s in SENSORS if re.search(s.pattern, text, re.IGNORECASE)), None)


def sensor_with(names: Collection[str]) -> Sensor | None:
    """The sensor that band names alone imply, or None where they could mean several."""
    numbered = {name for name in names if is_numbered(name)}
    if not numbered or {"red", "nir"} <= set(names):
        return GENERIC
    if set(names) == {f"b{number + 1}" for number in range(len(names))}:
        return None  # Many programs number bands this way, whatever they hold.
    telling = numbered | set(names) & {"scl", "qa60", "qa_pixel"}
    possible = [sensor for sensor in SENSORS if telling <= set(sensor.names.split())]
    usable = [
        sensor for sensor in possible if set(OPTICAL_BANDS[:4]) <= set(sensor.assign(names))
    ] or possible
    exact = [sensor for sensor in usable if numbered <= set(sensor.assign(names).values())] or usable
    return exact[0] if len(exact) == 1 else None
