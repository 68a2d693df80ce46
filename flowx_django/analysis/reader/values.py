"""What the reader knows about an expression's value."""

import typing
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice
from types import MappingProxyType, NoneType, UnionType
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar

from flowx_django.analysis.outline import Target, Use
from flowx_django.analysis.reader.sources import FunctionNode
from flowx_django.definitions.calls import Definition

if TYPE_CHECKING:
    from flowx_django.analysis.reader.scopes import Scope

T = TypeVar("T")
MAX_OPTIONS = 64
SEQUENCES = (list, tuple, set, frozenset, deque)
MAPPINGS = (dict, MappingProxyType)


class Value:
    """On its own, a value that nothing is known about."""


UNKNOWN = Value()
SUPPLIED = Value()  # an unknown argument to a parameter whose default is None, so presumably not None
SAGA = Value()


@dataclass(eq=False)
class Known(Value):
    """A real object: a constant, or something that exists before the body runs and outlives it."""

    object: Any

    def __eq__(self, other: Any) -> bool:
        return type(other) is Known and other.object is self.object

    def __hash__(self) -> int:
        return id(self.object)


NONE = Known(None)


@dataclass(frozen=True)
class Instance(Value):
    cls: type
    stored: bool = False  # it came through the journal, so rows in it are references
    model: type | None = None  # of a manager or a queryset


@dataclass(eq=False)
class Made(Value):
    """An object that the body constructs."""

    cls: type
    attributes: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class Items(Value):
    """A collection that the body builds. A mapping's elements are its values."""

    elements: list[Value]
    exact: bool = False  # these elements and no others, in this order
    mapping: bool = False


@dataclass(frozen=True)
class Either(Value):
    options: tuple[Value, ...]


@dataclass(frozen=True)
class Method(Value):
    owner: Value
    name: str
    function: Value = UNKNOWN


@dataclass(frozen=True)
class Super(Value):
    owner: Value
    after: type


@dataclass(eq=False)
class Closure(Value):
    """A function that the body defines."""

    node: FunctionNode
    scope: "Scope"
    defaults: dict[str, Value]


@dataclass(eq=False)
class Arguments(Value):
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    spread: list[Value] = field(default_factory=list)  # from * and ** of unknown length: may fill any other parameter

    def get(self, index: int, name: str) -> Value | None:
        if index < len(self.positional):
            return self.positional[index]
        return self.keywords.get(name, UNKNOWN if self.spread else None)

    def after(self, *first: Value) -> "Arguments":
        return Arguments([*first, *self.positional], self.keywords, self.spread)

    def __iter__(self) -> Iterator[Value]:
        return iter([*self.positional, *self.spread, *self.keywords.values()])


@dataclass(eq=False)
class Partial(Value):
    function: Value
    arguments: Arguments


@dataclass(eq=False)
class Bound(Value):
    """The result of `.bind()`."""

    target: Target
    use: Use


def is_a(thing: object, cls: type[T]) -> TypeGuard[T]:
    """`isinstance` asks for `__class__`, which would wake a lazy object."""
    return issubclass(type(thing), cls)


def known(value: Value | None, cls: type[T]) -> T | None:
    return value.object if isinstance(value, Known) and is_a(value.object, cls) else None


def class_of(value: Value) -> type | None:
    if isinstance(value, Known):
        return type(value.object)
    return value.cls if isinstance(value, Instance | Made) else None


def is_instance(value: Value, classes: type | tuple[type, ...]) -> bool:
    cls = class_of(value)
    return cls is not None and issubclass(cls, classes)


def is_constant(value: Value) -> TypeGuard[Known]:
    return isinstance(value, Known) and is_instance(value, (NoneType, int, str, Enum))


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Either) else (value,)


def either(values: Iterable[Value]) -> Value:
    found = tuple(dict.fromkeys(option for value in values for option in options(value)))
    if len(found) > MAX_OPTIONS:
        return Either((UNKNOWN, *found[:MAX_OPTIONS]))
    return Either(found) if len(found) > 1 else found[0] if found else UNKNOWN


def truth(value: Value) -> bool | None:
    if is_constant(value):
        return bool(value.object)
    if value is SUPPLIED or isinstance(value, Closure | Method | Partial | Bound):
        return True
    cls = class_of(value)
    return None if cls is None or hasattr(cls, "__bool__") or hasattr(cls, "__len__") else True


def as_items(value: Value) -> Items | None:
    if isinstance(value, Items):
        return value
    if not isinstance(value, Known) or not is_instance(value, SEQUENCES + MAPPINGS):
        return None
    base: Any = next(cls for cls in SEQUENCES + MAPPINGS if is_a(value.object, cls))
    mapping = base in MAPPINGS
    contents = base.values(value.object) if mapping else base.__iter__(value.object)
    elements: list[Value] = [Known(element) for element in islice(contents, MAX_OPTIONS + 1)]
    if base in (set, frozenset):
        elements.sort(key=lambda element: target.name if (target := known(element, Definition)) else "")
    return Items(elements, exact=base in (list, tuple) and len(elements) <= MAX_OPTIONS, mapping=mapping)


def from_annotation(annotation: Any, stored: bool) -> Value:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, UnionType):
        return either(from_annotation(member, stored) for member in arguments)
    if origin in (list, set, frozenset) and arguments:
        return Items([from_annotation(arguments[0], stored)])
    if annotation is NoneType:
        return NONE
    if is_a(annotation, type) and annotation.__module__ not in ("builtins", "typing", "decimal"):
        return Instance(annotation, stored)
    return UNKNOWN
