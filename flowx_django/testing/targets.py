"""What a test hands to the kit, as the step or the scenario that it stands for."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from flowx_django import client
from flowx_django.codec.classes import class_path, find_class
from flowx_django.commands import Command, CommandOperation, operations, run_command
from flowx_django.definitions import registry
from flowx_django.definitions.calls import Call
from flowx_django.definitions.flows import Flow, Startable
from flowx_django.definitions.steps import Step
from flowx_django.exceptions import InvalidArguments
from flowx_django.models import FlowInstance


@dataclass(frozen=True)
class Scenario:
    begin: Callable[[], object]
    acts_only_in_flow: bool  # so a crash before the instance is stored leaves nothing to check


def step_of(given: object) -> Step[..., Any]:
    if isinstance(given, Step):
        return given
    if isinstance(given, Flow):
        raise InvalidArguments(
            f"{given.name!r} is a flow, and only steps are stubbed or crashed. Name one of its steps."
        )
    if operation := _operation_step(given):
        return operation
    if not isinstance(given, str):
        raise InvalidArguments(f"Expected a step, its name or a command's operation, not {given!r}.")
    if found := registry.find_step(given):
        return found
    close = difflib.get_close_matches(given, registry.steps, n=1)
    raise InvalidArguments(f"No step is named {given!r}.{f' Did you mean {close[0]!r}?' if close else ''}")


def _operation_step(given: object) -> Step[..., Any] | None:
    """An operation's class stands for its `execute`. A method is that of the class which defines it."""
    owner: Any = given
    method = "execute"
    if inspect.isfunction(given) and given.__name__ in ("execute", "compensate") and "." in given.__qualname__:
        owner, method = find_class(class_path(given).rpartition(".")[0], CommandOperation), given.__name__  # type: ignore[arg-type]
    is_operation = isinstance(owner, type) and issubclass(owner, CommandOperation)
    return operations.step_of(owner, method) if is_operation else None


def scenario_of(
    subject: object, args: tuple[Any, ...], kwargs: dict[str, Any], signals: Mapping[str, object]
) -> Scenario:
    start: Callable[..., object]
    if isinstance(subject, Startable):
        start = subject.start
    elif isinstance(subject, Command):
        start = partial(run_command, subject)
    elif isinstance(subject, Call) and isinstance(subject.target, Flow):
        start = partial(client.start, subject)
    elif callable(subject) and not isinstance(subject, Step):
        start = subject
    else:
        raise InvalidArguments(
            "crash_everywhere() takes a flow and its arguments, a command, or a function that starts either; "
            f"got {subject!r}."
        )

    def begin() -> object:
        started = start(*args, **kwargs)
        for name, payload in signals.items():
            if not isinstance(started, FlowInstance):
                raise InvalidArguments(f"signals= needs the instance to send them to, but {subject!r} returned none.")
            started.signal(name, payload)
        return started

    return Scenario(begin, acts_only_in_flow=start is not subject)
