"""How Prepare imagery grows with the dates and the area."""

from collections.abc import Iterator

from .scenes import NORTH, WEST, scene, season
from .timing import FOLDER, Timing, command_line, timed


def cases() -> Iterator[Timing]:
    def prepare(name: str, **options: object) -> Timing:
        return timed(
            f"Prepare imagery, {name}", command_line("prepare-imagery", output=FOLDER / "out.tif", **options)
        )

    yield (few := prepare("12 dates of 1,024 px", inputs=season(1024)))
    yield prepare("120 dates of 1,024 px", inputs=season(1024, 120)).against(few)
    corner = f"{WEST},{WEST + 10240},{NORTH - 10240},{NORTH}"
    yield (small := prepare("a scene of 1,024 px", inputs=season(1024)[0]))
    yield prepare("1,024 px of 5,490", inputs=scene("large_2021-07-16.tif", 5490), extent=corner).against(
        small
    )
