"""Stand-ins for steps' functions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction

from flowx_django.definitions.signatures import Signature
from flowx_django.exceptions import InvalidArguments

Answer = Callable[[dict[str, Any]], Any]
UNSET: Any = object()


@dataclass(frozen=True)
class Stub:
    answer: Answer
    times: int | None


def pick(stubs: list[Stub], used: int) -> Stub | None:
    """Those with `times` take their turns in order. Then comes the latest without."""
    for stub in stubs:
        used -= stub.times or 0
        if used < 0:
            return stub
    return next((stub for stub in reversed(stubs) if stub.times is None), None)


def answer_for(real: Signature, outcome: Any, returns: Any = UNSET, raises: Any = UNSET) -> Answer:
    if sum(given is not UNSET for given in (outcome, returns, raises)) > 1:
        raise InvalidArguments(f"The stub of {real.title} takes one of a positional outcome, returns= and raises=.")
    if raises is not UNSET and not _is_exception(raises):
        raise InvalidArguments(f"raises= takes an exception or its class, not {raises!r}.")
    error = outcome if _is_exception(outcome) else raises
    if error is not UNSET:
        return _raising(error() if isinstance(error, type) else error)
    if callable(outcome):
        return _calling(outcome, real)
    value = next((given for given in (outcome, returns) if given is not UNSET), None)
    return lambda arguments: value


def _is_exception(given: object) -> bool:
    return issubclass(given if isinstance(given, type) else type(given), BaseException)


def _raising(error: BaseException) -> Answer:
    def answer(arguments: dict[str, Any]) -> None:
        raise error.with_traceback(None)

    return answer


def _calling(function: Callable[..., Any], real: Signature) -> Answer:
    """It gets the arguments that it names or, if its names are its own, all of them in order."""
    call = async_to_sync(function) if iscoroutinefunction(function) else function
    stand_in, signature = Signature(function, f"the stub of {real.title}"), inspect.signature(real.function)
    takes_any = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in stand_in.parameters.values())

    def by_name(arguments: dict[str, Any]) -> Any:
        given = real.defaults | arguments
        return call(**{name: given[name] for name in given if stand_in.rest or name in stand_in.parameters})

    def in_order(arguments: dict[str, Any]) -> Any:
        bound = inspect.BoundArguments(signature, dict(arguments))
        bound.apply_defaults()
        return call(*bound.args, **bound.kwargs)

    if stand_in.required <= real.parameters.keys() and not takes_any:
        return by_name
    if not takes_any and not len(stand_in.required) <= len(real.parameters) <= len(stand_in.parameters):
        raise InvalidArguments(
            f"The stub of {real.title} takes ({', '.join(stand_in.parameters)}), but is given "
            f"({', '.join(real.parameters)}). Take all of those in order, or some of them by name."
        )
    return in_order
