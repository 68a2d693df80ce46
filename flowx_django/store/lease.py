"""A claimed instance: everything that its one holder reads and writes."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

import msgspec
from django.db import Error

from flowx_django.codec.failures import Failure
from flowx_django.conf import config
from flowx_django.ledger import Entry, Ledger
from flowx_django.states import ENDED
from flowx_django.store import family, inbox, instances, journal, locks, releases, renewals
from flowx_django.store.database import Database
from flowx_django.store.instances import Row
from flowx_django.store.releases import Rest
from flowx_django.store.writer import LeaseLost, Writer

T = TypeVar("T")
LOCK_SECONDS = 1  # how long a takeover or a repair waits behind a frozen transaction
UNREADABLE = (msgspec.MsgspecError, LookupError, ValueError, TypeError, AttributeError)


class Lease(Writer):
    stores = True
    more_due = False
    _asked_children = False  # to start or to unwind, so that one of them is bound to wake this instance

    def __init__(self, db: Database, row: Row, now: datetime | None) -> None:
        super().__init__(db, row)
        self._clock = (now, time.monotonic()) if now else None
        self._folded = journal.Folded(Ledger(), None, 0)

    def load(self) -> Ledger:
        try:
            instances.parse_arguments(self.row)
            if self.row.sequence or self.row.claims > 1:
                self._folded = journal.load(self.db, self.row.id)
        except UNREADABLE:
            self.sequence = journal.length(self.db, self.row.id)
            raise
        self.sequence = self._folded.ledger.sequence
        return self._folded.ledger

    def load_or_blank(self) -> Ledger:
        """A repair can append even to a journal that can't be read."""
        try:
            return self.load()
        except UNREADABLE:
            self.row.arguments = {}
            return self._folded.ledger

    def now(self) -> datetime:
        """The database's time, or a little less, so that no timer fires early."""
        if self._clock is None:
            self._clock = self._patiently(self.db.read_time), time.monotonic()
        return self._clock[0] + timedelta(seconds=time.monotonic() - self._clock[1])

    def confirm(self) -> None:
        """Just before a call: make sure that the lease hasn't run out while this process stood still."""
        if self.pulse.needs_renewal() and not self._patiently(lambda: self.renew(self.db)):
            raise LeaseLost

    def renew(self, db: Database, skip_locked: bool = False) -> bool:
        return not self.created or renewals.renew(db, self.row, self.pulse, self.sequence, skip_locked)

    def read_inbox(self) -> list[inbox.Message]:
        self.news = False
        messages = self._patiently(lambda: inbox.read(self.db, self.row.id)) if self.created else []
        taken = set(self._consumed)
        return [message for message in messages if message.id not in taken]

    def consume(self, message: inbox.Message) -> None:
        self._consumed.append(message.id)

    def take_lock(self) -> str | None:
        ahead = self._patiently(lambda: locks.acquire(self.db, self.row))
        self.row.holds_lock = ahead is None
        return ahead

    def line_has_lock(self, lock: str) -> bool:
        above = self.row.parent_id
        return lock == self.row.lock or bool(
            above and self._patiently(lambda: family.line_has_lock(self.db, above, lock))
        )

    def rival(self, child: Row) -> str | None:
        """The unfinished instance that already tracks the row that this child would."""
        found = self._patiently(lambda: instances.find_tracking(child))
        return str(found) if found else None

    # Writes to relatives ride with the next entries, under the same fence.

    def spawn(self, rows: Sequence[Row]) -> None:
        self._asked_children = True
        self._riders += instances.insert_statements(self.db, rows)
        self._queues.update(row.queue for row in rows if row.due_at is not None)
        self.quiet = self.quiet and len(rows) == 1

    def children(self, first: int, last: int) -> dict[str, family.Child]:
        if self._asked_children:
            return {}  # they haven't even been told yet
        return self._patiently(lambda: family.read_children(self.db, self.row.id, first, last))

    def cancel_children(self, cause: Failure) -> None:
        self._riders += family.cancel_statements(self.db, self.row.id, cause)

    def unwind_children(self, child_ids: Sequence[str], cause: Failure) -> None:
        self._asked_children = True
        self._riders += family.unwind_statements(self.db, self.row.id, child_ids, cause)

    def tell_parent(self, entry: Entry) -> None:
        self._riders += family.tell_parent_statements(self.db, str(self.row.parent_id), entry)

    # Letting go.

    def release(self, rest: Rest) -> None:
        ledger, last_token, size = self._folded
        loaded = self.row.sequence
        self.flush(rest)
        self.pulse.stopped = True
        # Not from a repair, whose transaction may yet roll back.
        if (
            rest.state not in ENDED
            and self.released
            and ledger.sequence == self.sequence
            and not self.db.in_user_transaction()
        ):
            token = last_token if ledger.sequence == loaded else self.row.lease_token
            journal.keep(self.row.id, journal.Folded(ledger, token, size + self.written_bytes))
        if self.released.get("due_at") and self.released["due_at"] == self.released["updated_at"] and not self.quiet:
            self.db.announce(self.row.queue)
        if rest.is_news:
            releases.alert(self.db, self.row.id, rest.state)

    def abandon(self) -> None:
        """Stop as a crashed holder would, but pass on what it knows and spare the next one the wait."""
        self.pulse.stopped = True
        if not self.created:
            return
        with self._writing, suppress(Error):
            self.db.drop_if_broken()
            if self._reported:
                report = self._lines[self._reported - 1][0]
                self._patiently(lambda: inbox.post_entry(self.db, self.row.id, report))
            renewals.give_up(self.db, self.row)

    def _patiently(self, action: Callable[[], T]) -> T:
        return self.db.patiently(action, 2 * config().lease_seconds)
