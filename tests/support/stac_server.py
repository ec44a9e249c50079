"""A STAC API and a COG host on loopback, shaped like Earth Search and Planetary Computer."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import rasterio
from rasterio.warp import transform_bounds
from shapely import box

from support.rasters import write_tif


class StacServer(ThreadingHTTPServer):
    """Serves two items a page. ``fault(path)`` may give a status, or bytes, to answer with instead."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.items, self.requests, self.sent_bytes, self.needs_token = [], [], 0, False
        self.fault = lambda path: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def add(self, name, day, bands, collection="sentinel-2-l2a", properties=None, scaling=None, **place):
        """``bands`` maps each asset's key to its stored numbers."""
        assets = {}
        for key, numbers in bands.items():
            path = write_tif(
                self.folder / name / f"{key}.tif", numbers, None, driver="COG", blocksize=128, **place
            )
            assets[key] = {"href": f"{self.url}/files/{name}/{key}.tif"}
            if scaling and key != "scl":
                assets[key]["raster:bands"] = [scaling]
        with rasterio.open(path) as dataset:
            bounds = transform_bounds(dataset.crs, "EPSG:4326", *dataset.bounds)
        self.items.append(
            {
                "type": "Feature", "stac_version": "1.0.0", "id": name, "collection": collection, "links": [],
                "bbox": bounds, "geometry": box(*bounds).__geo_interface__, "assets": assets,
                "properties": {"datetime": f"{day}T10:00:00Z", **(properties or {})},
            }
        )  # fmt: skip


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *details):
        pass

    def reply(self, content, status=200, headers=()):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in [("Content-Length", len(content)), ("Accept-Ranges", "bytes"), *headers]:
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.server.sent_bytes += len(content)
            self.wfile.write(content)

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(self.path)
        if (fault := server.fault(address.path)) is not None:
            self.reply(b"", fault) if isinstance(fault, int) else self.reply(fault)
        elif address.path.startswith("/files/"):
            self.send_file(address)
        elif "/token/" in address.path:
            self.reply({"token": "sig=granted", "msft:expiry": "2999-01-01T00:00:00Z"})
        elif address.path.endswith("/search"):
            self.search(json.loads(body))
        else:
            link = {
                "rel": "search",
                "href": f"{server.url}/search",
                "type": "application/geo+json",
                "method": "POST",
            }
            rules = [f"https://api.stacspec.org/v1.0.0/{name}" for name in ("core", "item-search")]
            catalog = {"type": "Catalog", "id": "test", "stac_version": "1.0.0", "description": "test"}
            self.reply({**catalog, "conformsTo": rules, "links": [link]})

    do_POST = do_HEAD = do_GET

    def send_file(self, address):
        if self.server.needs_token and address.query != "sig=granted":
            return self.reply(b"", 409)
        content = (self.server.folder / address.path.removeprefix("/files/")).read_bytes()
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return self.reply(content)
        start, stop = int(span[1]), min(int(span[2]) + 1, len(content))
        self.reply(content[start:stop], 206, [("Content-Range", f"bytes {start}-{stop - 1}/{len(content)}")])

    def search(self, query):
        first, last = query.get("datetime", "0/9").split("/")
        items = [
            item
            for item in self.server.items
            if item["collection"] in query["collections"]
            and first <= item["properties"]["datetime"] <= last
            and box(*item["bbox"]).intersects(box(*query["bbox"]))
        ]
        start = query.get("next", 0)
        more = {"rel": "next", "href": f"{self.server.url}/search", "method": "POST", "merge": True}
        links = [{**more, "body": {"next": start + 2}}] * (start + 2 < len(items))
        self.reply({"type": "FeatureCollection", "features": items[start : start + 2], "links": links})
