"""Checks on the names and durations that users hand to decorators and options."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from flowx_django.exceptions import InvalidArguments

Duration = float | timedelta
MAX_NAME = 200
LONGEST = timedelta(days=365_000)


def as_duration(value: Duration, what: str) -> timedelta:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not abs(seconds) <= LONGEST.total_seconds():
        raise InvalidArguments(f"{what} must be seconds or a timedelta, under 1,000 years, not {value!r}.")
    return timedelta(seconds=seconds)


def as_positive_duration(value: Duration | None, what: str) -> timedelta | None:
    duration = None if value is None else as_duration(value, what)
    if duration is not None and duration <= timedelta():
        raise InvalidArguments(f"{what} must be more than zero, not {value!r}.")
    return duration


def as_moment(value: Duration | datetime, what: str) -> timedelta | datetime:
    """A span from now, or a time."""
    if not isinstance(value, datetime):
        return as_duration(value, what)
    if timezone.is_naive(value):
        raise InvalidArguments(f"{what} needs an aware datetime, not {value!r}: use timezone.make_aware().")
    return value


def as_name(value: object, what: str) -> str:
    """A name, key or lock. Numbers and UUIDs are taken as their text, because keys are often ids."""
    if type(value) is str and 0 < len(value) <= MAX_NAME and value.isprintable():
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | UUID):
        raise InvalidArguments(f"{what} must be a string, not {type(value).__qualname__}.")
    text = str(value)[:]
    if not 0 < len(text) <= MAX_NAME:
        raise InvalidArguments(f"{what} must have 1 to {MAX_NAME} characters, not {len(text):,}.")
    if not text.isprintable():
        raise InvalidArguments(f"{what} must hold only printable characters, not {text!r}.")
    return text


def as_names(value: str | Iterable[str], what: str) -> tuple[str, ...]:
    return tuple([as_name(name, what) for name in ([value] if isinstance(value, str) else value)])
