"""Fenced writes to one instance. Entries are buffered, so that a result rides with the next attempt's record."""

import threading
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from operator import length_hint
from typing import Any

from django.db import IntegrityError, transaction

from flowx_django.conf import config
from flowx_django.exceptions import UsageError
from flowx_django.ledger import Entry
from flowx_django.states import State
from flowx_django.store import inbox, instances, journal, releases, renewals
from flowx_django.store.database import Database, Rows, Statement, parse_time
from flowx_django.store.errors import is_contention, is_disconnect, is_spoilt_transaction, is_users_constraint
from flowx_django.store.instances import Row
from flowx_django.store.journal import Line
from flowx_django.store.releases import Rest


class LeaseLost(Exception):
    """Someone else has written to the journal, or only the journal can tell what this holder's last write came to."""


class Writer:
    news = False  # the inbox holds something that this holder hasn't read
    written_bytes = 0
    # A worker's next claim can share the release's commit. `claimed` is then what that returned.
    next_claim: Callable[[], Statement | None] | None = None
    claimed: tuple[Any, ...] | None = None
    quiet = False  # the caller claims the follow-up work on its own queue, so that needn't be announced

    def __init__(self, db: Database, row: Row) -> None:
        self.db = db
        self.row = row
        self.created = row.created_at is not None  # if not, the row rides with the first entries
        self.pulse = renewals.Pulse()
        self.sequence = 0
        self.released: dict[str, object] = {}  # the columns as they were left
        self._lines: list[Line] = []
        self._reported = 0  # how many of those lead up to an outside attempt's report
        self._riders: list[Statement] = []
        self._consumed: list[int] = []
        self._queues: set[str] = set()
        self._shown = self._wanted = State(row.state)
        self._writing = threading.Lock()

    def append(self, entry: Entry, name: str) -> None:
        self._lines.append((entry, name))

    def report(self) -> None:
        """The last entry is what an outside attempt came to. Only this process knows it, so it must not be lost."""
        self._reported = len(self._lines)

    @property
    def must_flush(self) -> bool:
        """Whether the buffer holds anything that a rollback must not take with it."""
        return bool(self._reported) or not self.created

    def show(self, state: State) -> None:
        self._wanted = state

    def flush(self, rest: Rest | None = None) -> None:
        with self._writing:
            if not self._lines and rest is None:
                return
            patience = 2 * config().lease_seconds if self.created else 1
            try:
                self._wrote(self.db.patiently(partial(self._write_once, rest), patience), rest)
            except Exception as error:
                instances.require_tables(self.db, error)
                raise

    def flush_or_give_way(self, seconds: float) -> None:
        """For a takeover, whose place in the journal a frozen transaction may be holding."""
        self._wrote(self._write_once(None, self.db.local_timeouts(lock_timeout=seconds)), None)

    def flush_report(self, db: Database) -> None:
        """From the heartbeat's thread: a known result doesn't wait for a body that hangs."""
        if self._writing.acquire(blocking=False):
            try:
                if count := self._reported:
                    db.run(journal.append_statements(db, self.row, self.sequence, self._lines[:count], False))
                    self._advance(count)
            finally:
                self._writing.release()

    def in_transaction(self, timeout: timedelta | None, work: Callable[[], Line], chained: bool = True) -> Entry:
        """Commit what `work` writes together with the entry that it returns, or neither."""
        buffered, working, written = len(self._lines), False, None
        self.pulse.in_transaction = True
        try:
            with self.db.committing(renewals.transaction_prelude(self.db, timeout), chained) as closing:
                working = True
                line = work()
                working = False
                self._lines.append(line)
                written = self.send(self._statements(None) + closing)
        except Exception as error:
            del self._lines[buffered:]
            # A deferred constraint is checked at COMMIT, and is the step's failure like any other.
            deferred = is_users_constraint(error) or (written is not None and isinstance(error, IntegrityError))
            raise _blame(error, working or deferred)  # noqa: B904
        finally:
            self.pulse.in_transaction = False
        self._wrote(written or [], None)
        return line[0]

    def send(self, statements: list[Statement]) -> list[Rows]:
        """Every write of the lease's own thread goes through here."""
        return self.db.run(statements) if self.pulse.in_transaction else self.db.run_guarded(statements)

    def _write_once(self, rest: Rest | None, prelude: list[Statement] | None = None) -> list[Rows]:
        while True:
            try:
                statements = (prelude or []) + self._statements(rest)
                if rest is None or rest.write_status is None:
                    return self.send(statements)
                with transaction.atomic(self.db.alias):
                    written = self.send(statements)
                    rest.write_status()
                    return written
            except IntegrityError as error:
                mine = journal.count_written(self.db, self.row, self.sequence)
                if not mine:
                    raise LeaseLost from error
            # An earlier try landed after all, and its acknowledgement was lost.
            if mine == len(self._lines):
                self.news = True
                return []
            self._advance(mine)

    def _statements(self, rest: Rest | None) -> list[Statement]:
        db, row = self.db, self.row
        statements = [] if self.created else instances.insert_statements(db, [row], instances.RETURNING_CREATED)
        if rest is not None:
            statements += releases.release_statements(db, row, rest, self.sequence + len(self._lines))
        elif self._wanted is not self._shown:
            statements.append(renewals.show_statement(row, self._wanted))
        statements += self._riders
        if self._consumed:
            statements += inbox.consume_statements(self._consumed)
        appends = journal.append_statements(db, row, self.sequence, self._lines, rest is not None)
        statements += appends
        for _, params in appends:
            self.written_bytes += sum(map(length_hint, params))
        if rest is not None and self.next_claim and (claim := self.next_claim()):
            statements.append(claim)
        return statements

    def _wrote(self, results: list[Rows], rest: Rest | None) -> None:
        for rows in results:
            for found in rows:
                match found:
                    case ("news", news):
                        self.news = self.news or bool(news)
                    case ("due", queue):
                        self._queues.add(queue)
                    case ("claimed", *_):
                        self.claimed = found
                    case ("created", created_at):
                        instances.settle_times(self.row, parse_time(created_at))
                    case ("released", due_at, now) if rest is not None:
                        self.released = releases.released_columns(rest, due_at, now, self.sequence + len(self._lines))
        self._advance(len(self._lines))
        self.created, self._shown = True, self._wanted
        self._riders, self._consumed = [], []
        while self._queues:
            queue = self._queues.pop()
            if not (self.quiet and queue == self.row.queue):
                self.db.announce(queue)

    def _advance(self, count: int) -> None:
        self.sequence += count
        del self._lines[:count]
        self._reported = 0


def _blame(error: Exception, steps_own: bool) -> Exception:
    """What a "database" step's rolled-back transaction amounts to. A journal error is never the step's failure."""
    if is_spoilt_transaction(error) and not steps_own:
        return UsageError(
            "The step caught a database error and went on, so its transaction could only roll back. "
            "Put the query that may fail in its own `with transaction.atomic():`."
        )
    if is_contention(error) or (steps_own and not is_disconnect(error)):
        return error
    lost = LeaseLost(type(error).__name__)
    lost.__cause__ = error
    return lost
