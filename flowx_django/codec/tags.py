"""Values that JSON lacks, as one-key objects such as `{"$decimal": "40.00"}`, which need no annotation to read."""

import math
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Model
from django.utils.safestring import SafeString

from flowx_django.codec import references
from flowx_django.codec.classes import class_path, find_class

JSON_SCALARS = frozenset({str, int, bool, type(None)})


class NeedsAnnotation(Exception):
    """The value holds an instance of a class that only an annotation can bring back."""

    def __init__(self, cls: type) -> None:
        self.cls = cls


def _write_moment(moment: datetime | time) -> str:
    zone = f" {moment.tzinfo.key} {moment.fold}" if isinstance(moment.tzinfo, ZoneInfo) else ""
    return moment.isoformat() + zone


def _moment_reader(cls: type[datetime] | type[time]) -> Callable[[str], datetime | time]:
    def read(text: str) -> datetime | time:
        stamp, *zone = text.split()
        moment = cls.fromisoformat(stamp)
        return moment.replace(tzinfo=ZoneInfo(zone[0]), fold=int(zone[1])) if zone else moment

    return read


def _read_enum(parts: list[Any]) -> Enum:
    cls = find_class(parts[0], Enum)
    if cls is None:
        raise LookupError(f"the enum {parts[0]} no longer exists")
    return cls(parts[1])


def _write_set(items: set[Any] | frozenset[Any]) -> list[Any]:
    return sorted(items, key=repr)


_TAGS: list[tuple[type, str, Callable[[Any], Any], Callable[[Any], Any]]] = [
    (tuple, "$tuple", list, tuple),
    (set, "$set", _write_set, set),
    (frozenset, "$frozenset", _write_set, frozenset),
    (dict, "$dict", lambda mapping: [list(pair) for pair in mapping.items()], dict),
    (float, "$float", repr, float),
    (Decimal, "$decimal", str, Decimal),
    (UUID, "$uuid", str, UUID),
    (datetime, "$datetime", _write_moment, _moment_reader(datetime)),
    (time, "$time", _write_moment, _moment_reader(time)),
    (date, "$date", date.isoformat, date.fromisoformat),
    (timedelta, "$timedelta", lambda span: [span.days, span.seconds, span.microseconds], lambda span: timedelta(*span)),
    (bytes, "$bytes", lambda data: b64encode(data).decode(), b64decode),
    (SafeString, "$html", lambda text: text[:], SafeString),
]
_WRITERS = {cls: (name, write) for cls, name, write, _ in _TAGS}
_READERS = {name: read for _, name, _, read in _TAGS} | {"$enum": _read_enum}


def tag(value: Any) -> Any:
    """`value` as plain JSON data."""
    cls = type(value)
    if cls in JSON_SCALARS or (cls is float and math.isfinite(value)):
        return value
    if cls is list:
        return [item if type(item) in JSON_SCALARS else tag(item) for item in value]
    if cls is dict:
        plain = {}
        for key, item in value.items():
            if type(key) is not str or key[:1] == "$":
                break
            plain[key] = item if type(item) in JSON_SCALARS else tag(item)
        else:
            return plain
    if cls in _WRITERS:
        name, write = _WRITERS[cls]
        return {name: tag(write(value))}
    if isinstance(value, Model):
        return {"$row": tag(references.to_parts(value))}
    if isinstance(value, Enum):
        return {"$enum": [class_path(cls), tag(value.value)]}
    raise NeedsAnnotation(cls)


def untag(data: Any, load_rows: bool) -> Any:
    if type(data) is list:
        return [untag(item, load_rows) for item in data]
    if type(data) is not dict:
        return data
    if len(data) == 1:
        ((name, inner),) = data.items()
        if name == "$row":
            return references.from_parts(untag(inner, load_rows), load_rows)
        if name in _READERS:
            return _READERS[name](untag(inner, load_rows))
    return {key: untag(item, load_rows) for key, item in data.items()}


def readable(data: Any) -> Any:
    """Tagged data as a person would write it. It runs no user code and imports nothing."""
    if type(data) is list:
        return [readable(item) for item in data]
    if type(data) is not dict:
        return data
    match list(data.items()):
        case [("$row", [label, pk, *_])]:
            return f"{label} {readable(pk)}"
        case [("$enum", [_, value])]:
            return readable(value)
        case [("$dict", pairs)]:
            return {str(readable(key)): readable(value) for key, value in pairs}
        case [("$timedelta", parts)]:
            return str(timedelta(*parts))
        case [(name, inner)] if name.startswith("$"):
            return readable(inner)
    return {key: readable(item) for key, item in data.items()}
