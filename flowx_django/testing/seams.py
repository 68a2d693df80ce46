"""The places where a process can die, and dying there as a killed process would: with nothing said."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal
from unittest.mock import patch

from flowx_django.context import current_step
from flowx_django.definitions.steps import Step
from flowx_django.signals import work_due
from flowx_django.store import renewals
from flowx_django.store.database import Database, Rows, Statement
from flowx_django.store.lease import Lease
from flowx_django.store.writer import Writer
from flowx_django.testing.attempts import short_name
from flowx_django.worker.heartbeat import Heartbeat

When = Literal["before", "after"]

# Taken at import, so that a tester inside another replaces it instead of wrapping it.
real_invoke = Step.invoke
_real_send, _real_wrote, _real_abandon = Writer.send, Writer._wrote, Lease.abandon


class SimulatedCrash(BaseException):
    """The process died. `drain()` catches this; `run()` raises it, because its caller is that process."""


@dataclass(frozen=True)
class Point:
    """A moment just before or after a step's function, or a journal write."""

    when: When
    what: str
    lease: Lease | None = field(repr=False)  # an ephemeral flow has none
    step: Step[..., Any] | None = None

    def __str__(self) -> str:
        return f"{self.when} {self.what}"


class Seams:
    """`at` is told of every point, and may call `crash()`. `invoke` stands for the steps' functions."""

    def __init__(
        self, at: Callable[[Point], None], invoke: Callable[[Step[..., Any], dict[str, Any]], Any] = real_invoke
    ) -> None:
        self._at = at
        self._invoke = invoke
        self._held: ContextVar[tuple[Lease, ...]] = ContextVar("flowx_held", default=())
        self._dead: set[Lease] = set()
        self._unexpired: list[Lease] = []

    def install(self, stack: ExitStack) -> None:
        for owner, name, replacement in (
            (Step, "invoke", lambda step, arguments: self._enter(step, arguments)),
            (Writer, "send", lambda writer, statements: self._send(writer, statements)),
            (Writer, "_wrote", lambda writer, *outcome: self._wrote(writer, *outcome)),
            (Lease, "abandon", lambda lease: None if lease in self._dead else _real_abandon(lease)),
            (Heartbeat, "keeping", lambda heartbeat, lease: self._holding(lease)),
            (work_due, "send", lambda sender, **named: []),
        ):
            stack.enter_context(patch.object(owner, name, replacement))

    def crash(self, point: Point) -> SimulatedCrash:
        """Every lease of this process dies with it: a step may be running a flow of its own."""
        self._dead.update(self._held.get())
        self._unexpired += self._held.get()
        return SimulatedCrash(f"The process was killed {point}.")

    def expire_leases(self) -> None:
        """The dead holders' leases run out, while the clock, and so every timer, stays where it is."""
        while self._unexpired:
            renewals.give_up(Database(), self._unexpired.pop().row)

    @contextmanager
    def _holding(self, lease: Lease) -> Iterator[None]:
        token = self._held.set((*self._held.get(), lease))
        try:
            yield
        finally:
            self._held.reset(token)

    def _reach(self, point: Point) -> None:
        if point.lease in self._dead:
            raise SimulatedCrash("The process is dead, whatever its code has caught.")
        self._at(point)

    def _enter(self, step: Step[..., Any], arguments: dict[str, Any]) -> Any:
        lease = next(reversed(self._held.get()), None)
        what = f"{'undo' if current_step().compensating_for else 'step'} {short_name(step)!r}"
        self._reach(Point("before", what, lease, step))
        try:
            value = self._invoke(step, arguments)
        except Exception:
            self._reach(Point("after", what, lease, step))
            raise
        self._reach(Point("after", what, lease, step))
        return value

    def _send(self, writer: Writer, statements: list[Statement]) -> list[Rows]:
        self._reach_write("before", writer)
        return _real_send(writer, statements)

    def _wrote(self, writer: Writer, *outcome: Any) -> None:
        """Not on leaving `send`, where a "database" step's transaction has yet to commit."""
        self._reach_write("after", writer)
        _real_wrote(writer, *outcome)

    def _reach_write(self, when: When, writer: Writer) -> None:
        if isinstance(writer, Lease) and writer in self._held.get():  # a repair's writes are not a worker's
            entries = ", ".join(f"{entry.kind} {name}".rstrip() for entry, name in writer._lines)
            self._reach(Point(when, f"writing [{entries}]" if entries else "releasing the lease", writer))
