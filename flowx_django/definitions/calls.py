"""What steps and flows have in common, and a call of either with its arguments."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from types import CodeType, MethodType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeAlias, TypeVar

from flowx_django.definitions.inputs import as_name, as_names
from flowx_django.definitions.signatures import UNDO_EXTRAS, Signature
from flowx_django.exceptions import DefinitionError

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


@dataclass(frozen=True)
class Options:
    key: str | None = None
    queue: str | None = None
    lock: str | None = None
    delay: timedelta | datetime | None = None


NO_OPTIONS = Options()


@dataclass(slots=True, repr=False)
class Call(Generic[R_co]):
    """A step or a flow with its arguments, not yet made."""

    target: "Definition[..., Any]"
    arguments: dict[str, Any]
    options: Options = NO_OPTIONS

    def __repr__(self) -> str:
        return f"<call of {self.target.signature.title}>"


class Definition(Generic[P, R]):
    """A user's function under the name that the journal knows it by."""

    noun: str

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None,
        aliases: str | Iterable[str],
        sensitive: str | Iterable[str],
    ) -> None:
        if not callable(function) or isinstance(function, Definition):
            raise DefinitionError(f"@{self.noun} takes a plain function, and its options by keyword; got {function!r}.")
        name = name or getattr(function, "__name__", "<lambda>")
        if name == "<lambda>":
            raise DefinitionError(f"A {self.noun} made from {function!r} has no name of its own: set name=.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise DefinitionError(
                f"The {self.noun} {name!r} is a generator, so calling it does nothing. Return a list."
            )
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self.function = function
        self.name = as_name(name, f"A {self.noun}'s name")
        self.names = (self.name, *as_names(aliases, "An alias"))
        self.sensitive = as_names(sensitive, "A sensitive name")
        self.signature = Signature(function, f"{self.noun} {self.name!r}")

    def bind(self, *args: P.args, **kwargs: P.kwargs) -> Call[R]:
        """The call with these arguments, for `gather`, `saga.run` or `saga.on_unwind` to make."""
        return Call(self, self.signature.bind(args, kwargs, UNDO_EXTRAS))

    @property
    def location(self) -> str:
        return f"{self._code.co_filename}:{self._code.co_firstlineno}" if self._code else repr(self.function)

    @property
    def _code(self) -> CodeType | None:
        return getattr(inspect.unwrap(self.function), "__code__", None)

    def redefines(self, other: "Definition[..., Any]") -> bool:
        """Its module was reloaded. Two closures from one factory share their code, and are two definitions."""
        return self._code is not other._code and self.location == other.location

    if not TYPE_CHECKING:

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<{self.signature.title}>"


Undo: TypeAlias = Definition[..., Any] | Call[Any]


def check_fillable(helper: Signature, forward: Signature, extras: frozenset[str], given: Iterable[str] = ()) -> None:
    """An undo's or a reconcile function's parameters are filled by name from the forward call."""
    available = forward.parameters.keys() | extras | set(given)
    if missing := helper.required - available:
        raise DefinitionError(
            f"The parameter {min(missing)!r} of {helper.title} can't be filled from {forward.title}. Name it as one of "
            f"{', '.join(sorted(available)) or '(none)'}, or give it a default."
        )


def check_undo(undo: object, forward: Signature) -> None:
    if isinstance(undo, Call):
        check_fillable(undo.target.signature, forward, UNDO_EXTRAS, undo.arguments)
    elif isinstance(undo, Definition):
        check_fillable(undo.signature, forward, UNDO_EXTRAS)
    else:
        raise DefinitionError(
            f"compensate_with= of {forward.title} must be a step or a flow, not {undo!r}. Decorate it with @step, "
            "so that the journal can name it, and give it arguments with .bind()."
        )
