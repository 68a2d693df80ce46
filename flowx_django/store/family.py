"""Parents and children. A parent is woken once, when the last child that it awaits has ended."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from flowx_django.codec.failures import Failure
from flowx_django.exceptions import Cancelled
from flowx_django.ledger import Entry, Kind
from flowx_django.states import State
from flowx_django.store import inbox
from flowx_django.store.database import Database, Statement, marks
from flowx_django.store.instances import CHUNK, Row

# Whether a child's end starts the sibling whose turn is next.
RELAY_ALWAYS = "always"
RELAY_ON_SUCCESS = "on_success"
_UNWIND_KEY = "unwind"


class Child(NamedTuple):
    state: State
    returned: Any
    failure: Failure | None
    owes_undo: bool


def read_children(db: Database, parent_id: str, first: int, last: int) -> dict[str, Child]:
    rows = db.query(
        "SELECT CAST(id AS text), state, returned, error, owes_undo FROM flowx_instance "
        "WHERE parent_id = %s AND position BETWEEN %s AND %s",
        [parent_id, first, last],
    )
    return {
        child_id.replace("-", ""): Child(
            State(state),
            Raw(returned or "null"),
            msgspec.json.decode(error, type=Failure) if error else None,
            bool(owes),
        )
        for child_id, state, returned, error, owes in rows
    }


def cancel_statements(db: Database, parent_id: str, cause: Failure, only_held: bool = False) -> list[Statement]:
    where = "parent_id = %s AND awaited" + (" AND turn IS NOT NULL" if only_held else "")
    return [
        inbox.entry_statement(db, where, [parent_id], Entry(Kind.CANCEL_REQUESTED, error=cause), inbox.CANCEL_KEY),
        inbox.wake_statement(db, where, [parent_id], ", turn = NULL"),
    ]


def unwind_statements(db: Database, parent_id: str, child_ids: Sequence[str], cause: Failure) -> list[Statement]:
    """Ask finished children to unwind, newest first. Each starts the next, so the parent sleeps through them all."""
    statements: list[Statement] = []
    for start in range(0, len(child_ids), CHUNK):
        ids = child_ids[start : start + CHUNK]
        where = f"id IN ({marks(ids)})"
        statements += [
            inbox.entry_statement(db, where, ids, Entry(Kind.UNWINDING, error=cause), _UNWIND_KEY),
            (f"UPDATE flowx_instance SET awaited = TRUE, turn = -position WHERE {where}", ids),
        ]
    return [*statements, _next_turn(db, parent_id)]


def call_off_unwinds(db: Database, parent_id: str) -> None:
    """Finished children that were asked to unwind, and haven't begun to, no longer will."""
    queued = "parent_id = %s AND awaited AND state = 'completed'"
    children = f"SELECT id FROM flowx_instance WHERE {queued}"
    db.run(
        [
            (
                f"DELETE FROM flowx_inbox WHERE kind = 'entry' AND key = %s AND instance_id IN ({children})",
                [_UNWIND_KEY, parent_id],
            ),
            (f"UPDATE flowx_instance SET awaited = FALSE, turn = NULL WHERE {queued}", [parent_id]),
        ]
    )


def line_has_lock(db: Database, instance_id: str, lock: str) -> bool:
    """Whether this instance, or an ancestor, has that lock."""
    sql = (
        "WITH RECURSIVE line (parent_id, lock) AS (SELECT parent_id, lock FROM flowx_instance WHERE id = %s UNION ALL "
        "SELECT up.parent_id, up.lock FROM flowx_instance AS up, line WHERE up.id = line.parent_id) "
        "SELECT 1 FROM line WHERE lock = %s"
    )
    return bool(db.query(sql, [instance_id, lock]))


def tell_parent_statements(db: Database, parent_id: str, entry: Entry) -> list[Statement]:
    return [inbox.entry_statement(db, "id = %s", [parent_id], entry), inbox.wake_statement(db, "id = %s", [parent_id])]


def lock_parent_statements(db: Database, parent_id: str) -> list[Statement]:
    """Siblings end one at a time, so that the last of them sees that it is the last.

    An update, not just a lock, so that under repeatable read the later one is retried with a fresh snapshot.
    """
    return [("UPDATE flowx_instance SET wakes = wakes WHERE id = %s", [parent_id])] if db.postgres else []


def relay_statements(db: Database, child: Row, state: State, unwound: bool) -> list[Statement]:
    parent_id = str(child.parent_id)
    if unwound or child.relay == RELAY_ALWAYS or (child.relay and state is State.COMPLETED):
        return [_next_turn(db, parent_id)]
    if child.relay:
        cause = Failure.of(Cancelled("It never started, because another branch of the gather failed."))
        return cancel_statements(db, parent_id, cause, only_held=True)
    return []


def wake_parent_statement(db: Database, parent_id: str) -> Statement:
    where = "id = %s AND NOT EXISTS (SELECT 1 FROM flowx_instance WHERE parent_id = %s AND awaited)"
    return inbox.wake_statement(db, where, [parent_id, parent_id])


def _next_turn(db: Database, parent_id: str) -> Statement:
    first = "SELECT id FROM flowx_instance WHERE parent_id = %s AND awaited AND turn IS NOT NULL ORDER BY turn LIMIT 1"
    return inbox.wake_statement(db, f"id = ({first})", [parent_id], ", turn = NULL")
