"""What is running right now: a flow's body, a step, or neither."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Protocol
from uuid import UUID, uuid5

from flowx_django.exceptions import UsageError

if TYPE_CHECKING:
    from flowx_django.definitions.calls import Call, Undo


class Body(Protocol):
    """The engine, as the functions that a flow's body calls see it."""

    def call(self, call: "Call[Any]", scope: int | None = ..., undo: "Undo | None" = ..., label: str = ...) -> Any: ...
    def gather(self, calls: "Sequence[Call[Any]]", limit: int | None, return_exceptions: bool) -> list[Any]: ...
    def once(self, name: str, function: Callable[[], Any]) -> Any: ...
    def now(self) -> datetime: ...
    def new_id(self) -> UUID: ...
    def sleep(self, until: timedelta | datetime) -> None: ...
    def wait_for(self, names: Sequence[str], timeout: timedelta | datetime | None) -> tuple[str, Any]: ...
    def patched(self, change: str) -> bool: ...
    def set_status(self, status: object) -> None: ...
    def open_scope(self) -> int: ...
    def on_unwind(self, scope: int, undo: "Call[Any]", label: str) -> None: ...
    def complete_scope(self, scope: int) -> None: ...
    def leave_scope(self, scope: int, error: BaseException | None) -> None: ...
    def forbid(self, action: str) -> None: ...


def idempotency_key(instance_id: UUID, position: int, undo: bool) -> str:
    return str(uuid5(instance_id, f"{position}:undo" if undo else str(position)))


@dataclass(slots=True)
class StepContext:
    """The attempt that is running, as `current_step()` returns it."""

    instance_id: UUID
    flow: str
    name: str
    position: int
    attempt: int
    deadline: datetime | None
    compensating_for: str | None
    rows: dict[object, Any] | None = field(default=None, repr=False)
    returned: bool = field(default=False, repr=False)

    @property
    def idempotency_key(self) -> str:
        return idempotency_key(self.instance_id, self.position, self.compensating_for is not None)


frame: ContextVar[Body | StepContext | None] = ContextVar("flowx_frame", default=None)

# Exceptions that say "this process is being interrupted", and nothing about the code that they land in.
INTERRUPTIONS: list[type[BaseException]] = [MemoryError]


def is_interruption(error: BaseException) -> bool:
    return isinstance(error, tuple(INTERRUPTIONS))


def active_body() -> Body | None:
    current = frame.get()
    return None if isinstance(current, StepContext) else current


def require_body(function: str) -> Body:
    body = active_body()
    if body is None:
        raise UsageError(f"{function}() works only in a flow's body, not in a step or outside a flow.")
    return body


def forbid_in_body(action: str) -> None:
    """Block the instance if it is a journaled body that does this."""
    body = active_body()
    if body is not None:
        body.forbid(action)


def current_step() -> StepContext:
    current = frame.get()
    if not isinstance(current, StepContext):
        raise UsageError(
            "current_step() works only in a step that a flow is running. Called outside a flow, a step is a plain "
            "function with no attempt and no idempotency key: call it from a flow."
        )
    return current
