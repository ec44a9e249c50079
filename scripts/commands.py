"""Commands for the launchers that ``make setup`` writes. An option that is a list has several values."""

from pathlib import Path

from ..jobs.catalog import JOBS

BUILD = Path(__file__).resolve().parents[1] / "build"


def command_line(command: str, **options: object) -> list[str]:
    flags = [[f"--{name.replace('_', '-')}", *_values(value)] for name, value in options.items()]
    return [str(BUILD / "bin/fieldlens"), *JOBS[command].words(), *(part for flag in flags for part in flag)]


def processing(algorithm: str, **options: object) -> list[str]:
    flags = [f"--{name.upper()}={item}" for name, value in options.items() for item in _values(value)]
    return [str(BUILD / "bin/qgis_process"), "run", algorithm, *flags]


def _values(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]
