"""Species names: one key for every spelling, synonyms, and names that are not plants."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from ....jobs.errors import InputError
from ....jobs.layer import Layer
from ...imagery.columns import identifiers
from ...imagery.tables import find_column, read_table, without_geometry
from ...run import Run

SPECIES_COLUMNS = ("species", "taxon", "species_name", "scientific_name", "species_code", "taxa", "spp", "sp")
TOTALS = frozenset({"total", "totals", "sum", "grandtotal", "subtotal"})
_NOT_PLANTS = TOTALS | {
    *(
        "bare",
        "bareground",
        "baresoil",
        "soil",
        "litter",
        "thatch",
        "rock",
        "rocks",
        "stone",
        "stones",
        "gravel",
    ),
    *("dung", "water", "deadwood", "none", "empty", "noseedlings"),
}
_MOST_LISTED = 30


def name_key(name: str) -> str:
    """Case, spacing and a final full stop never tell two species apart."""
    return re.sub(r"[\s_\u200b]", "", unicodedata.normalize("NFKC", name)).casefold().removesuffix(".")


def split_list(text: str | None) -> list[str]:
    """At semicolons, or at commas where there are none."""
    return [item.strip() for item in (text or "").split(";" if ";" in (text or "") else ",") if item.strip()]


def listed(items: Iterable[object], most: int = _MOST_LISTED) -> str:
    names = list(map(str, items))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def plot_count(count: int) -> str:
    return f"{count:,} plot{'' if count == 1 else 's'}"


class SpeciesNames:
    """Resolves the names of every table in a run alike, and remembers what it did."""

    def __init__(self, synonyms: Layer | None, exclude: str | None) -> None:
        self._accepted = _read_synonyms(synonyms) if synonyms else {}
        self._excluded = {name_key(name): name for name in split_list(exclude)}
        self._spellings: dict[str, set[str]] = {}
        self._left_out: set[str] = set()

    def accepted(self, name: str) -> str:
        return " ".join(self._accepted.get(name_key(name), name).split())

    def leaves_out(self, name: str) -> bool:
        keys = {name_key(name), name_key(self.accepted(name))}
        if is_out := bool(keys & {*_NOT_PLANTS, *self._excluded}):
            self._left_out.add(name)
        return is_out

    def keys(self, names: Sequence[str]) -> dict[str, str]:
        """The key of each name that is not left out."""
        keys = {name: name_key(self.accepted(name)) for name in names if not self.leaves_out(name)}
        for name, key in keys.items():
            self._spellings.setdefault(key, set()).add(name)
        return keys

    def spellings(self) -> dict[str, str]:
        """One spelling per key, by preference that of botanists: a capital, then small letters."""
        return {
            key: min(
                map(self.accepted, names), key=lambda name: (name != name.capitalize(), name.isupper(), name)
            )
            for key, names in self._spellings.items()
        }

    def report(self, run: Run) -> None:
        if merged := sorted(
            " = ".join(sorted(names)) for names in self._spellings.values() if len(names) > 1
        ):
            run.log(f"Read as one species: {listed(merged)}.")
        if self._left_out:
            run.log(f"Left out, as not plants or as asked: {listed(sorted(self._left_out))}.")
        met = {name_key(spelling) for name in self._left_out for spelling in (name, self.accepted(name))}
        if unmet := [name for key, name in self._excluded.items() if key not in met]:
            run.warn(f"EXCLUDE names {listed(unmet)}, which no table has. Check the spelling.")


def _read_synonyms(layer: Layer) -> dict[str, str]:
    """From the key of a name to the accepted name at the end of its chain."""
    frame = without_geometry(read_table(layer)).drop(columns="fid", errors="ignore")
    new = find_column(frame, ("accepted", "accepted_name", "new_name", "new", "to"))
    old = find_column(frame, ("synonym", "old_name", "old", "from"))
    others = [column for column in frame if column not in (old, new)]
    if frame.shape[1] < 2 or (frame.shape[1] > 2 and not (old and new)):
        raise InputError(
            f'{layer.title} needs two columns: "synonym" as written in your tables, and "accepted".'
        )
    old, new = old or others.pop(0), new or others.pop(0)
    accepted: dict[str, str] = {}
    for row, name, target in zip(frame.index, identifiers(frame[old]), identifiers(frame[new]), strict=True):
        if not (name and target):
            raise InputError(f"{layer.title}, row {row}: one of the two names is missing. Fill it in.")
        if name_key(name) == name_key(target):
            continue
        if name_key(accepted.setdefault(name_key(name), target)) != name_key(target):
            raise InputError(f'{layer.title}, row {row}: "{name}" has two accepted names. Keep one.')
    for key, target in accepted.items():
        for _ in accepted:
            if name_key(target) not in accepted:
                break
            target = accepted[name_key(target)]
        else:
            raise InputError(
                f'{layer.title}: the synonyms of "{target}" run in a circle. Keep one direction.'
            )
        accepted[key] = target
    return accepted
