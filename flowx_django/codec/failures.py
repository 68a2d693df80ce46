"""Exceptions as data, so that a body sees the same one on its first run and on every replay."""

import builtins
import linecache
import os
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn

import msgspec
from msgspec import Raw

from flowx_django.codec import values
from flowx_django.codec.classes import class_path, find_class
from flowx_django.exceptions import UnreadableValue, UnstorableValue

MAX_MESSAGE = 2_000
MAX_TRACEBACK = 16_000
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Failure(msgspec.Struct, omit_defaults=True):
    """Why something failed. An undo receives one as its `failure` parameter."""

    classes: list[str]  # the exception's class, then its bases
    message: str = ""
    step: str | None = None
    traceback: str = ""
    args: list[Raw] = []
    attributes: dict[str, Raw] = {}
    lost: dict[str, str] = {}  # the attributes that couldn't be stored, with their types
    members: list["Failure"] = []  # of an exception group
    redacted: str = ""  # its text without secrets, once it leaves the instance that knows what they are
    original: Any = None  # the exception itself, in a flow that stores nothing

    @classmethod
    def of(cls, error: BaseException, step: str | None = None) -> "Failure":
        held = vars(error) | ({"filename": error.filename} if isinstance(error, OSError) and error.filename else {})
        stored = {name: raw for name, value in held.items() if (raw := _stored(value))}
        return cls(
            classes=_class_paths(error),
            message=_message(error),
            step=step,
            traceback=clean("".join(_format(error))[-MAX_TRACEBACK:]) if error.__traceback__ else "",
            args=[_stored(arg) or values.encode(_message(arg), str, "message") for arg in error.args],
            attributes=stored,
            lost={name: type(value).__qualname__ for name, value in held.items() if name not in stored},
            members=[cls.of(member, step) for member in error.exceptions]
            if isinstance(error, BaseExceptionGroup)
            else [],
        )

    @property
    def type(self) -> str:
        return self.classes[0].rpartition(":")[2].rpartition(".")[2]

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type

    def is_a(self, cls: builtins.type[BaseException]) -> bool:
        return class_path(cls) in self.classes

    def brief(self) -> "Failure":
        return Failure(self.classes, self.message, self.step, redacted=self.redacted)

    def exception(self) -> BaseException:
        """The exception again, as its own class or, if that is gone, its nearest base."""
        if self.original is not None:
            original: BaseException = self.original
            return original
        cls = next(filter(None, (find_class(path, BaseException) for path in self.classes)), Exception)
        try:
            args = tuple(values.decode(raw, Any) for raw in self.args)
            attributes = {name: values.decode(raw, Any) for name, raw in self.attributes.items()}
        except UnreadableValue:
            args, attributes = (self.message,), {}
        error = _instantiate(cls, (args[0], [member.exception() for member in self.members]) if self.members else args)
        for name, kind in self.lost.items():
            if type(vars(error).get(name)).__qualname__ != kind:  # unless the constructor has made it again
                attributes[name] = _Lost(f"{self.type}.{name}, from step {self.step!r}, was a {kind}")
        if isinstance(error, OSError) and "filename" in attributes:
            error.filename = attributes.pop("filename")
        vars(error).update(attributes)
        return error


class _Lost:
    """Stands for an attribute that wasn't stored, so that a body can't mistake it for a value."""

    def __init__(self, what: str) -> None:
        self._what = what

    def __repr__(self) -> str:
        return f"<{self._what}>"

    def _refuse(self, *args: object) -> NoReturn:
        raise UnreadableValue(f"{self._what}, which can't be stored. Copy what the body needs into plain attributes.")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    __bool__ = __eq__ = __iter__ = __getitem__ = __len__ = _refuse


def live_failure(error: BaseException, step: str | None = None) -> Failure:
    return Failure(_class_paths(error), _message(error), step, original=error)


def _class_paths(error: BaseException) -> list[str]:
    return [class_path(base) for base in type(error).__mro__ if issubclass(base, BaseException)]


def clean(text: str) -> str:
    """Text that both databases can store: no NUL and no lone surrogate."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def _instantiate(cls: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    with suppress(Exception):
        error = cls(*args)
        if error.args == args:
            return error
    # The constructor takes something other than the exception's args, so go round it.
    builtin = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    try:
        error = builtin.__new__(cls, *args)
    except (TypeError, ValueError):
        return Exception(*args)
    error.args = args
    return error


def _stored(value: object) -> Raw | None:
    try:
        return values.encode(value, Any, "attribute")
    except UnstorableValue:
        return None


def _message(value: object) -> str:
    try:
        return clean(str(value)[:MAX_MESSAGE])
    except Exception:
        return f"<unprintable {type(value).__name__}>"


def _format(error: BaseException, depth: int = 5) -> Iterator[str]:
    """A traceback of the user's frames. `traceback.format_exception` costs more than a journal write."""
    earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if earlier is not None and depth:
        yield from _format(earlier, depth - 1)
        yield "\nWhich led to:\n\n"
    yield "Traceback (most recent call last):\n"
    for frame, line in traceback.walk_tb(error.__traceback__):
        path = frame.f_code.co_filename
        if not path.startswith(PACKAGE):
            yield f'  File "{path}", line {line}, in {frame.f_code.co_name}\n'
            yield f"    {linecache.getline(path, line or 0).strip()}\n"
    yield f"{type(error).__qualname__}: {_message(error)}\n"
