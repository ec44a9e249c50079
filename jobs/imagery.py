"""Jobs that make a series for the other algorithms."""

from __future__ import annotations

import datetime
from typing import ClassVar

from .errors import InputError
from .layer import Layer
from .parameters import Extent, Kind, parameter
from .shared import ImageryOptions

_SERIES_HELP = "One GeoTIFF with a band per date and colour, cloud as nodata."


class SeriesOutput(ImageryOptions):
    results: ClassVar[dict[str, str]] = {"DATE_COUNT": "Number of dates"}

    interval: str = parameter(
        Kind.CHOICE,
        "Dates to write",
        "acquisition keeps every real date, which suits the models best. month writes monthly medians.",
        "acquisition",
        options=("acquisition", "month"),
    )
    fill_gaps: bool = parameter(
        Kind.FLAG,
        "Fill cloudy months",
        "Interpolates up to two months, and fits a seasonal curve beyond. Filled pixels are flagged, "
        "and FieldLens never counts them as observed.",
        False,
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fill_gaps and self.interval != "month":
            raise InputError("FILL_GAPS fills monthly composites. Set INTERVAL to month as well.")


class PrepareImagery(SeriesOutput):
    """Turns downloaded products into one masked, dated reflectance series that every other algorithm accepts.

    It finds the bands, scale, offset, date and cloud mask of each product, mosaics tiles of one day, and
    aligns sensors on the finest grid. Archives need not be unpacked.
    """

    command = "prepare-imagery"
    title = "Prepare imagery"
    runner = "engine.tasks.prepare:prepare_imagery"

    inputs: tuple[Layer, ...] = parameter(
        Kind.FILES, "Files or archives", "Any one band of each product, or its zip, tar or folder."
    )
    folder: str | None = parameter(Kind.FOLDER, "Or a folder of products", "Everything in it, at any depth.")
    output: str = parameter(Kind.RASTER_OUTPUT, "Prepared series", _SERIES_HELP, required=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.inputs and not self.folder:
            raise InputError("Choose files in INPUTS, or a FOLDER of products.")


class DownloadImagery(SeriesOutput):
    """Downloads a masked, dated series of an area from a STAC catalogue.

    Only the needed bands and the pixels of your area are fetched. If a download is interrupted, run it again
    and it continues.
    """

    command = "download-imagery"
    title = "Download imagery"
    runner = "engine.tasks.download:download_imagery"
    results: ClassVar[dict[str, str]] = {**SeriesOutput.results, "SCENE_COUNT": "Number of scenes"}

    area: Layer | None = parameter(Kind.POLYGONS, "Area", "The polygons to cover.")
    extent: Extent | None = parameter(
        Kind.EXTENT, "Or a rectangle", "Without a coordinate system, in degrees."
    )
    start: datetime.date | None = parameter(
        Kind.DATE, "First day", "Empty means 30 days before the last day."
    )
    end: datetime.date | None = parameter(Kind.DATE, "Last day", "Empty means today.")
    collection: str = parameter(
        Kind.CHOICE,
        "Imagery",
        "sentinel-1 is terrain-corrected radar, and dem is the Copernicus 30 m elevation model.",
        "sentinel-2",
        options=("sentinel-2", "landsat", "sentinel-1", "dem"),
    )
    max_cloud: float = parameter(
        Kind.NUMBER, "Most cloud in a scene (%)", "Cloudier scenes are skipped.", 80.0, minimum=0, maximum=100
    )
    list_only: bool = parameter(Kind.FLAG, "Only list the scenes", "Logs what would be fetched.", False)
    catalog: str | None = parameter(
        Kind.TEXT,
        "Catalogue",
        "earth-search, planetary-computer, or the URL of a STAC API. Empty means Earth Search, or Planetary "
        "Computer for Landsat and Sentinel-1, which Earth Search does not offer openly.",
        advanced=True,
    )
    collection_id: str | None = parameter(
        Kind.TEXT, "Collection id", "For a catalogue that has its own name for the collection.", advanced=True
    )
    output: str | None = parameter(Kind.RASTER_OUTPUT, "Downloaded series", _SERIES_HELP, by_default=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.area and not self.extent:
            raise InputError("Choose where to download: set AREA or EXTENT.")
        if not self.output and not self.list_only:
            raise InputError("OUTPUT (Downloaded series) is required, unless LIST_ONLY is set.")
        if self.start and self.end and self.start > self.end:
            raise InputError(f"START ({self.start}) is after END ({self.end}).")
