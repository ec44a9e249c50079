"""The real labelled series, each with its folds."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pyogrio
from sklearn.model_selection import GroupKFold

from ....engine.imagery.indices import compute_index
from ....engine.tasks.fallow.curves import BANDS, hide_white, on_shared_days, year_days
from ....jobs.fallow import CLASSES
from ....models.agstella.views import Observed
from .. import DATA

FOLDS = 5
TULARE, CALIFORNIA, CANADA, ASIA, BRAZIL = (
    "Tulare",
    "California crops",
    "Canada",
    "Central Asia",
    "Mato Grosso",
)
# The folder, and the column of each band in the order of BANDS.
_LAYOUTS = {
    TULARE: ("tulare_landsat_2020", "- - green red nir swir1 swir2"),
    CALIFORNIA: ("california_s2_crops_2021", "- B2 B3 B4 B8 B11 B12"),
    CANADA: ("canada_s2_2017", "- B02 B03 B04 B08 B11 B12"),
    ASIA: ("central_asia_ndvi", "ndvi - - - - - -"),
    BRAZIL: ("mato_grosso_modis", "ndvi - - - nir - mir"),
}
CREDITS = [
    dict(zip(("name", "labels", "credit", "licence"), row, strict=True))
    for row in (
        (
            "Tulare County fields, Landsat, 2020",
            "real: Statewide Crop Mapping",
            "California Department of Water Resources and Land IQ; extract by Androcinus",
            "MIT, public data",
        ),
        (
            "California crop points, Sentinel-2, 2021",
            "a classifier's: Cropland Data Layer; rule-derived fallow where a point is bare all summer",
            "USDA NASS; modified Copernicus Sentinel data; extract from MCTNet",
            "open sources; the extract states none",
        ),
        (
            "Canadian survey points, Sentinel-2, 2017",
            "real: field survey",
            "Agriculture and Agri-Food Canada; ESA WorldCereal; modified Copernicus Sentinel data",
            "open sources; the extract states none",
        ),
        (
            "Uzbekistan and Tajikistan fields, NDVI, 2008 to 2018",
            "real: field survey",
            "Remelgado et al. 2020, doi:10.1038/s41597-020-00591-2",
            "CC BY 4.0",
        ),
        (
            "Mato Grosso points, MODIS, 2000 to 2016",
            "real: field visits and image interpretation",
            "Camara, Picoli et al., doi:10.1594/PANGAEA.899706",
            "CC BY 4.0",
        ),
        ("Simulated seasons and land-use maps", "simulated", "FieldLens", "GPL-3.0-or-later"),
    )
]


@dataclass(frozen=True)
class Source:
    """A set's series, with per unit its class, the name of its crop or cover, and its fold by block."""

    name: str
    observed: Observed
    classes: np.ndarray
    covers: np.ndarray
    folds: np.ndarray


@cache
def source(name: str) -> Source:
    folder, columns = DATA / "fallow" / _LAYOUTS[name][0], _LAYOUTS[name][1].split()
    units = (
        pyogrio.read_dataframe(folder / "fields.gpkg", read_geometry=False)
        if name == ASIA
        else pd.read_parquet(folder / "fields.parquet")
    )
    legend = pd.read_csv(folder / "classes.csv", dtype=str, keep_default_na=False)
    units = units.astype({"code": str}).merge(legend, on="code").query("target != 'ignore'")
    rows = pd.read_parquet(folder / "series.parquet")
    dates = pd.to_datetime(rows.month + "-15" if "month" in rows else rows.date)
    rows = rows.assign(unit=pd.Index(units.field_id).get_indexer(rows.field_id), date=dates)
    # The Canadian labels hold for 2017 only.
    rows = rows[(rows.unit >= 0) & ((dates.dt.year == 2017) | (name != CANADA))]
    numbers = rows.reindex(columns=columns).astype(float).set_axis(BANDS, axis=1)
    if columns[0] == "-":
        numbers = numbers.where((numbers != 65535) & (numbers != 0)) / 1e4
        numbers["ndvi"] = compute_index("ndvi", numbers)
    position = rows.groupby("unit").cumcount().to_numpy()
    days = np.full((position.max() + 1, len(units)), np.nan)
    values = np.full((len(days), len(BANDS), len(units)), np.nan, np.float32)
    days[position, rows.unit] = year_days(rows.date.map(pd.Timestamp.toordinal).to_numpy(), name == BRAZIL)
    values[position, :, rows.unit] = numbers.to_numpy()
    hide_white(
        values,
        [
            band if column != "-" or band == "ndvi" else ""
            for band, column in zip(BANDS, columns, strict=True)
        ],
    )
    folds = np.zeros(len(units), int)
    for fold, (_, held) in enumerate(GroupKFold(FOLDS).split(units, groups=units.block)):
        folds[held] = fold
    classes = units.target.map(CLASSES.index).to_numpy()
    return Source(name, Observed(*on_shared_days(days, values)), classes, units.name.to_numpy(), folds)


def sources() -> list[Source]:
    return [source(name) for name in _LAYOUTS]
