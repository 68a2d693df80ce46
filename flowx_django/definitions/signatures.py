"""A user's function: its parameters by name, its annotations, and how to call it."""

import asyncio
import inspect
import typing
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property, partial
from inspect import Parameter
from types import CoroutineType, SimpleNamespace
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction

from flowx_django.codec.failures import Failure
from flowx_django.exceptions import InvalidArguments

# What an undo may ask for besides the forward call's arguments.
UNDO_EXTRAS = frozenset({"result", "failure"})
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


async def _awaited(coroutine: Awaitable[Any]) -> Any:
    try:
        return await coroutine
    except asyncio.CancelledError as error:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise  # the caller of arun() has gone
        # It came from something that the coroutine awaited. It must not be taken for the death of the process.
        raise RuntimeError("The coroutine was cancelled.") from error


class Signature:
    def __init__(self, function: Callable[..., Any], title: str) -> None:
        self.function = function
        self.title = title
        self.is_async = iscoroutinefunction(function)
        self._signature = inspect.signature(function)
        self.parameters = self._signature.parameters
        kinds = {name: parameter.kind for name, parameter in self.parameters.items()}
        self._names = tuple(kinds)
        self._plain = all(kind is Parameter.POSITIONAL_OR_KEYWORD for kind in kinds.values())
        self.rest = next((name for name, kind in kinds.items() if kind is Parameter.VAR_KEYWORD), None)
        self.defaults = {name: p.default for name, p in self.parameters.items() if p.default is not Parameter.empty}
        self.required = frozenset(name for name, kind in kinds.items() if kind not in _VARIADIC) - self.defaults.keys()

    def bind(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], optional: frozenset[str] = frozenset()
    ) -> dict[str, Any]:
        """The arguments that were given, by parameter name."""
        if self._plain and not kwargs and len(args) == len(self._names):
            return dict(zip(self._names, args))  # noqa: B905
        try:
            arguments = self._signature.bind_partial(*args, **kwargs).arguments
        except TypeError as error:
            raise self._misfit(str(error)) from None
        self.require(arguments, optional)
        return arguments

    def require(self, arguments: Mapping[str, Any], optional: frozenset[str] = frozenset()) -> None:
        if missing := self.required - arguments.keys() - optional:
            raise self._misfit(f"missing {', '.join(map(repr, sorted(missing)))}")

    def call(self, arguments: dict[str, Any]) -> Any:
        if self._plain:
            returned = self.function(**arguments)
        else:
            bound = inspect.BoundArguments(self._signature, arguments)
            bound.apply_defaults()
            returned = self.function(*bound.args, **bound.kwargs)
        # By what came back, because a decorator may hide that the function is async.
        return async_to_sync(_awaited)(returned) if type(returned) is CoroutineType else returned

    @cached_property
    def annotations(self) -> dict[str, Any]:
        """By parameter name, and "return". Resolved at first use, when every module has been imported."""
        resolved = {"return": self._resolve(self._signature.return_annotation)}
        for name, parameter in self.parameters.items():
            hint = self._resolve(parameter.annotation)
            if name == "failure" and hint is Any:
                hint = Failure
            if parameter.kind in _VARIADIC and hint is not Any:
                hint = tuple[hint, ...] if parameter.kind is Parameter.VAR_POSITIONAL else dict[str, hint]  # type: ignore[valid-type]
            resolved[name] = hint
        return resolved

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """How errors name each argument, and "return"."""
        return {name: f"argument {name!r} of {self.title}" for name in self._names} | {
            "return": f"result of {self.title}"
        }

    def _resolve(self, annotation: Any) -> Any:
        """One at a time, so that a name imported only for type checkers doesn't cost the others their types."""
        if annotation is Parameter.empty:
            return Any
        function = self.function
        while isinstance(function, partial):
            function = function.func
        function = inspect.unwrap(function)
        namespace = getattr(function if inspect.isroutine(function) else type(function).__call__, "__globals__", {})
        try:
            return typing.get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), namespace)["it"]
        except (NameError, AttributeError, TypeError):
            return Any

    def _misfit(self, problem: str) -> InvalidArguments:
        return InvalidArguments(f"Wrong arguments for {self.title}({', '.join(self._names)}): {problem}.")
