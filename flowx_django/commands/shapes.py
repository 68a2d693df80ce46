"""The rules for declaring an operation. The system checks and every run apply the same ones."""

import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from flowx_django.codec.classes import class_path
from flowx_django.commands.declarations import CancellationToken, CommandOperation, CommandOperationFailure
from flowx_django.definitions.signatures import Signature

BARE_LIST = (
    "returns operations or writes in a plain collection, or as classes, which would be sent to the client and never "
    "run. Wrap operation instances in CommandOperations(...), and return writes as members of the tuple."
)


class Problem(NamedTuple):
    code: str
    message: str

    def __str__(self) -> str:
        return f"(flowx.{self.code}) {self.message}"


def method(cls: type, name: str) -> Signature | None:
    return _signature(getattr(cls, name, None), f"{cls.__qualname__}.{name}()")


@cache
def _signature(function: Any, title: str) -> Signature | None:
    return Signature(function, title) if callable(function) else None


def injected(signature: Signature) -> dict[str, Any]:
    """The annotation of each parameter but `self`."""
    return {name: signature.annotations[name] for name in list(signature.parameters)[1:]}


def operation_problems(cls: type[CommandOperation]) -> Iterator[Problem]:
    if not hasattr(cls, "execute"):
        yield Problem("E2016", f"{cls.__qualname__} has no execute() method. Add `def execute(self) -> None`.")
    for name in ("execute", "compensate"):
        if hasattr(cls, name):
            for message in _method_problems(cls, name):
                yield Problem("E2016", f"{cls.__qualname__}.{name}() {message}")
    if not _is_importable(cls):
        yield Problem(
            "E2018",
            f"Recovery couldn't import {cls.__module__}.{cls.__qualname__} to compensate it after a crash. "
            "Define it at the top level of an importable module, under its own name.",
        )


def _method_problems(cls: type, name: str) -> Iterator[str]:
    function, signature = inspect.getattr_static(cls, name), method(cls, name)
    if not inspect.isfunction(function) or signature is None or not signature.parameters:
        yield "must be an ordinary method that takes self."
        return
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        yield "is a generator, so calling it does nothing. Remove the yield."
    if signature.annotations["return"] not in (Any, type(None)):
        yield "must return None: nothing receives its result. Decide ids in handle(), and pass them in as fields."
    wanted = injected(signature)
    for parameter, annotation in wanted.items():
        if parameter not in signature.required:
            yield f"has the optional parameter {parameter!r}. Services are required, and inputs belong in fields."
        elif annotation in (Any, object) or not isinstance(annotation, type):
            yield f"needs the class of a service as the annotation of {parameter!r}, imported at run time."
    for special in (CancellationToken, CommandOperationFailure):
        if list(wanted.values()).count(special) > 1:
            yield f"takes more than one {special.__name__}."
    if name == "execute" and CommandOperationFailure in wanted.values():
        yield "takes a CommandOperationFailure, which only compensate() is given."


def _is_importable(cls: type) -> bool:
    with suppress(ImportError, AttributeError, ValueError):
        # By path, because @dataclass(slots=True) leaves behind a first class that its name no longer refers to.
        return cls.__module__ != "__main__" and class_path(pkgutil.resolve_name(class_path(cls))) == class_path(cls)
    return False
