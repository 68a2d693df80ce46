"""An operation's two methods as steps, so that the engine's own loop attempts and unwinds them."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, cast

from flowx_django.codec.classes import class_path
from flowx_django.commands.declarations import CancellationToken, CommandOperation, CommandOperationFailure
from flowx_django.commands.services import Services
from flowx_django.commands.shapes import injected, method
from flowx_django.definitions import registry
from flowx_django.definitions.signatures import Signature
from flowx_django.definitions.steps import Step
from flowx_django.exceptions import UsageError

NESTED = "A command can't be run from an operation. Return the other command's operations from handle() instead."


@dataclass
class Supplies:
    """What the running operation's parameters are filled from."""

    services: Services
    token: CancellationToken
    failure: CommandOperationFailure | None = None
    nested: bool = False  # it tried to run a command
    raised: list[Exception] = field(default_factory=list)

    def arguments(self, signature: Signature) -> dict[str, Any]:
        own = {CancellationToken: self.token, CommandOperationFailure: self.failure}
        return {
            name: own[annotation] if annotation in own else self.services.get(annotation, signature.title)
            for name, annotation in injected(signature).items()
        }


supplies: ContextVar[Supplies | None] = ContextVar("flowx_supplies", default=None)


@contextmanager
def supplying(given: Supplies) -> Iterator[Supplies]:
    token = supplies.set(given)
    try:
        yield given
    finally:
        supplies.reset(token)


def call_method(signature: Signature, owner: object, arguments: dict[str, Any]) -> Any:
    return signature.call({next(iter(signature.parameters)): owner, **arguments})


@cache
def step_of(cls: Any, name: str) -> Step[..., None] | None:
    signature = method(cls, name)
    if signature is None:
        return None

    def invoke(operation: Any) -> None:
        given = supplies.get()
        assert given is not None
        given.nested = False
        try:
            returned = call_method(signature, operation, given.arguments(signature))
            if given.nested:
                raise UsageError(NESTED)
            if returned is not None:
                raise UsageError(f"(flowx.E2016) {signature.title} must return None: nothing receives its result.")
        except Exception as error:
            given.raised.append(error)
            raise

    invoke.__annotations__["operation"] = cls
    step: Step[..., None] = Step(
        invoke, name=f"{name}:{class_path(cls).replace(':', '.')}", fails_on=Exception, sensitive=cls.sensitive
    )
    step.single_attempt = True
    return step


def _find_step(name: str, path: str) -> Step[..., None] | None:
    try:
        cls = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError):
        return None
    return step_of(cast(Any, cls), name) if isinstance(cls, type) and issubclass(cls, CommandOperation) else None


registry.derivers.update({name: partial(_find_step, name) for name in ("execute", "compensate")})
