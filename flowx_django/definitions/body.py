"""The functions that a flow's body calls, besides steps and flows."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeVar, overload
from uuid import UUID

from flowx_django.context import require_body
from flowx_django.definitions.calls import Call
from flowx_django.definitions.inputs import Duration, as_moment, as_name, as_names
from flowx_django.exceptions import InvalidArguments

R = TypeVar("R")


@dataclass(frozen=True)
class ReceivedSignal:
    name: str
    payload: Any


def once(name: str, function: Callable[[], R]) -> R:
    """Call `function` as a "database" step the first time, and return the recorded value on every replay."""
    if not callable(function):
        raise InvalidArguments(f'once() takes a function, as in once("{name}", lambda: ...), not its result.')
    result: R = require_body("once").once(as_name(name, "The name of a once()"), function)
    return result


def now() -> datetime:
    """The time when the flow first passed this point."""
    return require_body("now").now()


def new_id() -> UUID:
    """A random UUID that is the same on every replay."""
    return require_body("new_id").new_id()


def sleep(until: Duration | datetime) -> None:
    """Park for this long, or until this time."""
    require_body("sleep").sleep(as_moment(until, "sleep()"))


def wait_for(*names: str, timeout: Duration | datetime | None = None) -> ReceivedSignal:
    """Park until one of these signals arrives, or raise `SignalTimeout`."""
    if not names:
        raise InvalidArguments('wait_for() needs the name of a signal, as in wait_for("paid").')
    limit = None if timeout is None else as_moment(timeout, "wait_for()'s timeout")
    return ReceivedSignal(*require_body("wait_for").wait_for(as_names(names, "A signal's name"), limit))


@overload
def gather(*calls: Call[R], limit: int | None = ..., return_exceptions: Literal[False] = ...) -> list[R]: ...
@overload
def gather(*calls: Call[R], limit: int | None = ..., return_exceptions: bool) -> list[R | Exception]: ...
def gather(*calls: Call[Any], limit: int | None = None, return_exceptions: bool = False) -> list[Any]:
    """Run steps or flows side by side, at most `limit` at a time. Results are in argument order."""
    for call in calls:
        if not isinstance(call, Call):
            raise InvalidArguments(
                f"gather() takes bound calls, as in gather(a.bind(x), b.bind(y)) or gather(*calls); "
                f"got {type(call).__qualname__}."
            )
    if limit is not None and (type(limit) is not int or limit < 1):
        raise InvalidArguments(f"gather()'s limit must be 1 or more, not {limit!r}.")
    return require_body("gather").gather(calls, limit, return_exceptions)


def patched(change: str) -> bool:
    """True, unless this instance passed this point before the call was added to the code."""
    return require_body("patched").patched(as_name(change, "A patch's id"))


def set_status(status: object) -> None:
    """Write the status field of the row that this flow tracks."""
    require_body("set_status").set_status(status)
