"""Everything before the first operation: authorize, validate, provide, handle, classify, preflight."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from flowx_django.commands.declarations import (
    CancellationToken,
    CommandContext,
    CommandOperation,
    CommandOperations,
    Write,
)
from flowx_django.commands.operations import Supplies, call_method
from flowx_django.commands.returns import can_say_yes
from flowx_django.commands.services import Services, factory_path
from flowx_django.commands.shapes import BARE_LIST, injected, method, operation_problems
from flowx_django.commands.writes import refusing_writes
from flowx_django.exceptions import DefinitionError

_SERVER_VALUES = (CommandOperation, CommandOperations, Write)
_DIRECT_WRITE = (
    "{} wrote to the database, which would stay even if the command failed. "
    "Return the write from handle() as Save(obj) or Write(fn), and it is committed after the operations."
)


@dataclass
class Plan:
    responses: list[Any] = field(default_factory=list)
    operations: list[CommandOperation] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    rejections: list[Exception] = field(default_factory=list)


def screen(context: CommandContext, services: Services) -> None:
    """Raises unless the user may run the command and it is valid."""
    if hasattr(context.command, "authorize"):
        _require_allowed(_call(context, services, "authorize", context.user), context.command.authorize)
    with refusing_writes(_DIRECT_WRITE.format("validate()")):
        verdict = _call(context, services, "validate") if hasattr(context.command, "validate") else None
        if isinstance(verdict, Iterator | tuple):
            verdict = list(verdict)
    if isinstance(verdict, Exception):
        raise verdict
    if verdict is False or (verdict and verdict is not True):
        raise ValidationError(verdict or "The command is not valid.")


def _require_allowed(answer: object, authorize: Any) -> None:
    if isinstance(answer, Exception):
        raise answer
    if isinstance(answer, str | list | dict) and answer:
        raise DefinitionError("authorize() must return True or False, or raise PermissionDenied with its message.")
    # A method that only ever refuses allows by ending. One that can say yes has to.
    if not answer and (answer is not None or can_say_yes(getattr(authorize, "__func__", authorize))):
        raise PermissionDenied("You may not do this.")


def decide(context: CommandContext, services: Services) -> Plan:
    command = context.command
    if not hasattr(command, "handle"):
        raise DefinitionError(f"{type(command).__qualname__} has no handle() method.")
    with refusing_writes(_DIRECT_WRITE.format(f"{type(command).__qualname__}.provide() or handle()")):
        provided = (_call(context, services, "provide"),) if hasattr(command, "provide") else ()
        if provided and isinstance(provided[0], Exception):
            raise provided[0]
        returned = _call(context, services, "handle", *provided)
    plan = Plan()
    _classify(returned, plan, type(command).__qualname__)
    if len(plan.responses) > 1:
        raise DefinitionError(
            f"{type(command).__qualname__}.handle() returns more than one response. Put them in one dict."
        )
    return plan


def preflight(plan: Plan, given: Supplies) -> None:
    """Every operation is well formed and has its services, for both directions, before any of them starts."""
    for cls in dict.fromkeys(map(type, plan.operations)):
        for problem in operation_problems(cls):
            raise DefinitionError(str(problem))
        for signature in filter(None, (method(cls, "execute"), method(cls, "compensate"))):
            given.arguments(signature)


def _call(context: CommandContext, services: Services, name: str, *values: Any) -> Any:
    """Services and the token go by annotation. The other parameters take `values`, or the members of one tuple."""
    signature = method(type(context.command), name)
    assert signature is not None
    arguments: dict[str, Any] = {}
    others = []
    for parameter, annotation in injected(signature).items():
        if annotation is CancellationToken:
            arguments[parameter] = context.cancellation
        elif factory_path(annotation):
            arguments[parameter] = services.get(annotation, signature.title)
        else:
            others.append(parameter)
    if len(others) > 1 and len(values) == 1 and type(values[0]) is tuple:
        values = values[0]
    arguments.update(zip(others, values, strict=False))
    for parameter in others[len(values) :]:
        if parameter in signature.required:
            services.get(signature.annotations[parameter], f"The parameter {parameter!r} of {signature.title}")
    return call_method(signature, context.command, arguments)


def _classify(value: Any, plan: Plan, command: str) -> None:
    if isinstance(value, CommandOperation):
        plan.operations.append(value)
    elif isinstance(value, CommandOperations):
        plan.operations += value
    elif isinstance(value, Write):
        plan.writes.append(value)
    elif isinstance(value, Exception):
        plan.rejections.append(value)
    elif type(value) is tuple:
        for member in value:
            _classify(member, plan, command)
    elif value is not None:
        response = list(value) if isinstance(value, Iterator) else value
        if _hides_server_value(response):
            raise DefinitionError(f"(flowx.E2017) {command}.handle() {BARE_LIST}")
        plan.responses.append(response)


def _hides_server_value(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_hides_server_value, value.values()))
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_hides_server_value, value))
    return isinstance(value, _SERVER_VALUES) or (isinstance(value, type) and issubclass(value, _SERVER_VALUES))
