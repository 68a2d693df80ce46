"""Statements on one PostgreSQL connection: several to a round trip, and the frequent ones prepared."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import DatabaseError

Statement = tuple[str, Sequence[Any]]
Rows = list[tuple[Any, ...]]

PREPARE_AFTER = 4  # uses, so that a connection which serves one request prepares nothing
# A plan made while the tables were small would scan them whole once they have grown.
REPLAN_AFTER = 512
MOST_STATEMENTS = 256
LONGEST_STATEMENT = 4_000
_PREPARABLE = ("INSERT", "UPDATE", "SELECT")
_GONE = frozenset({"26000", "0A000"})  # someone has deallocated it, or a migration has changed its result


class Session:
    """Planning costs the server more than running most of these statements does."""

    def __init__(self, raw: Any) -> None:
        from psycopg import ClientCursor

        self.raw = raw
        self._cursor = ClientCursor(raw)  # client-side binding, which alone allows several statements at once
        self._uses: dict[str, int] = {}
        self._prepared: dict[str, tuple[str, str]] = {}
        self._names = (f"flowx_{number}" for number in itertools.count())
        self._may_prepare: bool | None = None

    @classmethod
    def of(cls, connection: Any) -> "Session":
        connection.close_if_health_check_failed()
        connection.ensure_connection()
        raw = connection.connection
        session: Session | None = getattr(raw, "flowx_session", None)
        if session is None:
            session = raw.flowx_session = cls(raw)
        return session

    def run(self, connection: Any, statements: Sequence[Statement], prepare: bool) -> list[Rows]:
        cursor, params = self._cursor, [param for _, given in statements for param in given]
        with connection.wrap_database_errors:
            sql = "; ".join([self._shortened(sql, len(given)) if prepare else sql for sql, given in statements])
        # Through Django's wrapper, so that query logs and execute_wrapper() see it as they do any other.
        wrapper = connection.make_debug_cursor(cursor) if connection.queries_logged else connection.make_cursor(cursor)
        try:
            wrapper.execute(sql, params)
        except DatabaseError as error:
            if not (prepare and self._prepared and getattr(error.__cause__, "sqlstate", None) in _GONE):
                raise
            self._may_prepare = False
            self._prepared.clear()
            if connection.in_atomic_block:
                raise
            return self.run(connection, statements, prepare=False)
        results = []
        while True:
            results.append(cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else [])
            if len(results) == len(statements) or not cursor.nextset():
                return results

    @contextmanager
    def beginning(self, connection: Any, prelude: Sequence[Statement]) -> Iterator[None]:
        """In a fresh `atomic()`: send BEGIN and `prelude`, which has no parameters, with the first statement."""
        raw, opening = self.raw, "; ".join([sql for sql, _ in prelude])

        def with_opening(execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: Any) -> Any:
            nonlocal opening
            if not opening:
                return execute(sql, params, many, context)
            cursor, first, opening = context["cursor"].cursor, opening, ""
            if (
                many
                or type(sql) is not str
                or not isinstance(cursor, type(self._cursor))
                or raw.pgconn.transaction_status
            ):
                with connection.wrap_database_errors:
                    type(self._cursor)(raw).execute(first)
                return execute(sql, params, many, context)
            # psycopg would send a BEGIN of its own first. Its public switch can't be turned back in a transaction.
            raw._autocommit = True
            try:
                result = execute(f"BEGIN; {first}; {sql}", params, many, context)
            finally:
                raw._autocommit = False
                if not raw.pgconn.transaction_status:
                    opening = first  # the server refused the whole text, so nothing has begun
            for _ in range(len(prelude) + 1):
                cursor.nextset()
            return result

        with connection.execute_wrapper(with_opening):
            yield

    def _shortened(self, sql: str, count: int) -> str:
        uses = self._uses.get(sql)
        if uses is None:
            if not sql.startswith(_PREPARABLE) or len(sql) > LONGEST_STATEMENT:
                return sql
            if len(self._uses) >= 2 * MOST_STATEMENTS:
                self._uses = dict.fromkeys(self._prepared, 0)
            uses = 0
        self._uses[sql] = uses + 1
        if uses % REPLAN_AFTER == PREPARE_AFTER:
            self._prepare(sql, count)
        prepared = self._prepared.get(sql)
        return prepared[1] if prepared else sql

    def _prepare(self, sql: str, count: int) -> None:
        earlier = self._prepared.pop(sql, None)
        if not self._is_direct() or len(self._prepared) >= MOST_STATEMENTS:
            return
        name, numbered = next(self._names), sql % tuple(f"${number}" for number in range(1, count + 1))
        self._cursor.execute(f"PREPARE {name} AS {numbered}")
        if earlier:
            self._cursor.execute(f"DEALLOCATE {earlier[0]}")
        arguments = f"({', '.join(['%s'] * count)})" if count else ""
        self._prepared[sql] = name, f"EXECUTE {name}{arguments} /* {' '.join(sql.split(maxsplit=3)[:3])} */"

    def _is_direct(self) -> bool:
        """A pooler such as PgBouncer gives out process ids of its own, and each transaction another session."""
        if self._may_prepare is None:
            (server_pid,) = self._cursor.execute("SELECT pg_backend_pid()").fetchall()[0]
            # When psycopg prepares statements itself, it deallocates all of them after every rollback.
            self._may_prepare = server_pid == self.raw.info.backend_pid and self.raw.prepare_threshold is None
        return self._may_prepare
