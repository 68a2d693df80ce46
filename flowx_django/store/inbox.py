"""Posting to an instance's inbox, and waking it.

A post only inserts, so a caller's open transaction never holds the instance's row. The wake-up follows the commit,
and the scan delivers whatever a crash left in between.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import DatabaseError

from flowx_django.ledger import Entry
from flowx_django.ledger.entries import dump_entry
from flowx_django.models import InboxMessage
from flowx_django.store.database import Database, Statement, marks, parse_time
from flowx_django.store.errors import is_contention

BATCH = 500
LOCK_SECONDS = 0.25
CANCEL_KEY = "cancel"


class Message(NamedTuple):
    id: int
    kind: str
    name: str
    payload: str
    created_at: datetime


def wake_statement(db: Database, where: str, params: Sequence[object], also: str = "") -> Statement:
    """The counter tells a holder that is parking to stay due. Returns the queues to announce."""
    now = db.now()
    due = f"CASE WHEN lease_owner IS NULL AND (due_at IS NULL OR due_at > {now}) THEN {now} ELSE due_at END"
    return (
        f"UPDATE flowx_instance SET wakes = wakes + 1, due_at = {due}{also} WHERE {where} RETURNING 'due', queue",
        params,
    )


def _insert(
    db: Database, where: str, params: Sequence[object], message: Sequence[object], delivered: bool
) -> Statement:
    return (
        "INSERT INTO flowx_inbox (instance_id, kind, name, key, payload, delivered, consumed, created_at) "
        f"SELECT id, %s, %s, %s, %s, {delivered}, FALSE, {db.now()} FROM flowx_instance WHERE {where} "
        "ON CONFLICT DO NOTHING",
        [*message, *params],
    )


def entry_statement(
    db: Database, where: str, params: Sequence[object], entry: Entry, key: str | None = None
) -> Statement:
    """For a writer that wakes the receivers itself."""
    return _insert(db, where, params, (InboxMessage.ENTRY, entry.kind.value, key, dump_entry(entry)), delivered=True)


def post(
    db: Database, instance_id: str, kind: str, name: str, key: str | None, payload: str, only_if: str = "TRUE"
) -> bool:
    """False if the key was seen before, or the instance is gone or doesn't meet `only_if`."""
    where, at_once = f"id = %s AND {only_if}", not db.in_user_transaction()
    sql, params = _insert(db, where, [instance_id], (kind, name, key, payload), delivered=at_once)
    insert = (f"{sql} RETURNING id", params)
    if not at_once:
        posted = db.query(*insert)
        if posted:
            db.after_commit(lambda: deliver(db, posted[0][0]))
        return bool(posted)
    posted, woken = db.run([insert, wake_statement(db, where, [instance_id])])
    for _, queue in woken:
        db.announce(queue)
    return bool(posted)


def post_entry(db: Database, instance_id: str, entry: Entry, key: str | None = None, only_if: str = "TRUE") -> bool:
    return post(db, instance_id, InboxMessage.ENTRY, entry.kind.value, key, dump_entry(entry), only_if)


def has_signal(db: Database, instance_id: str, key: str) -> bool:
    sql = "SELECT 1 FROM flowx_inbox WHERE instance_id = %s AND kind = %s AND key = %s"
    return bool(db.query(sql, [instance_id, InboxMessage.SIGNAL, key]))


def deliver(db: Database, message_id: int | None = None) -> None:
    """Wake the instance of this message or, with none, of every message that is still undelivered."""
    while ids := [message_id] if message_id else undelivered(db):
        receivers = f"id IN (SELECT instance_id FROM flowx_inbox WHERE id IN ({marks(ids)}))"
        mark = (f"UPDATE flowx_inbox SET delivered = TRUE WHERE id IN ({marks(ids)})", ids)
        try:
            *_, woken, _ = db.run(
                [*db.local_timeouts(lock_timeout=LOCK_SECONDS), wake_statement(db, receivers, ids), mark]
            )
        except DatabaseError as error:
            if not is_contention(error):
                raise
            # Someone holds one of the rows. It is left for the next scan, and must not hold up the others.
            for alone in ids if len(ids) > 1 else ():
                deliver(db, alone)
            return
        for queue in {queue for _, queue in woken}:
            db.announce(queue)
        if len(ids) < BATCH:
            return


def undelivered(db: Database) -> list[int]:
    return [found for (found,) in db.query(f"SELECT id FROM flowx_inbox WHERE NOT delivered ORDER BY id LIMIT {BATCH}")]


def read(db: Database, instance_id: str) -> list[Message]:
    rows = db.query(
        "SELECT id, kind, name, payload, CAST(created_at AS text) FROM flowx_inbox "
        "WHERE instance_id = %s AND NOT consumed ORDER BY id",
        [instance_id],
    )
    return [Message(number, kind, name, payload, parse_time(created)) for number, kind, name, payload, created in rows]


def consume_statements(ids: Sequence[int]) -> list[Statement]:
    chunks = [ids[start : start + BATCH] for start in range(0, len(ids), BATCH)]
    return [
        (f"UPDATE flowx_inbox SET consumed = TRUE, delivered = TRUE WHERE id IN ({marks(some)})", some)
        for some in chunks
    ]
