"""The variables in the five sources' layers."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import PurePath

from ....jobs.errors import InputError
from ....jobs.layer import Layer
from ....jobs.risk import RiskInputs
from ...imagery.band import Band, list_bands, require_georeferencing
from ...imagery.dates import read_dates, without_date
from ...imagery.inputs import is_table
from ...run import Run
from .features import SOURCES
from .names import LEFT_OUT, SOURCE_OF, Meaning, meaning_of, parse_pairs, plain
from .variable import Variable

_YEAR_MONTH = re.compile(r"(?<!\d)((?:19|20)\d\d)[.m]?(0[1-9]|1[0-2])(?![\d.]?\d)", re.IGNORECASE)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
Namer = Callable[[str, str], Meaning]


def layer_name(layer: Layer) -> str:
    return re.sub(r"\.[a-zA-Z]\w{1,4}$", "", layer.name or layer.sublayer or PurePath(layer.source).name)


def open_variables(job: RiskInputs, run: Run) -> list[Variable]:
    """Every variable that is not left out. A layer given as several sources is read once."""
    layers: dict[Layer, list[str]] = defaultdict(list)
    for source in SOURCES:
        for layer in getattr(job, source):
            layers[layer].append(source)
    if not layers:
        raise InputError(
            "There is no source. Give at least one of CLIMATE, SOIL, VEGETATION, CROP and PRESSURE."
        )
    told = parse_pairs(job.variables, "VARIABLES", "RR=precipitation")
    known: set[str] = set()

    def name_it(name: str, layer: str) -> Meaning:
        """``layer`` is its layer's name where that holds no other variable."""
        known.update((plain(name), plain(layer)))
        if word := told.get(plain(name)) or told.get(plain(layer)):
            return Meaning(LEFT_OUT) if word == LEFT_OUT else replace(meaning_of(word), rank=-1)
        own, wider = meaning_of(name), meaning_of(layer)
        return wider if not own.role and (wider.role or wider.is_categorical) else own

    variables = []
    for source in SOURCES:
        own = [layer for layer, sources in layers.items() if sources[0] == source]
        if parquet := [layer for layer in own if layer.source.lower().endswith(".parquet")]:
            raise InputError(f"{parquet[0].title} is a Parquet file, which cannot be read. Export it as CSV.")
        variables += raster_variables([layer for layer in own if not is_table(layer)], source, job, name_it)
        for layer in filter(is_table, own):
            # This imports pandas, which a raster run can do without.
            from .table_sources import table_variables

            variables += table_variables(layer, source, job, name_it)
    if unknown := sorted(set(told) - known):
        names = ", ".join(dict.fromkeys(variable.name for variable in variables))
        raise InputError(f'VARIABLES names "{unknown[0]}", which no source has. They have: {names}.')
    run.outputs.protect({path for variable in variables for band in variable.bands for path in band.files})
    return [
        replace(variable, source=SOURCE_OF.get(variable.role or "", variable.source))
        for variable in variables
        if variable.meaning.words != LEFT_OUT
    ]


def _bare(text: str) -> str:
    return re.sub(
        r"^(band|b|layer)?[ _]?\d*$", "", _YEAR.sub("", without_date(text)).strip(" _-."), flags=re.I
    )


def raster_variables(layers: list[Layer], source: str, job: RiskInputs, name_it: Namer) -> list[Variable]:
    """Bands grouped by name. A date is on the time axis, in the band's name, or in the layer's."""
    found: list[tuple[Band, str, str, list[str]]] = []
    for layer in layers:
        bands, title = list_bands(layer), _YEAR_MONTH.sub(r"\1-\2", layer_name(layer))
        if not bands:
            raise InputError(f"{layer.title} has no raster bands. Choose another layer.")
        require_georeferencing(bands[0])
        labels = [_YEAR_MONTH.sub(r"\1-\2", band.label) for band in bands]
        names = [_bare(label) or _bare(title) or source for label in labels]
        whole = _bare(title) if len(set(names)) == 1 else ""
        found += [
            (b, name, whole, [b.when, label, title])
            for b, name, label in zip(bands, names, labels, strict=True)
        ]
    dates = read_dates({text for *_, texts in found for text in texts}, job.date_order, source.upper())
    groups: dict[tuple[str, Meaning], list[tuple[date | None, Band]]] = defaultdict(list)
    meanings = {(name, whole): name_it(name, whole) for name, whole in {entry[1:3] for entry in found}}
    for band, name, whole, texts in found:
        years = [date(int(year), 1, 1) for text in texts for year in _YEAR.findall(text)]
        day = next(filter(None, [*(dates[text] for text in texts), *years]), None)
        groups[name, meanings[name, whole]].append((day, band))
    return [_raster_variable(name, source, meaning, own) for (name, meaning), own in groups.items()]


def _raster_variable(
    name: str, source: str, meaning: Meaning, dated: list[tuple[date | None, Band]]
) -> Variable:
    title = dated[0][1].title
    if len(dated) == 1 and not (dated[0][0] and meaning.role in SOURCE_OF):
        return Variable(name, source, title, meaning, bands=(dated[0][1],))
    # Tiles of one date are joined, but two bands on one grid must differ in date.
    distinct = {(day, band.grid) for day, band in dated if day}
    if len(distinct) < len(dated) and meaning.words != LEFT_OUT:
        raise InputError(
            f'{title} has {len(dated)} bands or files of "{name}", and not each has a date of its own. Put dates such '
            "as 2021-07 in the band or file names, or set them under Temporal in the layer's properties."
        )
    days, bands = zip(
        *sorted(((day or date.min, band) for day, band in dated), key=lambda pair: pair[0]), strict=True
    )
    return Variable(name, source, title, meaning, days, bands)
