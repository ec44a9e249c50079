"""Other kinds of file, each against reading it once."""

from collections.abc import Iterator
from pathlib import Path

from ..engine.imagery.sensors import OPTICAL_BANDS
from ..scripts.commands import command_line
from .scenes import NORTH, WEST, as_jp2, in_degrees, scene
from .timing import FOLDER, Timing, baseline, timed

_SIDE = 5490


def cases() -> Iterator[Timing]:
    def against_reading(name: str, files: list[Path], command: str, **options: object) -> Timing:
        floor = timed("reading", baseline("read", *files), 1)
        return timed(name, command_line(command, output=FOLDER / "out.tif", **options), 1).against(floor)

    tiled = scene("scene.tif", _SIDE)
    separate = [
        scene(f"separate/S2_20210716_B{number:02}.tif", _SIDE, bands=[band])
        for band, number in enumerate((2, 3, 4, 8, 11, 12))
    ]
    for name, files in {
        "striped": [scene("striped.tif", _SIDE, tiled=False, blockysize=1)],
        "uncompressed": [scene("plain.tif", _SIDE, compress=None)],
        "a file per band": separate,
        "90% nodata": [scene("sparse.tif", _SIDE, filled=0.1, nodata=0)],
    }.items():
        yield against_reading(f"Water extent, {name}", files, "water-extent", input=files[0])
    jp2 = as_jp2(scene("small.tif", _SIDE // 2))
    yield against_reading(
        "Water extent, JP2", [jp2], "water-extent", input=jp2, bands=",".join(OPTICAL_BANDS)
    )
    before = scene("earlier.tif", _SIDE, 40)
    for name, image in {"one grid": before, "two coordinate systems": in_degrees(before)}.items():
        yield against_reading(
            f"Flood extent, {name}", [image, tiled], "flood-extent", before=image, after=tiled
        )
    corner = f"{WEST},{WEST + 5120},{NORTH - 5120},{NORTH}"
    yield against_reading(
        "Water extent, a 512-pixel extent", [tiled], "water-extent", input=tiled, extent=corner
    )
