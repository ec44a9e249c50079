"""What a variable is, from its usual names or from the user's word."""

import re
from dataclasses import dataclass

from ....jobs.errors import InputError

PRECIPITATION, RAIN_INDEX, TEMPERATURE, SURFACE = (
    "precipitation",
    "precipitation index",
    "temperature",
    "surface temperature",
)
NDVI, SOIL_MOISTURE, PET, PEOPLE, CROPLAND, LATITUDE = (
    "ndvi", "soil moisture", "pet", "people", "cropland", "latitude",
)  # fmt: skip
# The source that a role belongs to, whichever parameter brought it.
SOURCE_OF = {
    **dict.fromkeys((PRECIPITATION, RAIN_INDEX, TEMPERATURE, SURFACE, PET), "climate"),
    SOIL_MOISTURE: "soil",
    NDVI: "vegetation",
}
_RAIN = r"(precip\w*|rain\w*|prcp|ppt|prec|pcp|pr|tp|rr|chirps|pluie|lluvia|chuva|niederschlag)"
# The first match gives the role. Of two variables with one role, the earlier match is the better.
_ROLES = (
    (
        None,
        r"qa|qc|quality|count|err(or)?|std|stddev|days|flag|tmin|tasmin|tmmn|min temp\w*|temp\w* (2m )?min|dew\w*",
    ),
    (None, r"soil temp\w*|spe?i ?0?(9|[1-4]\d)"),
    (RAIN_INDEX, rf"spi ?0?3|{_RAIN} index ?\d*"),
    (RAIN_INDEX, r"spi( ?0?[2-6])?(?! ?\d)"),
    (RAIN_INDEX, r"spei( ?0?[1-6])?(?! ?\d)"),
    (PET, r"pet|et0|eto|potential evap\w*"),
    (PRECIPITATION, _RAIN),
    (PRECIPITATION, r"spi ?0?1"),
    (SURFACE, r"lst night"),
    (SURFACE, r"lst|surface temp\w*|skin temp\w*|skt"),
    (TEMPERATURE, r"tmax|tasmax|tmmx|max\w* temp\w*|temp\w* (2m )?max"),
    (TEMPERATURE, r"temp|temperat\w+|tmean|tavg|tas|t2m|tmp|tg"),
    (NDVI, r"ndvi"),
    (SOIL_MOISTURE, r"soil ?moi\w*|soil water|soilw|swvl\d?|sm|ssm|rzsm|swi|sma|^soil$"),
    (PEOPLE, r"people|pop|population|worldpop|inhabitants|persons"),
    (CROPLAND, r"cropland|arable|crop (share|fraction|area|percent|pct|cover|mask|ha)"),
    (LATITUDE, r"^lat$|^latitude$"),
)
_SECOND_BEST = r"night|tmax|tasmax|tmmx|max"
_STANDARD = r"z ?scores?|z|standardi[sz]ed|spe?i ?\d*|index ?\d*"
_CATEGORICAL = (
    r"categorical|land ?cover|land ?use|lulc|lc|worldcover|corine|igbp|class|type|geology|lithology"
)
LEFT_OUT = "-"


@dataclass(frozen=True)
class Meaning:
    """What a name says.

    Attributes:
        words: The name in lower case, or the user's description of it.
        rank: Lower is better, among variables of one role.
    """

    words: str
    role: str | None = None
    rank: int = 0

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.words))

    @property
    def is_standardised(self) -> bool:
        return self.role in SOURCE_OF and self.says(_STANDARD)

    @property
    def is_anomaly(self) -> bool:
        return self.is_standardised or self.says(r"anom\w*|sma")

    @property
    def is_categorical(self) -> bool:
        return self.role is None and self.says(_CATEGORICAL)


def plain(name: str) -> str:
    """Lower-case words, so that SoilMoisture and soil_moisture are one name."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold()))


def meaning_of(name: str) -> Meaning:
    bare = Meaning(plain(name))
    for rank, (role, pattern) in enumerate(_ROLES):
        if bare.says(pattern):
            return Meaning(bare.words, role, rank + len(_ROLES) * bare.says(_SECOND_BEST))
    return bare


def parse_pairs(text: str | None, parameter: str, example: str) -> dict[str, str]:
    """``name=value`` entries by plain name, with semicolons or commas between them."""
    pairs = {}
    for entry in filter(str.strip, re.split(r"[;,\n]", text or "")):
        name, _, value = (part.strip() for part in entry.rpartition("="))
        if not (name and value):
            raise InputError(
                f'{parameter} has "{entry.strip()}". Write it as {example}, with ; between entries.'
            )
        pairs[plain(re.sub(r"\.(tiff?|nc|csv)$", "", name))] = value
    return pairs
