"""Values to JSON and back: the same type and order, or an error."""

import dataclasses
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, EnumType
from functools import partial
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Model, QuerySet
from django.utils.safestring import SafeString
from msgspec import Raw

from flowx_django.codec import references, tags
from flowx_django.conf import config
from flowx_django.context import is_interruption
from flowx_django.exceptions import PayloadTooLarge, UnreadableValue, UnstorableValue

TAGGED_TYPES = (datetime, date, time, timedelta, UUID, Decimal, bytes)

_dump = msgspec.json.Encoder().encode
_load = msgspec.json.Decoder().decode


def encode(value: object, annotation: Any, what: str) -> Raw:
    """`what` names the value in an error, as in "argument 'order' of step 'charge'"."""
    try:
        text = _dump(value if type(value) in tags.JSON_SCALARS else _to_data(value, annotation))
    except Exception as error:  # the user's own validators run too, and the step has already had its effect
        if is_interruption(error):
            raise
        raise UnstorableValue(f"The {what} ({type(value).__qualname__}) can't be stored: {error}.") from None
    check_size(len(text), what)
    return Raw(text)


def check_size(size: int, what: str) -> None:
    limit = config().max_payload_bytes
    if size > limit:
        raise PayloadTooLarge(
            f"The {what} can't be stored: {size:,} bytes is over FLOWX['MAX_PAYLOAD_BYTES'] ({limit:,}). "
            "Store the data elsewhere and pass a reference to it."
        )


def decode(raw: Raw, annotation: Any, load_rows: bool = False) -> Any:
    """Model instances come back as references or, with `load_rows`, as fresh rows."""
    text = bytes(raw)
    try:
        data = _load(text)
        if b'{"$' not in text:
            return data
        if text.startswith(b'{"$typed"'):
            return _from_typed(data["$typed"], annotation, load_rows)
        return tags.untag(data, load_rows)
    except (TypeError, ValueError, LookupError, NameError, msgspec.MsgspecError) as error:
        raise UnreadableValue(f"A stored value no longer reads as {describe(annotation)}: {error}") from error


def equivalent(stored: Raw, given: Raw, annotation: Any) -> bool:
    """Equal values can differ as text: in a set's order, or by a field that was added with a default."""
    try:
        return stored == given or bool(decode(stored, annotation) == decode(given, annotation))
    except UnreadableValue:
        return False


def readable(raw: Raw | str) -> Any:
    return tags.readable(_load(raw))


def describe(annotation: Any) -> str:
    return annotation.__qualname__ if isinstance(annotation, type) else str(annotation)


def is_pydantic(cls: object) -> bool:
    return isinstance(cls, type) and hasattr(cls, "model_validate")


def _to_data(value: object, annotation: Any) -> Any:
    if type(value) is annotation and isinstance(annotation, EnumType):
        return _to_typed(value, annotation)
    try:
        return tags.tag(value)
    except tags.NeedsAnnotation as needs:
        if annotation is Any:
            raise TypeError(f"{needs.cls.__qualname__} is not plain data; {_advice(needs.cls)}") from None
    return _to_typed(value, annotation)


def _to_typed(value: object, annotation: Any) -> Any:
    data = tags.tag(msgspec.to_builtins(value, builtin_types=TAGGED_TYPES, enc_hook=_lower))
    try:
        _require_same(value, _from_typed(data, annotation, load_rows=False))
    except msgspec.ValidationError as error:
        raise TypeError(f"it doesn't fit its annotation {describe(annotation)} ({error})") from None
    return {"$typed": data}


def _from_typed(data: Any, annotation: Any, load_rows: bool) -> Any:
    if annotation is Any:
        raise TypeError("it was stored by an annotation, and has none now")
    return msgspec.convert(tags.untag(data, load_rows), annotation, dec_hook=partial(_raise, load_rows))


def _lower(value: Any) -> Any:
    if isinstance(value, Model):
        return references.to_parts(value)
    if isinstance(value, SafeString):
        return value[:]
    if is_pydantic(type(value)):
        return value.model_dump(by_alias=True, round_trip=True)
    raise TypeError(f"{type(value).__qualname__} has no JSON form; {_advice(type(value))}")


def _raise(load_rows: bool, cls: Any, data: Any) -> Any:
    if is_pydantic(cls):
        return cls.model_validate(data)
    if isinstance(cls, type) and issubclass(cls, Model):
        return references.from_parts(list(data), load_rows)
    return SafeString(data) if cls is SafeString else data


def _require_same(given: Any, returned: Any) -> None:
    cls = given.__class__
    if cls is not returned.__class__:
        raise TypeError(
            f"a {cls.__qualname__} in it would come back as {returned.__class__.__qualname__}; {_advice(cls)}"
        )
    if isinstance(given, Model | Enum):
        pairs: Any = ()
    elif isinstance(given, dict):
        pairs = zip(given.items(), returned.items(), strict=True)
    elif isinstance(given, list | tuple):
        pairs = zip(given, returned, strict=True)
    elif names := _field_names(given):
        pairs = ((getattr(given, name), getattr(returned, name)) for name in names)
    elif given != returned and given == given:  # NaN equals nothing
        raise TypeError(f"a {cls.__qualname__} in it would come back changed")
    else:
        pairs = ()
    for pair in pairs:
        _require_same(*pair)


def _advice(cls: type) -> str:
    if issubclass(cls, Mapping):
        return "pass dict(value)"
    if issubclass(cls, QuerySet | Iterator | list):
        return "pass list(value)"
    return "use plain values, or a dataclass under an annotation that can be imported at run time"


def _field_names(value: Any) -> list[str]:
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    return list(getattr(value, "__struct_fields__", ()))
