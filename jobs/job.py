"""The base of every job."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass
from typing import Any, ClassVar

from .layer import Layer
from .parameters import Kind, Parameter

# Jobs are stored, in files and in the tags of outputs. A change to what one means needs a new number.
FORMAT_VERSION = 1


class Job:
    """Everything that one run needs, checked on creation. Each subclass is a frozen dataclass.

    Attributes:
        command: The name on the command line. Without hyphens and spaces it is the Processing id.
        title: The name in the toolbox. A subclass's docstring is its help text.
        runner: ``module:function`` below the package, called with the job and a Run.
        results: Labels of the numbers that a run returns beside its outputs.
    """

    command: ClassVar[str]
    title: ClassVar[str]
    runner: ClassVar[str]
    results: ClassVar[dict[str, str]] = {}
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls) -> None:
        # Generating the methods below for each of forty classes would add half to the plugin's start.
        dataclass(init=False, repr=False, eq=False)(cls)

    def __init__(self, **values: Any) -> None:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        if unknown := values.keys() - defaults:
            raise TypeError(f"there is no parameter {min(unknown)}")
        vars(self).update(defaults, **values)
        self.__post_init__()

    def __setattr__(self, name: str, value: Any) -> None:
        raise dataclasses.FrozenInstanceError(name)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    def __post_init__(self) -> None:
        for name, parameter in self.parameters().items():
            object.__setattr__(self, name, parameter.parse(name, getattr(self, name)))

    @classmethod
    def algorithm_id(cls) -> str:
        return "fieldlens:" + cls.command.replace("-", "").replace(" ", "")

    @classmethod
    def words(cls) -> list[str]:
        """What follows ``fieldlens`` on the command line."""
        return cls.command.replace(" ", " --task ").split()

    def needs_training(self) -> bool:
        """Whether this job runs in the training tier, which has PyTorch."""
        return self.entry_point().startswith("models.")

    def runtime_tier(self) -> str:
        return "training" if self.needs_training() else "inference"

    def entry_point(self) -> str:
        """The runner for these settings."""
        return self.runner

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        """In the order shown to users: the job's own inputs, the shared ones, advanced ones, outputs.

        A column follows its layer.
        """
        found = {field.name: field.metadata["parameter"] for field in dataclasses.fields(cls)}
        names = list(
            dict.fromkeys(
                name
                for owner in cls.__mro__
                for name in getattr(owner, "__annotations__", ())
                if name in found
            )
        )
        names.sort(
            key=lambda name: (found[name].kind.is_output, found[name].advanced, not found[name].required)
        )
        for name in reversed(
            [name for name in names if found[name].kind is Kind.COLUMN and not found[name].advanced]
        ):
            names.remove(name)
            names.insert(names.index(found[name].of) + 1, name)
        return {name: found[name] for name in names}

    def layers(self) -> list[Layer]:
        """Every input layer."""
        values = [getattr(self, name) for name in self.parameters()]
        flat = [item for value in values for item in (value if isinstance(value, tuple) else [value])]
        return [item for item in flat if isinstance(item, Layer)]

    def to_json(self) -> dict[str, Any]:
        values = {name: value for name, value in dataclasses.asdict(self).items() if value not in (None, ())}
        parameters = json.loads(json.dumps(values, default=str))
        return {"format": FORMAT_VERSION, "command": self.command, "parameters": parameters}
