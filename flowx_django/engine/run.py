"""One holder's turn at an instance: the ledger, the journal behind it, and what every part of the engine asks."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, Protocol
from uuid import UUID

from msgspec import structs

from flowx_django import telemetry
from flowx_django.codec.failures import Failure, clean
from flowx_django.conf import config
from flowx_django.definitions.flows import Flow
from flowx_django.engine.halts import Block, Park
from flowx_django.engine.payloads import Kept, Stored
from flowx_django.exceptions import DeadlineExceeded
from flowx_django.ledger import Entry, Kind, Ledger
from flowx_django.ledger.redaction import Redactor
from flowx_django.states import State
from flowx_django.store.family import Child
from flowx_django.store.inbox import Message
from flowx_django.store.instances import Row
from flowx_django.store.journal import Line
from flowx_django.store.releases import Rest
from flowx_django.store.renewals import Pulse


class Journal(Protocol):
    """A lease on a stored instance, or a list in memory."""

    stores: bool
    news: bool
    row: Row
    pulse: Pulse

    @property
    def must_flush(self) -> bool: ...
    def append(self, entry: Entry, name: str) -> None: ...
    def report(self) -> None: ...
    def flush(self) -> None: ...
    def confirm(self) -> None: ...
    def now(self) -> datetime: ...
    def show(self, state: State) -> None: ...
    def in_transaction(self, timeout: timedelta | None, work: Callable[[], Line], chained: bool = ...) -> Entry: ...
    def read_inbox(self) -> list[Message]: ...
    def consume(self, message: Message) -> None: ...
    def take_lock(self) -> str | None: ...
    def line_has_lock(self, lock: str) -> bool: ...
    def rival(self, child: Row) -> str | None: ...
    def spawn(self, rows: Sequence[Row]) -> None: ...
    def children(self, first: int, last: int) -> dict[str, Child]: ...
    def cancel_children(self, cause: Failure) -> None: ...
    def unwind_children(self, child_ids: Sequence[str], cause: Failure) -> None: ...
    def tell_parent(self, entry: Entry) -> None: ...
    def release(self, rest: Rest) -> None: ...


def log_about(
    row: Row, level: int, message: str, step: str | None = None, attempt: int | None = None, exc_info: bool = False
) -> None:
    if telemetry.logger.isEnabledFor(level):
        instance_id, line = UUID(row.id), message.replace("\n", "\\n").replace("\r", "\\r")
        fields = telemetry.log_fields(instance_id, row.flow_name, step, attempt)
        telemetry.logger.log(level, "%s %s: %s", row.flow_name, instance_id, line, extra=fields, exc_info=exc_info)


class Run:
    compensating = False
    attempts_made = 0
    # Asked before each attempt: a worker that is shutting down, or has had its turn, hands the instance back.
    should_yield: Callable[["Run"], bool] | None = None

    def __init__(self, journal: Journal, ledger: Ledger, flow: Flow[..., Any] | None, traced: bool = False) -> None:
        self.journal = journal
        self.ledger = ledger
        self.flow = flow
        self.traced = traced
        self.row = journal.row
        self.instance_id = UUID(self.row.id)
        self.stores = journal.stores
        self.payloads = Stored if journal.stores else Kept
        self.signals: list[Message] = []
        self._most_entries = config().max_journal_entries

    def log(self, entry: Entry, name: str | None = None) -> None:
        self.ledger.apply(entry)
        if name is None:
            name = entry.name if entry.position is None else self.ledger.records[entry.position].name(entry.undo)
        self.journal.append(entry, name)

    def log_for_ancestors(self, entry: Entry) -> None:
        """A dispute, or its end, concerns every flow that has acted on this one's outcome."""
        self.log(entry)
        if self.row.parent_id:
            child = entry.child or self.row.id
            name = entry.name if entry.child else f"{child}:{entry.name}"
            note = (
                entry.note if entry.child else f"Its child {self.row.flow_name} {self.instance_id} has a late result."
            )
            self.journal.tell_parent(Entry(entry.kind, name=name, note=note, child=child))

    def interruption(self) -> Failure | None:
        """Why forward work should stop at this boundary, if it should."""
        ledger = self.ledger
        if ledger.failure is not None:
            return ledger.failure
        if ledger.cancel is None:
            deadline = self.row.deadline_at
            if deadline is None or self.journal.now() < deadline:
                return None
            passed = DeadlineExceeded(f"The flow's deadline passed at {deadline:%Y-%m-%d %H:%M:%S} UTC.")
            self.log(Entry(Kind.CANCEL_REQUESTED, error=self.payloads.failure(passed)))
        return None if ledger.cancel_delivered else ledger.cancel

    def park(self, reason: str, until: datetime | None = None, interruptible: bool = True) -> Park:
        deadline = self.row.deadline_at if interruptible and not (self.ledger.cancel or self.ledger.failure) else None
        return Park(reason, min(filter(None, (until, deadline)), default=None))

    def require_room(self) -> None:
        if self.ledger.sequence >= self._most_entries and self.stores:
            raise Block(
                f"The journal has reached FLOWX['MAX_JOURNAL_ENTRIES'] ({self._most_entries:,}). Raise the limit and "
                'retry, or unwind. For long work, start() a fresh instance for each batch from a "database" step.'
            )

    def redact(self, text: str) -> str:
        return clean(self.redactor.text(text) if self.stores else text)

    def for_others(self, failure: Failure) -> Failure:
        """A failure that a parent, a child or a caller will quote."""
        return structs.replace(failure, redacted=self.describe(failure)) if self.stores else failure

    def describe(self, failure: Failure | None) -> str:
        """A failure for logs and lists. An ephemeral flow's values aren't known by name, so it gets the class alone."""
        if failure is None:
            return "no error was recorded"
        return self.redact(failure.redacted or str(failure)) if self.stores else failure.type

    def tell(self, level: int, message: str, step: str | None = None, attempt: int | None = None) -> None:
        log_about(self.row, level, message, step, attempt)

    def warn(self, message: str, step: str | None = None, attempt: int | None = None) -> None:
        self.tell(logging.WARNING, message, step, attempt)

    @property
    def redactor(self) -> Redactor:
        redactor: Redactor | None = self.ledger.memo.get("redactor")
        if redactor is None:
            redactor = self.ledger.memo["redactor"] = Redactor(self.row.sensitive.splitlines())
            redactor.learn(self.row.arguments)
        redactor.learn_ledger(self.ledger)
        return redactor
