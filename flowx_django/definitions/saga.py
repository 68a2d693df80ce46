"""`begin_saga()`: a block that is undone unless it reaches `complete()`."""

from types import TracebackType
from typing import Any, Self, TypeVar, overload

from django.db.models import Model

from flowx_django.context import Body, require_body
from flowx_django.definitions import registry
from flowx_django.definitions.calls import Call, Definition, Undo, check_undo
from flowx_django.definitions.inputs import as_name
from flowx_django.definitions.signatures import UNDO_EXTRAS
from flowx_django.exceptions import InvalidArguments, UsageError

R = TypeVar("R")


class Saga:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._scope: int | None = None

    def __enter__(self) -> Self:
        self._scope = self._body.open_scope()
        return self

    def __exit__(self, cls: type[BaseException] | None, error: BaseException | None, tb: TracebackType | None) -> None:
        scope, self._scope = self._scope, None
        if scope is not None:
            self._body.leave_scope(scope, error)

    @overload
    def run(self, call: Call[R], *, compensate_with: Undo | None = ..., label: str = ...) -> R: ...
    @overload
    def run(self, call: Model, *, compensate_with: Undo | None = ..., label: str = ...) -> Any: ...
    def run(self, call: Call[Any] | Model, *, compensate_with: Undo | None = None, label: str = "") -> Any:
        """Make a bound call, or run the flow that tracks a row. `compensate_with` replaces the call's own undo."""
        made = _tracking_call(call) if isinstance(call, Model) else _bound(call, "saga.run")
        if compensate_with is not None:
            check_undo(compensate_with, made.target.signature)
        return self._body.call(made, self._open("run"), compensate_with, label and as_name(label, "A label"))

    def on_unwind(self, undo: Undo, *, label: str = "") -> None:
        """Owe an undo that has no forward step."""
        call = _bound(undo, "saga.on_unwind")
        call.target.signature.require(call.arguments, UNDO_EXTRAS - {"result"})
        self._body.on_unwind(self._open("on_unwind"), call, label and as_name(label, "A label"))

    def complete(self) -> None:
        """Hand the undos to the enclosing saga, or in a child flow to its parent. With neither, drop them."""
        self._body.complete_scope(self._open("complete"))
        self._scope = None

    def _open(self, method: str) -> int:
        if self._scope is None:
            raise UsageError(f"saga.{method}() works only inside `with begin_saga() as saga:`, before complete().")
        return self._scope


def begin_saga() -> Saga:
    return Saga(require_body("begin_saga"))


def _bound(given: object, method: str) -> Call[Any]:
    if isinstance(given, Definition):
        return given.bind()
    if not isinstance(given, Call):
        raise InvalidArguments(
            f"{method}() takes a bound call, as in {method}(charge.bind(order)); got {type(given).__qualname__}."
        )
    return given


def _tracking_call(row: Model) -> Call[Any]:
    found = {flow.name: flow for flow in registry.all_flows() if flow.tracks and isinstance(row, flow.tracks.model)}
    if len(found) != 1:
        tracked_by = f"it is tracked by {', '.join(found)}" if found else "no flow tracks it"
        raise InvalidArguments(
            f"saga.run() needs exactly one flow that tracks {row.__class__.__name__}, but {tracked_by}. "
            "Name the flow, as in saga.run(the_flow.bind(row))."
        )
    return found.popitem()[1].bind(row)
