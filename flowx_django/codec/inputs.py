"""Values that arrive from outside a flow, checked against their annotations."""

from typing import Any

import msgspec
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model

from flowx_django.codec import references
from flowx_django.codec.values import TAGGED_TYPES, describe, is_pydantic
from flowx_django.exceptions import InvalidArguments


def check_type(value: object, annotation: Any, what: str) -> None:
    """Refuse a Python value that plainly isn't what its annotation says."""
    if annotation is Any or value.__class__ is annotation:
        return
    try:
        converted = msgspec.convert(value, annotation, builtin_types=TAGGED_TYPES)
    except msgspec.ValidationError as error:
        fits, detail = annotation in type(value).__mro__, f" ({error})"
    except TypeError:
        return  # msgspec can't check this annotation, and it isn't needed to store plain values.
    else:
        # msgspec would build a dataclass from a dict, or an enum from a string, but the value is stored as given.
        fits, detail = type(value) not in (dict, str) or type(converted) is type(value), ""
    if not fits:
        raise InvalidArguments(
            f"The {what} must be {describe(annotation)}, not {value.__class__.__qualname__}{detail}."
        )


def from_json(data: object, annotation: Any, what: str, strict: bool = True) -> Any:
    """Build a value from parsed JSON, as the API and the command line receive it. A row is given by its pk."""
    try:
        return msgspec.convert(data, annotation, strict=strict, str_keys=True, dec_hook=_build)
    except (msgspec.ValidationError, TypeError) as error:
        raise InvalidArguments(f"The {what} must be {describe(annotation)}: {error}.") from None


def _build(cls: Any, data: object) -> Any:
    if is_pydantic(cls):
        return cls.model_validate(data)
    if not (isinstance(cls, type) and issubclass(cls, Model)):
        return data
    if isinstance(data, bool | float):
        raise TypeError(f"{data} is not a primary key")
    try:
        return references.fetch(cls, data)
    except (ObjectDoesNotExist, ValidationError, OverflowError):
        raise ValueError(f"there is no {cls._meta.label} with the primary key {data!r}") from None
