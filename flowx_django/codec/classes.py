"""Naming a class in the journal, and finding it again."""

import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def class_path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def find_class(path: str, base: type[T]) -> type[T] | None:
    """The subclass of `base` at `path` or, if it has moved, the only one with its name."""
    with suppress(ImportError, AttributeError, ValueError):
        found = pkgutil.resolve_name(path)
        if isinstance(found, type) and issubclass(found, base):
            return found
    name = path.partition(":")[2]
    namesakes = list(dict.fromkeys(cls for cls in descendants(base) if cls.__qualname__ == name))
    in_place = [cls for cls in namesakes if class_path(cls) == path]
    if in_place:
        return in_place[-1]
    return namesakes[0] if len(namesakes) == 1 else None


def descendants(cls: type[T]) -> Iterator[type[T]]:
    for child in type.__subclasses__(cls):
        yield child
        yield from descendants(child)
