"""The journal's database: running statements atomically, on PostgreSQL or SQLite."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from django.db import (
    Error,
    connections,
    router,
    transaction,
)
from django.db.backends.base.base import BaseDatabaseWrapper

from flowx_django import clock
from flowx_django.models import FlowInstance
from flowx_django.signals import work_due
from flowx_django.states import State
from flowx_django.store.errors import is_contention, is_disconnect
from flowx_django.store.sessions import Rows as Rows
from flowx_django.store.sessions import Session
from flowx_django.store.sessions import Statement as Statement
from flowx_django.telemetry import logger

T = TypeVar("T")

WRITE_LOCK: Statement = ("UPDATE flowx_instance SET claims = claims WHERE FALSE", ())


class Database:
    """This thread's connection to the database that the routers choose for the journal."""

    def __init__(self) -> None:
        self.alias = router.db_for_write(FlowInstance)
        self.connection = connections[self.alias]
        self.postgres = self.connection.vendor == "postgresql"
        self._batches = self.postgres and self.connection.Database.__name__ == "psycopg"  # type: ignore[attr-defined]
        self._began = False
        self._open: Session | None = None
        # Claims skip rows that are locked. SQLite has one writer, and no such clause.
        self.skip_locked = " FOR NO KEY UPDATE SKIP LOCKED" if self.postgres else ""

    def now(self, seconds: float = 0) -> str:
        return clock.now_sql(self.connection.vendor, seconds)

    def stamp(self, moment: datetime | None) -> str | None:
        if moment is None:
            return None
        text = moment.astimezone(UTC).isoformat(" ", "microseconds")
        return text if self.postgres else text.removesuffix("+00:00")

    def read_time(self) -> datetime:
        return parse_time(self.query(f"SELECT CAST({self.now()} AS text)")[0][0])

    def query(self, sql: str, params: Sequence[Any] = ()) -> Rows:
        return self.run([(sql, params)])[0]

    def run(self, statements: Sequence[Statement]) -> list[Rows]:
        """All or nothing, and on PostgreSQL in one round trip. Returns each statement's rows."""
        if self._batches:
            # In a caller's transaction nothing is prepared: if it had been deallocated, the error would be theirs.
            prepare = self._began or not self.connection.in_atomic_block
            return self._session().run(self.connection, statements, prepare)
        if len(statements) == 1:
            return self._run_each(statements)
        with transaction.atomic(self.alias, savepoint=False):
            return self._run_each(statements)

    def run_guarded(self, statements: Sequence[Statement]) -> list[Rows]:
        """The same, where an error is expected and must not spoil an enclosing transaction."""
        if not self.connection.in_atomic_block:
            return self.run(statements)
        with transaction.atomic(self.alias):
            return self.run(statements)

    def _session(self) -> Session:
        if self._open is None or self._open.raw is not self.connection.connection:
            self._open = Session.of(self.connection)
        return self._open

    def _run_each(self, statements: Sequence[Statement]) -> list[Rows]:
        results = []
        with self.connection.cursor() as cursor:
            for sql, params in statements:
                cursor.execute(sql, params)
                results.append(cursor.fetchall() if cursor.description else [])
        return results

    def local_timeouts(self, **seconds: float) -> list[Statement]:
        """PostgreSQL's timeouts, for the rest of this transaction only."""
        if not self.postgres:
            return []
        return [
            (f"SET LOCAL {name} = {min(max(round(limit * 1000), 1), 2**31 - 1)}", ()) for name, limit in seconds.items()
        ]

    @contextmanager
    def committing(self, prelude: Sequence[Statement] = (), chained: bool = False) -> Iterator[list[Statement]]:
        """`atomic()`, except that an `on_commit` hook which raises isn't mistaken for a commit that failed.

        If `chained`, the caller sends the statements that are yielded along with its last.
        """
        committed: list[bool] = []
        options = self.connection.settings_dict["OPTIONS"]
        chained = chained and self._batches and "isolation_level" not in options and not self.connection.in_atomic_block
        try:
            with transaction.atomic(self.alias):
                self.connection.on_commit(lambda: committed.append(True))
                if chained:
                    # BEGIN rides with the first statement and COMMIT with the last: two round trips, not five.
                    self._began = True
                    with self._session().beginning(self.connection, prelude):
                        yield [("COMMIT", ())]
                else:
                    if prelude:
                        self.run(prelude)
                    yield []
        except Exception as error:
            if not committed:
                raise
            logger.error("An on_commit hook raised %s after its transaction had committed.", type(error).__name__)
        finally:
            self._began = False

    def take_write_lock(self) -> None:
        """On SQLite, wait for the one write lock. It lasts as long as the transaction, if there is one."""
        if not self.postgres:
            self.run([WRITE_LOCK])

    def in_user_transaction(self) -> bool:
        return in_user_transaction(self.connection)

    def after_commit(self, action: Callable[[], object]) -> None:
        """`action` is best effort: it never fails the caller, nor the hooks that come after it."""

        def attempt() -> None:
            try:
                action()
            except Exception:
                logger.exception("A hook failed after commit. The recovery scan makes up for it.")

        if self.connection.in_atomic_block:
            transaction.on_commit(attempt, self.alias)
        elif not self.in_user_transaction():
            attempt()

    def announce(self, queue: str) -> None:
        self.after_commit(lambda: work_due.send(None, queue=queue))

    def drop_if_broken(self) -> None:
        """Close a connection that no longer works, so that the next query opens another."""
        connection = self.connection
        if connection.connection is not None and not connection.in_atomic_block and not connection.is_usable():
            connection.close()

    def patiently(self, action: Callable[[], T], seconds: float) -> T:
        """Wait out a busy database however long it takes, and a lost connection for `seconds`."""
        give_up = time.monotonic() + seconds
        pause = 0.0
        while True:
            try:
                return action()
            except Error as error:
                passing = is_contention(error) or (is_disconnect(error) and time.monotonic() < give_up)
                if not passing or self.connection.in_atomic_block:
                    raise
            self.drop_if_broken()
            time.sleep(pause)
            pause = min(pause + 0.05, 0.5)


def own_connection(alias: str) -> BaseDatabaseWrapper:
    """Another connection to that database, outside Django's pool, which steps may have emptied."""
    connection = connections.create_connection(alias)
    options = {name: value for name, value in connection.settings_dict["OPTIONS"].items() if name != "pool"}
    connection.settings_dict = connection.settings_dict | {"OPTIONS": options}
    return connection


def in_user_transaction(connection: BaseDatabaseWrapper) -> bool:
    """A `TestCase`'s own transaction doesn't count."""
    if connection.in_atomic_block:
        return not all(block._from_testcase for block in connection.atomic_blocks)  # type: ignore[attr-defined]
    return not (connection.settings_dict["AUTOCOMMIT"] if connection.connection is None else connection.autocommit)


def parse_time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def marks(values: Sequence[Any]) -> str:
    return ", ".join(["%s"] * len(values))


@cache
def state_list(states: frozenset[State]) -> str:
    return ", ".join(f"'{state}'" for state in sorted(states))
