"""Whether the journal could store a value of an annotated type."""

import inspect
import typing
from collections import abc
from collections.abc import Iterator
from enum import Enum
from types import UnionType
from typing import Any

import msgspec.inspect
from django.db.models import Model

from flowx_django.codec import tags
from flowx_django.codec.values import describe, is_pydantic

_CONTAINERS = (list, tuple, set, frozenset, dict)
_ABSTRACT_CONTAINERS = (abc.Sequence, abc.MutableSequence, abc.Set, abc.MutableSet, abc.Mapping, abc.MutableMapping)
_NEVER_DATA = (abc.Callable, abc.Iterator, abc.Generator, abc.Awaitable, abc.Coroutine, type)


def storage_problem(annotation: Any) -> str | None:
    """Why values of this type can't be stored. None if they can, or if some can."""
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, UnionType):
        problems = [storage_problem(member) for member in members if member is not type(None)]
        if all(problems):
            return problems[0]
    elif origin in _CONTAINERS + _ABSTRACT_CONTAINERS:
        if problem := next(filter(None, map(storage_problem, members)), None):
            return problem
    elif (origin or annotation) in _NEVER_DATA:
        return f"{describe(annotation)} is not data"
    elif isinstance(cls := origin or annotation, type) and not _may_be_plain(cls):
        return _typed_problem(annotation, inspect_parts=True)
    else:
        return None
    # One class that needs its annotation makes msgspec responsible for the whole of it.
    return _typed_problem(annotation, inspect_parts=False) if any(map(_needs_annotation, _leaves(annotation))) else None


def _leaves(annotation: Any) -> Iterator[Any]:
    yield typing.get_origin(annotation) or annotation
    for member in typing.get_args(annotation):
        yield from _leaves(member)


def _needs_annotation(cls: Any) -> bool:
    return hasattr(cls, "__dataclass_fields__") or hasattr(cls, "__struct_fields__") or is_pydantic(cls)


def _may_be_plain(cls: type) -> bool:
    """Plain values, rows and enums are stored by what they are, whatever the annotation says."""
    if cls is Any or cls is list or cls in tags.JSON_SCALARS or typing.is_typeddict(cls):
        return True
    if any(cls in plain.__mro__ for plain, *_ in tags._TAGS) or issubclass(cls, Model | Enum):
        return True
    if getattr(cls, "_is_protocol", False) or inspect.isabstract(cls):
        return True
    return any(issubclass(child, Model | Enum) for child in type.__subclasses__(cls))


def _typed_problem(annotation: Any, inspect_parts: bool) -> str | None:
    try:
        info = msgspec.inspect.type_info(annotation)
    except (TypeError, NameError) as error:
        return str(error).rstrip(".")
    for cls in _custom_classes(info, set()) if inspect_parts else ():
        if not (is_pydantic(cls) or _may_be_plain(cls)):
            return f"{describe(cls)} has no JSON form"
    return None


def _custom_classes(part: object, seen: set[int]) -> Iterator[type]:
    """The classes in a type that msgspec doesn't know."""
    if id(part) in seen:
        return
    if isinstance(part, msgspec.inspect.CustomType):
        yield part.cls
    elif isinstance(part, msgspec.inspect.Field):
        # A field with a default may never be given anything else.
        yield from _custom_classes(part.type, seen) if part.required else ()
    elif isinstance(part, msgspec.inspect.Type):
        seen.add(id(part))
        for value in msgspec.structs.astuple(part):
            for inner in value if isinstance(value, tuple) else [value]:
                yield from _custom_classes(inner, seen)
