"""Looking up an attribute without running a descriptor or a `__getattr__`."""

import functools
import inspect
import sys
import typing
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from django.db.models import Manager, Model
from django.db.models.manager import ManagerDescriptor
from django.utils.functional import cached_property

from flowx_django.analysis.reader.values import (
    UNKNOWN,
    Instance,
    Known,
    Made,
    Method,
    Super,
    Value,
    class_of,
    from_annotation,
    is_a,
    known,
)

_MISSING = object()


@dataclass(frozen=True)
class Property(Value):
    getter: Method


def member(owner: Value, name: str) -> Value:
    if module := known(owner, ModuleType):
        found = vars(module).get(name, sys.modules.get(f"{module.__name__}.{name}", _MISSING))
        return UNKNOWN if found is _MISSING else Known(found)
    if isinstance(owner, Super):
        return _inherited(owner.owner, name, owner.after)
    if isinstance(owner, Made) and name in owner.attributes:
        return owner.attributes[name]
    if isinstance(owner, Known) and not is_a(owner.object, type):
        found = inspect.getattr_static(owner.object, name, _MISSING)
        if is_a(found, MemberDescriptorType):
            with suppress(AttributeError, TypeError):
                return Known(found.__get__(owner.object))
        if found is not _MISSING and found is not inspect.getattr_static(type(owner.object), name, _MISSING):
            return Known(found)
    return _inherited(owner, name)


def owner_class(owner: Value) -> type | None:
    """The class that has the owner's methods: its own, or itself if it is one."""
    return known(owner, type) or class_of(owner)


def _inherited(owner: Value, name: str, after: type | None = None) -> Value:
    cls = owner_class(owner)
    if cls is None:
        return Method(owner, name)
    bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after in cls.__mro__ else cls.__mro__
    found = next((vars(base)[name] for base in bases if name in vars(base)), _MISSING)
    on_class = known(owner, type) is not None
    if is_a(found, staticmethod):
        return Known(found.__func__)
    if is_a(found, classmethod):
        return Method(Known(cls), name, Known(found.__func__))
    if is_a(found, FunctionType):
        return Known(found) if on_class else Method(owner, name, Known(found))
    if is_a(found, ManagerDescriptor):
        return Instance(type(found.manager), model=cls)
    if on_class and issubclass(cls, Model) and name in ("_default_manager", "_base_manager"):
        return Instance(Manager, model=cls)
    if getter := _getter(found):
        return UNKNOWN if on_class else Property(Method(owner, name, Known(getter)))
    if on_class and issubclass(cls, Enum) and name in cls.__members__:
        return Known(cls[name])
    if isinstance(owner, Instance) and name in _field_types(cls):
        return from_annotation(_field_types(cls)[name], owner.stored)
    if found is _MISSING or hasattr(type(found), "__get__"):
        return Method(owner, name)
    # An object that the body was given, or made, may have its own attribute in front of the class's.
    return Known(found) if isinstance(owner, Known) or callable(found) else UNKNOWN


def _getter(descriptor: object) -> Any:
    if is_a(descriptor, property):
        return descriptor.fget
    if is_a(descriptor, functools.cached_property):
        return descriptor.func
    return vars(descriptor)["real_func"] if is_a(descriptor, cached_property) else None


@functools.lru_cache(maxsize=1024)
def _field_types(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls)
    except (NameError, AttributeError, TypeError, SyntaxError):
        return {}
