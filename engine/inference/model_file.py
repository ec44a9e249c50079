"""The ``.fieldlens`` file: a zip of a JSON card, ONNX networks and safetensors weights.

People e-mail these, so nothing in one is unpickled or extracted to disk.
"""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ... import __version__
from ...jobs.errors import ModelError
from ...jobs.library import find_model

FORMAT_VERSION = 1
MAX_BYTES = 4 << 30
MAX_CARD_BYTES = 16 << 20
_CARD = "card.json"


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

    def read(self, member: str) -> bytes:
        return _read(self.path, member, MAX_BYTES)


def open_model(name: str | None, task: str) -> Model:
    """Open a library name or a path, or else the task's bundled model."""
    model = read_model(find_model(name or task))
    if model.card.task != task:
        raise ModelError(
            f"{model.path.name} is a {model.card.task} model, but a {task} model is needed. Choose another MODEL."
        )
    return model


def read_model(path: Path) -> Model:
    try:
        stored = json.loads(_read(path, _CARD, MAX_CARD_BYTES))
        if stored["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path.name} was made by a newer FieldLens. Update the plugin to use it.")
        networks = {name: NetworkCard(**network) for name, network in stored["networks"].items()}
        return Model(path, Card(**{**stored, "networks": networks}))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(path, error) from error


def write_model(path: Path, card: Card, members: dict[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {_CARD: json.dumps(asdict(card), indent=1).encode(), **members}.items():
            # A fixed time stamp makes a seeded training run repeatable to the byte.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def damaged(path: Path, cause: object) -> ModelError:
    return ModelError(
        f"{path.name} is damaged or is not a FieldLens model ({cause}). Get a fresh copy of it."
    )


def _read(path: Path, member: str, limit: int) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(member).file_size > limit:
                raise ModelError(
                    f"{path.name} is refused: its {member} exceeds the limit of {limit >> 20} MB."
                )
            return archive.read(member)
    except (OSError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, error) from error
