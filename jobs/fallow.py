"""Jobs about fallow land: the map, its model, the evidence for a contract, and change between two years."""

from __future__ import annotations

import datetime
from typing import Any, ClassVar

from .layer import Layer
from .parameters import Kind, parameter
from .shared import (
    InferenceOptions,
    PlaceOptions,
    ReportOptions,
    SeriesOptions,
    TableOptions,
    TrainingOptions,
    base_model_parameter,
    confidence_parameter,
    model_parameter,
)

CLASSES = ("none", "fallow", "pasture", "cropland")
PRITHVI_SIZES = ("300M", "300M-TL", "100M-TL", "tiny-TL", "600M", "600M-TL")


def _threshold_parameter(text: str) -> Any:
    return parameter(Kind.NUMBER, "NDVI threshold", text, 0.4, minimum=0, maximum=1, advanced=True)


class DatedFields(SeriesOptions):
    hemisphere: str | None = parameter(
        Kind.CHOICE,
        "Hemisphere",
        "Needed only for a table with no geometry and no lat column.",
        options=("north", "south"),
        advanced=True,
    )


class FallowInputs(DatedFields):
    season_start: datetime.date | None = parameter(
        Kind.DATE, "Season start", "Empty means twelve months before the end. A season may cross New Year."
    )
    season_end: datetime.date | None = parameter(
        Kind.DATE, "Season end", "Empty means twelve months after the start, or else the last date given."
    )
    land_use: Layer | None = parameter(
        Kind.RASTER,
        "Land-use map (NLCD, CDL or WorldCover)",
        "Keeps desert, rock, towns and forest out of the result, and helps to find pasture.",
    )
    land_use_codes: str | None = parameter(
        Kind.CHOICE,
        "Codes of the land-use map",
        "Needed only where its values fit more than one.",
        options=("nlcd", "cdl", "worldcover"),
        advanced=True,
    )
    embedding: Layer | None = parameter(
        Kind.LAYER,
        "AlphaEarth embedding",
        "64 bands, or a table with the columns A00 to A63. Only a model that was trained with one uses it.",
        advanced=True,
    )
    et: tuple[Layer, ...] = parameter(
        Kind.LAYERS,
        "Evapotranspiration (ET)",
        "Daily or monthly rasters, or a table with an et column, such as OpenET's.",
    )
    et_unit: str | None = parameter(
        Kind.CHOICE,
        "Unit of ET",
        "Empty means mm: each value is the total of its day or month.",
        options=("mm", "mm/day", "inches"),
        advanced=True,
    )


class FallowPasture(FallowInputs, InferenceOptions, ReportOptions):
    """Maps fallow, pasture and cropland from a season of images, and measures them by field.

    Any dates will do, with six bands or only NDVI. Land seen too seldom is unobserved, never fallow.
    Desert and bare rock look like fallow, so give fields or a land-use map.
    Check the fields that are flagged for review before you rely on the totals.
    """

    command = "fallow-pasture"
    title = "Fallow and pasture"
    runner = "engine.tasks.fallow.mapping:map_fallow"
    results: ClassVar[dict[str, str]] = {
        "FALLOW_AREA_HA": "Fallow area (ha)",
        "PASTURE_AREA_HA": "Pasture area (ha)",
        "CROPLAND_AREA_HA": "Cropland area (ha)",
        "UNOBSERVED_AREA_HA": "Unobserved area (ha)",
        "REVIEW_COUNT": "Fields to review",
    }

    crop_field: str | None = parameter(
        Kind.COLUMN,
        "Crop column",
        "Young orchards look bare. An orchard or vineyard in this column that is called fallow goes to review. "
        "It holds names, CDL codes or California DWR codes.",
        of="fields",
    )
    model: str | None = model_parameter("fallow")
    perennials: str | None = parameter(
        Kind.TEXT,
        "Further perennials",
        "Other values of the crop column that mean trees or vines, with ; between them.",
        advanced=True,
    )
    ndvi_threshold: float = _threshold_parameter(
        "The second opinion calls a field fallow if its summer NDVI stays below this."
    )
    min_dates: int | None = parameter(
        Kind.INTEGER,
        "Fewest clear dates",
        "Land seen less often is unobserved. Empty means 4, or fewer for a model that was trained on fewer.",
        minimum=1,
        advanced=True,
    )
    min_area_ha: float = parameter(
        Kind.NUMBER,
        "Smallest delineated polygon (ha)",
        "Without fields, smaller patches join their neighbour in the polygons. The raster keeps them.",
        0.5,
        minimum=0,
        advanced=True,
    )
    output: str | None = parameter(
        Kind.RASTER_OUTPUT,
        "Fallow and pasture",
        "0 none, 1 fallow, 2 pasture, 3 cropland, 255 unobserved. A table gives no raster.",
        by_default=True,
    )
    fields_output: str | None = parameter(
        Kind.VECTOR_OUTPUT,
        "Fallow and pasture by field",
        "A copy of the fields with their results. Without fields, polygons of each class.",
        by_default=True,
    )
    confidence: str | None = confidence_parameter()


class TrainFallow(FallowInputs, TrainingOptions):
    """Fine-tunes a fallow model on your own labels: fallow, pasture, cropland, none, and any classes of your own.

    Whole fields or blocks are held out, and the log compares the new model with the base on them.
    ET and precipitation together guide the training, and are not needed to map.
    """

    command = "train fallow"
    title = "Train a fallow model"
    runner = "models.tasks.fallow:train_fallow"
    classes = CLASSES
    takes_new_classes = True
    applied_by = FallowPasture

    base_model: str | None = base_model_parameter("fallow")
    precipitation: tuple[Layer, ...] = parameter(
        Kind.LAYERS, "Precipitation", "Daily or monthly rasters, or a table with a precipitation column."
    )
    neighbours: bool = parameter(
        Kind.FLAG,
        "Learn from neighbouring pixels",
        "Helps with a label raster and few dates. It needs images, and makes mapping slower.",
        False,
        advanced=True,
    )
    prithvi: str = parameter(
        Kind.CHOICE,
        "Prithvi-EO-2.0 model (paper size only)",
        "The pretrained encoder. 300M is a download of 1.3 GB.",
        "300M",
        options=PRITHVI_SIZES,
        advanced=True,
    )
    prithvi_folder: str | None = parameter(
        Kind.FOLDER,
        "Folder with the Prithvi checkpoint",
        "Empty means that it is downloaded from Hugging Face.",
        advanced=True,
    )


class FallowEvidence(DatedFields, InferenceOptions, ReportOptions):
    """Shows, for each field and month of a fallowing contract, whether it was idle, green or unobserved.

    The verdict is consistent, review or unobserved. It is never a breach: weeds and cover crops are green too.
    The report has a printable sheet per field, with dated images, the NDVI curve and the scene ids.
    """

    command = "fallow-evidence"
    title = "Fallow evidence"
    runner = "engine.tasks.fallow.evidence:gather_evidence"
    results: ClassVar[dict[str, str]] = {
        "CONSISTENT_COUNT": "Fields consistent with fallowing",
        "REVIEW_COUNT": "Fields to review",
        "UNOBSERVED_COUNT": "Unobserved fields",
    }

    group_field: str | None = parameter(
        Kind.COLUMN, "Owner column", "Areas are added up by this column and by month.", of="fields"
    )
    start: datetime.date | None = parameter(
        Kind.DATE,
        "Contract start",
        "For fields with no start of their own. Empty means the first date given.",
    )
    end: datetime.date | None = parameter(
        Kind.DATE, "Contract end", "For fields with no end of their own. Empty means the last date given."
    )
    start_field: str | None = parameter(
        Kind.COLUMN, "Contract start column", "Each field's own.", of="fields"
    )
    end_field: str | None = parameter(Kind.COLUMN, "Contract end column", "Each field's own.", of="fields")
    model: str | None = model_parameter("fallow")
    ndvi_threshold: float = _threshold_parameter("A field is green on a date when its NDVI reaches this.")
    sheets: str = parameter(
        Kind.CHOICE,
        "Fields that get a sheet in the report",
        "A report holds 500 sheets at most, with those to review first.",
        "all",
        options=("all", "review", "none"),
        advanced=True,
    )
    fields_output: str = parameter(
        Kind.VECTOR_OUTPUT,
        "Fallow evidence",
        "A copy of the fields with the verdict and a column per month.",
        required=True,
    )
    table: str | None = parameter(
        Kind.VECTOR_OUTPUT,
        "Areas by owner and month",
        "Idle, green and unobserved area under contract.",
        by_default=True,
    )


class LandUseChange(PlaceOptions, TableOptions, ReportOptions):
    """Compares two results of Fallow and pasture: what became fallow, what came back, and how much.

    Give two class rasters, or two field layers with the same ids. Land unobserved in either year is not change.
    """

    command = "land-use-change"
    title = "Land-use change"
    runner = "engine.tasks.land_use_change:map_change"
    results: ClassVar[dict[str, str]] = {
        "CHANGED_AREA_HA": "Changed area (ha)",
        "NEWLY_FALLOW_AREA_HA": "Newly fallow area (ha)",
        "NO_LONGER_FALLOW_AREA_HA": "No longer fallow area (ha)",
    }

    before: Layer = parameter(Kind.LAYER, "Earlier result", "A class raster or a field layer.", required=True)
    after: Layer = parameter(Kind.LAYER, "Later result", "Of the same kind.", required=True)
    zones: Layer | None = parameter(Kind.POLYGONS, "Zones", "Gives the table per zone, such as per district.")
    zone_field: str | None = parameter(
        Kind.COLUMN, "Zone name column", "Empty means name or id, or else the row number.", of="zones"
    )
    output: str | None = parameter(
        Kind.RASTER_OUTPUT,
        "Land-use change",
        "From rasters: 10 x the earlier class + the later one, so 31 is cropland to fallow.",
        by_default=True,
    )
    fields_output: str | None = parameter(
        Kind.VECTOR_OUTPUT,
        "Land-use change by field",
        "From field layers: a copy of the later one, with the change.",
        by_default=True,
    )
    table: str | None = parameter(
        Kind.VECTOR_OUTPUT, "From-to areas", "A row per zone and pair of classes.", by_default=True
    )
