"""Appending to a journal, and reading it back as a ledger."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

from flowx_django.ledger import Entry, Ledger
from flowx_django.ledger.entries import dump_entry, load_entries
from flowx_django.store.database import Database, Statement
from flowx_django.store.instances import CHUNK, Row

Line = tuple[Entry, str]  # an entry, and the name of the step that it is about

_INSERT = (
    "INSERT INTO flowx_journal (instance_id, sequence, kind, position, undo, name, token, data, created_at) VALUES "
)
_NEWS = (
    " RETURNING 'news', EXISTS (SELECT 1 FROM flowx_inbox WHERE instance_id = %s AND kind = 'entry' AND NOT consumed)"
)
# NULL, which the column refuses, unless the writer still has the lease's token.
_IF_HOLDER = "(SELECT id FROM flowx_instance WHERE id = %s AND lease_token = %s)"


def append_statements(db: Database, row: Row, after: int, lines: Sequence[Line], releasing: bool) -> list[Statement]:
    """The unique sequence is the fence: every takeover and repair appends, so a stale writer collides.

    While the lease is kept, the last statement returns whether the inbox has news.
    """
    values = f"%s, %s, %s, %s, %s, %s, %s, {db.now()})"
    statements: list[Statement] = []
    for start in range(0, len(lines), CHUNK):
        chunk = lines[start : start + CHUNK]
        params: list[Any] = []
        for sequence, (entry, name) in enumerate(chunk, after + start + 1):
            params += (
                row.id,
                sequence,
                entry.kind.value,
                entry.position,
                entry.undo,
                name,
                row.lease_token,
                dump_entry(entry),
            )
        others = f", (%s, {values}" * (len(chunk) - 1)
        if releasing:
            params.insert(1, row.lease_token)
            statements.append((f"{_INSERT}({_IF_HOLDER}, {values}{others}", params))
        else:
            statements.append((f"{_INSERT}(%s, {values}{others}{_NEWS}", [*params, row.id]))
    return statements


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
