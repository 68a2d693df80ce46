"""The ephemeral profile: the same loop, appending to a list."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from flowx_django import clock
from flowx_django.codec.failures import Failure
from flowx_django.definitions import registry
from flowx_django.definitions.flows import Flow
from flowx_django.engine.advance import advance
from flowx_django.engine.run import Run
from flowx_django.exceptions import Cancelled, UsageError
from flowx_django.ledger import Entry, Kind, Ledger
from flowx_django.models import FlowInstance, Remembered
from flowx_django.states import State
from flowx_django.store import family, instances
from flowx_django.store.database import Database
from flowx_django.store.inbox import Message
from flowx_django.store.instances import Row
from flowx_django.store.journal import Line
from flowx_django.store.releases import Rest
from flowx_django.store.renewals import Pulse


class MemoryJournal:
    """Children run in turn, inside the call that starts them."""

    stores = news = must_flush = False

    def __init__(self, row: Row, flow: Flow[..., Any] | None, traced: bool) -> None:
        self.row = row
        self.pulse = Pulse()
        self.lines: list[Line] = []
        self.rest = Rest(State.RUNNING)
        self.run = Run(self, Ledger(), flow, traced)
        self._children: dict[str, MemoryJournal] = {}
        instances.settle_times(row, self.now())

    def advance(self) -> None:
        advance(self.run)

    def as_instance(self) -> FlowInstance:
        rest = self.rest
        instance = instances.as_model(
            None, self.row, arguments="{}", state=rest.state.value, reason=rest.reason, due_at=None
        )
        instance.memory = Remembered(self.run.ledger, self.lines, rest.returned)
        return instance

    def append(self, entry: Entry, name: str) -> None:
        self.lines.append((entry, name))

    def now(self) -> datetime:
        return datetime.now(UTC) + clock.offset

    def in_transaction(self, timeout: timedelta | None, work: Callable[[], Line], chained: bool = True) -> Entry:
        db = Database()
        with db.committing():
            line = work()
            db.connection.validate_no_broken_transaction()
        self.lines.append(line)
        return line[0]

    def spawn(self, rows: Sequence[Row]) -> None:
        failed = False
        for row in rows:
            row.turn = None
            child = self._children[row.id] = MemoryJournal(
                row, registry.find_flow(row.flow_name, row.version), self.run.traced
            )
            if failed and row.relay == family.RELAY_ON_SUCCESS:
                cause = Cancelled("It never started, because another branch of the gather failed.")
                child.run.log(Entry(Kind.CANCEL_REQUESTED, error=self.run.payloads.failure(cause)))
            child.advance()
            failed = failed or child.rest.state is not State.COMPLETED

    def children(self, first: int, last: int) -> dict[str, family.Child]:
        return {
            child_id: family.Child(child.rest.state, child.rest.returned, child.failure(), child.rest.owes_undo)
            for child_id, child in self._children.items()
            if first <= (child.row.position or 0) <= last
        }

    def failure(self) -> Failure:
        return self.rest.failure or self.run.payloads.failure(UsageError(self.rest.reason))

    def unwind_children(self, child_ids: Sequence[str], cause: Failure) -> None:
        for child in map(self._children.__getitem__, child_ids):
            child.run.log(Entry(Kind.UNWINDING, error=cause))
            child.advance()

    def release(self, rest: Rest) -> None:
        self.rest = rest

    def line_has_lock(self, lock: str) -> bool:
        return False

    def read_inbox(self) -> list[Message]:
        return []

    def _nothing(self, *args: object) -> None:
        """There is no other holder to fence out, no lock to wait for, and nobody else to tell."""

    report = flush = confirm = show = consume = take_lock = rival = cancel_children = tell_parent = _nothing
