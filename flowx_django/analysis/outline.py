"""What reading a flow's body finds: the calls it makes, in their shape, and what it shouldn't do."""

import ast
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from flowx_django.definitions.calls import Call, Definition, Undo
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.steps import Step

Target: TypeAlias = Definition[..., Any]


class Site(NamedTuple):
    file: str
    line: int

    @classmethod
    def of(cls, definition: Target) -> "Site":
        file, _, line = definition.location.rpartition(":")
        return cls(file, int(line)) if line.isdigit() else cls(definition.location, 0)

    def __str__(self) -> str:
        path = Path(self.file)
        return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{self.line}"


@dataclass
class Fact:
    site: Site
    origin: Site  # the line of the body itself, which differs from `site` inside a helper
    reachable: bool  # false in a branch that this flow's constants and arguments rule out


@dataclass
class Use(Fact):
    """A call of a step or a child flow, or with no `target`, an undo whose forward call is absent or unknown."""

    target: Target | None
    undo: Target | None

    @property
    def definitions(self) -> list[Target]:
        return [definition for definition in (self.target, self.undo) if definition]


@dataclass
class Wait(Fact):
    signals: tuple[str | None, ...]  # none for a sleep; None for a name that is computed
    timed: bool


class Danger(Enum):
    CLOCK = auto()
    PAUSE = auto()
    RANDOMNESS = auto()
    SHARED_STATE = auto()
    QUERY = auto()
    ROW_FIELD = auto()
    START = auto()
    IO = auto()
    THREAD = auto()


@dataclass
class Hazard(Fact):
    danger: Danger
    code: str


@dataclass
class Handler(Fact):
    """One class of an `except`, with what its `try` holds."""

    catches: type[BaseException]
    uses: list[Use]
    other_errors: set[type[BaseException]]


class Shape(Enum):
    CHOICE = auto()
    LOOP = auto()
    TRY = auto()
    PARALLEL = auto()
    SAGA = auto()
    HELPER = auto()


class Jump(Enum):
    RETURN = auto()
    RAISE = auto()
    BREAK = auto()
    CONTINUE = auto()


@dataclass
class Block:
    shape: Shape
    label: ast.AST | None = None  # the condition, or what is looped over
    branches: "list[tuple[str, Outline]]" = field(default_factory=list)


Outline: TypeAlias = list[Use | Wait | Block | Jump]


@dataclass
class Reading:
    outline: Outline = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    status_writes: list[Fact] = field(default_factory=list)
    hazards: list[Hazard] = field(default_factory=list)
    handlers: list[Handler] = field(default_factory=list)
    complete: bool = True  # false if the body calls something that may be a step, and that only running it would tell

    @property
    def definitions(self) -> list[Target]:
        return list(dict.fromkeys(definition for use in self.uses for definition in use.definitions))


def undo_target(undo: Undo | None) -> Target | None:
    return undo.target if isinstance(undo, Call) else undo


def declared_undo(target: Target) -> Target | None:
    return undo_target(target.compensate_with) if isinstance(target, Step | Flow) else None
