"""Finding scenes in a STAC catalogue."""

import json
import re
import threading
import time
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import shapely
from pystac import STACError
from pystac_client import Client
from pystac_client.errors import ClientTypeError
from pystac_client.exceptions import APIError
from pystac_client.stac_api_io import StacApiIO
from pystac_client.warnings import PystacClientWarning
from urllib3 import Retry

from ...jobs.errors import DownloadError, InputError
from .grid import Bounds
from .masks import MASKS
from .metadata import MALFORMED, Declared, from_stac_item
from .sensors import GENERIC, sensor_in, split_band_name

MOST_SCENES, _MOST_REPLY_BYTES = 5000, 100 << 20
ELEVATION = "elevation"
URLS = {
    "earth-search": "https://earth-search.aws.element84.com/v1",
    "planetary-computer": "https://planetarycomputer.microsoft.com/api/stac/v1",
}
# Each collection's id, and the catalogue that offers it openly.
COLLECTIONS = {
    "sentinel-2": ("sentinel-2-l2a", "earth-search"),
    "landsat": ("landsat-c2-l2", "planetary-computer"),
    "sentinel-1": ("sentinel-1-rtc", "planetary-computer"),
    "dem": ("cop-dem-glo-30", "earth-search"),
}
_PLANETARY_PATH = "/api/stac/v1"
# The one bucket that Earth Search names by s3:// although it is open.
_OPEN_BUCKET = re.compile(r"^s3://(copernicus-dem-\d+m)/")
_TIMEOUT_S, _TOKEN_MARGIN_S = 60, 300


@dataclass(frozen=True)
class Item:
    """One scene. ``links`` holds the unsigned URL of each band and mask that FieldLens uses."""

    id: str
    day: date
    cloud: float | None
    links: dict[str, str]
    declared: Declared


class Catalogue:
    """A STAC API, by its name in URLS or its address."""

    def __init__(self, name: str) -> None:
        self.url = URLS.get(name.lower(), name).rstrip("/")
        if not self.url.lower().startswith(("http://", "https://")):
            raise InputError(
                f'CATALOG is "{name}". Use {", ".join(URLS)}, or an address that starts with https://.'
            )
        busy = (429, 500, 502, 503, 504)
        retry = Retry(4, backoff_factor=0.3, status_forcelist=busy, allowed_methods=None, retry_after_max=30)
        self._io = StacApiIO(max_retries=retry, timeout=_TIMEOUT_S)
        self._io.session.hooks["response"].append(_refuse_large)
        self._tokens: dict[str, tuple[str, float]] = {}
        self._lock = threading.Lock()

    def search(
        self, collection: str, bounds: Bounds, period: tuple[date, date] | None
    ) -> list[dict[str, Any]]:
        """Every item on every page."""
        when = "/".join(map(str, period)) if period else None
        try:
            client = Client.open(self.url, stac_io=self._io, timeout=_TIMEOUT_S)
            search = client.search(collections=[collection], bbox=bounds, datetime=when, limit=100)
            items = list(islice(search.items_as_dicts(), MOST_SCENES + 1))
        except APIError as error:
            raise DownloadError(
                f"The catalogue {self.url} failed to answer ({str(error)[:300]}). "
                "Check the network, the proxy and CATALOG, or try again later."
            ) from error
        except (*MALFORMED, STACError, ClientTypeError, PystacClientWarning) as error:
            raise self._malformed(error) from error
        if len(items) > MOST_SCENES:
            raise InputError(
                f"Over {MOST_SCENES:,} scenes match, which is the limit. Use a smaller area or period."
            )
        return items

    def scenes(self, items: list[dict[str, Any]], area: shapely.Geometry | None, is_dem: bool) -> list[Item]:
        """The items that touch an area in degrees, by date, with only the last processing of each scene."""
        try:
            if area is not None:
                items = [i for i in items if area.intersects(shapely.from_geojson(json.dumps(i["geometry"])))]
            newest = {_acquisition(item): item for item in sorted(items, key=lambda item: item["id"])}
            return sorted(
                (_describe(item, is_dem) for item in newest.values()), key=lambda item: (item.day, item.id)
            )
        except (*MALFORMED, shapely.errors.GEOSException) as error:
            raise self._malformed(error) from error

    def signed(self, link: str, collection: str) -> str:
        """The link with the access token that Planetary Computer asks for, renewed before it expires."""
        if not self.url.endswith(_PLANETARY_PATH) or "?" in link:
            return link
        with self._lock:
            if self._tokens.get(collection, ("", 0))[1] < time.time() + _TOKEN_MARGIN_S:
                try:
                    address = f"{self.url.removesuffix(_PLANETARY_PATH)}/api/sas/v1/token/{collection}"
                    reply = self._io.read_json(address)
                    self._tokens[collection] = (
                        reply["token"],
                        datetime.fromisoformat(reply["msft:expiry"]).timestamp(),
                    )
                except (APIError, *MALFORMED) as error:
                    raise DownloadError(
                        f"{self.url} gave no access to {collection} ({str(error)[:300]})."
                    ) from error
            return f"{link}?{self._tokens[collection][0]}"

    def _malformed(self, error: Exception) -> DownloadError:
        return DownloadError(
            f"The reply of {self.url} is not that of a STAC API ({str(error)[:200]}). Check CATALOG."
        )


def _refuse_large(reply: Any, **settings: Any) -> None:
    """As when CATALOG is the address of an image."""
    if int(reply.headers.get("Content-Length", 0)) > _MOST_REPLY_BYTES:
        raise ValueError(f"its reply is over the limit of {_MOST_REPLY_BYTES >> 20} MB")


def _acquisition(item: dict[str, Any]) -> tuple[str, ...]:
    properties = item["properties"]
    tile = properties.get("grid:code") or properties.get("s2:mgrs_tile")
    # Parts of one tile can come as separate items, which their footprints tell apart.
    box = str([round(value, 2) for value in item.get("bbox", [])])
    return (tile, str(properties["datetime"])[:16], box) if tile else (item["id"],)


def _describe(item: dict[str, Any], is_dem: bool) -> Item:
    declared, links = from_stac_item(item, item["id"]), {}
    for key, asset in item["assets"].items():
        name, rest = (ELEVATION if key == "data" else None, "") if is_dem else split_band_name(key)
        if name and not rest:
            links[name] = _OPEN_BUCKET.sub(r"https://\1.s3.amazonaws.com/", asset["href"])
    if not is_dem:
        roles = (sensor_in(declared.platform) or GENERIC).assign(links)
        mask = [name for name in MASKS if name in links][:1]
        links = {name: links[name] for name in [*roles.values(), *mask]} if roles else {}
    if not links:
        raise DownloadError(f"The scene {item['id']} has no bands that FieldLens knows. Check COLLECTION_ID.")
    # Anything else could make GDAL read a local file, or bill the user.
    if closed := [link for link in links.values() if urlsplit(link).scheme not in ("http", "https")]:
        raise DownloadError(
            f"The scene {item['id']} is not openly readable ({closed[0]}). Choose another CATALOG."
        )
    cloud = item["properties"].get("eo:cloud_cover")
    day = date.fromisoformat(declared.date[:10])
    return Item(str(item["id"]), day, None if cloud is None else float(cloud), links, declared)
