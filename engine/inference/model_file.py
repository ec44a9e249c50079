"""The ``.fieldlens`` file: a zip of a JSON card, ONNX networks and safetensors weights."""

import json
import zipfile
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, get_args, get_origin

from ... import __version__
from ...jobs.errors import ModelError
from ...jobs.library import CARD, FORMAT_VERSION, damaged, find_model, read_card, read_member

MOST_HALO = 1024


@dataclass(frozen=True)
class NetworkCard:
    """What one network of a model reads and answers.

    Attributes:
        inputs: Band or variable names, in the order of the network's channels.
        classes: Names in the order of the network's outputs.
        halo: Pixels of context that the network needs around a tile.
        config: The sizes and switches that rebuild it for fine-tuning.
        statistics: What its training data looked like.
    """

    inputs: list[str]
    classes: list[str]
    halo: int = 0
    config: dict[str, Any] = field(default_factory=dict)
    statistics: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Card:
    """What a model is for, what it learned from, and how well it did.

    Attributes:
        training_data: One entry per source, with ``name``, ``labels``, ``credit`` and ``licence``.
        scores: Validation figures, with a ``method`` that says how they were measured.
    """

    task: str
    name: str
    preset: str
    networks: dict[str, NetworkCard]
    training_data: list[dict[str, str]] = field(default_factory=list)
    scores: dict[str, Any] = field(default_factory=dict)
    made_with: str = __version__
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Model:
    """An opened model file."""

    path: Path
    card: Card

    @property
    def title(self) -> str:
        return f"{self.card.name} ({self.card.preset}, FieldLens {self.card.made_with})"

    def members(self) -> list[str]:
        with zipfile.ZipFile(self.path) as archive:
            return archive.namelist()

    def read(self, member: str) -> bytes:
        return read_member(self.path, member)


def open_model(name: str | None, task: str) -> Model:
    """Open a library name or a path, or else the task's bundled model."""
    model = read_model(find_model(name or task))
    if model.card.task != task:
        raise ModelError(
            f"{model.path.name} is a {model.card.task} model, but a {task} model is needed. Choose another MODEL."
        )
    return model


def read_model(path: Path) -> Model:
    stored = read_card(path)
    try:
        networks = _Entries({name: _checked(NetworkCard, own) for name, own in stored["networks"].items()})
        if not networks or not all(0 <= network.halo <= MOST_HALO for network in networks.values()):
            raise TypeError(f"it has no network, or one with a halo over {MOST_HALO} pixels")
        return Model(path, _checked(Card, {**stored, "networks": networks}))
    except TypeError as error:
        raise damaged(path, error) from error


class _Entries(dict[str, Any]):
    """A part of a card, from which each task takes what it needs."""

    def __missing__(self, key: str) -> Any:
        raise ModelError(f'The model is damaged: its card lacks "{key}". Get a fresh copy of it.')


def _checked(card_type: type, stored: dict[str, Any]) -> Any:
    """An instance whose fields hold what they are declared to."""
    for own in fields(card_type):
        value: Any = stored.get(own.name)
        kind: Any = get_origin(own.type) or own.type
        items = [get_origin(part) or part for part in get_args(own.type)] if kind is list else []
        if own.name in stored and not (
            isinstance(value, kind) and all(isinstance(item, *items) for item in (value if items else ()))
        ):
            raise TypeError(f"{own.name} is {str(value)[:40]}")
    return card_type(**{key: _Entries(v) if isinstance(v, dict) else v for key, v in stored.items()})


def write_model(path: Path, card: Card, members: dict[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {CARD: json.dumps(asdict(card), indent=1).encode(), **members}.items():
            # A fixed time stamp makes a seeded training run repeatable to the byte.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
