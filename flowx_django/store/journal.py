"""Appending to a journal, and reading it back as a ledger."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from flowx_django.ledger import Entry, Kind, Ledger
from flowx_django.ledger.entries import dump_entry, load_entries
from flowx_django.store.database import Database, Statement
from flowx_django.store.instances import CHUNK, Row

Line = tuple[Entry, str]  # an entry, and the name of the step that it is about

_NEWS = (
    " RETURNING 'news', EXISTS (SELECT 1 FROM flowx_inbox WHERE instance_id = %s AND kind = 'entry' AND NOT consumed)"
)
# NULL, which the column refuses, if the instance has been pruned or the writer no longer has its token.
_IF_STORED = "(SELECT id FROM flowx_instance WHERE id = %s)"
_IF_HOLDER = "(SELECT id FROM flowx_instance WHERE id = %s AND lease_token = %s)"


def append_statements(db: Database, row: Row, after: int, lines: Sequence[Line], releasing: bool) -> list[Statement]:
    """The unique sequence is the fence: every takeover and repair appends, so a stale writer collides.

    While the lease is kept, each statement returns whether the inbox has news.
    """
    statements: list[Statement] = []
    for start in range(0, len(lines), CHUNK):
        shape = []
        params: list[Any] = [row.id, row.lease_token] if releasing else [row.id]
        params += (after + start, row.lease_token)
        for entry, name in lines[start : start + CHUNK]:
            shape.append((entry.kind, entry.undo))
            params += (entry.position, name, dump_entry(entry))
        build = _append_sql if len(shape) <= 8 else _append_sql.__wrapped__
        statements.append((build(tuple(shape), releasing, db.now()), params if releasing else [*params, row.id]))
    return statements


@lru_cache(256)
def _append_sql(shape: tuple[tuple[Kind, bool], ...], releasing: bool, now: str) -> str:
    """The kinds are in the text, and what the rows share is given once, because each parameter has a price."""
    rows = ", ".join(f"({n}, '{kind}', {undo}, CAST(%s AS integer), %s, %s)" for n, (kind, undo) in enumerate(shape, 1))
    instance, returning = (_IF_HOLDER, "") if releasing else (_IF_STORED, _NEWS)
    return (
        "INSERT INTO flowx_journal (instance_id, sequence, token, kind, undo, position, name, data, created_at) "
        f"SELECT {instance}, %s + column1, %s, column2, column3, column4, column5, column6, {now} "
        f"FROM (VALUES {rows}) AS lines{returning}"
    )


def count_written(db: Database, row: Row, after: int) -> int:
    """How many entries past `after` this lease wrote, in a commit whose acknowledgement was lost."""
    sql = "SELECT COUNT(*) FROM flowx_journal WHERE instance_id = %s AND sequence > %s AND token = %s"
    count: int = db.query(sql, [row.id, after, row.lease_token])[0][0]
    return count


def length(db: Database, instance_id: str) -> int:
    return db.query("SELECT MAX(sequence) FROM flowx_journal WHERE instance_id = %s", [instance_id])[0][0] or 0


class Folded(NamedTuple):
    ledger: Ledger
    last_token: str | None
    size: int


# Long journals that this process parked, so that a loop of waits reads only what is new at each wake-up.
_parked: OrderedDict[str, Folded] = OrderedDict()
_parked_lock = threading.Lock()
SHORTEST_KEPT = 32
MOST_KEPT = 64
MOST_BYTES_KEPT = 16 * 2**20


def load(db: Database, instance_id: str) -> Folded:
    with _parked_lock:
        known = _parked.pop(instance_id, None)
    sql = "SELECT token, data FROM flowx_journal WHERE instance_id = %s AND sequence >= %s ORDER BY sequence"
    rows = db.query(sql, [instance_id, known.ledger.sequence if known else 1])
    if known is None:
        known = Folded(Ledger(), None, 0)
    elif rows and rows[0][0] == known.last_token:
        del rows[0]
    else:
        return load(db, instance_id)  # the database was restored, or the id was reused
    for entry in load_entries([data for _, data in rows]):
        known.ledger.apply(entry)
    return Folded(
        known.ledger, rows[-1][0] if rows else known.last_token, known.size + sum(len(data) for _, data in rows)
    )


def keep(instance_id: str, folded: Folded) -> None:
    if folded.ledger.sequence < SHORTEST_KEPT:
        return
    with _parked_lock:
        _parked[instance_id] = folded
        while len(_parked) > MOST_KEPT or sum(kept.size for kept in _parked.values()) > MOST_BYTES_KEPT:
            _parked.popitem(last=False)
