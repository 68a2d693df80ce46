"""`options(lock=)`: instances that share a lock run one at a time, in start order."""

from uuid import UUID

from django.db import IntegrityError

from flowx_django.store import inbox
from flowx_django.store.database import Database, Statement
from flowx_django.store.instances import Row

_IN_LINE = "lock = %s AND ended_at IS NULL"


def acquire(db: Database, row: Row) -> str | None:
    """Take the lock, or say whom the instance waits for."""
    # Locking the row that is ahead means that it ends either before this read or knowing that we wait.
    pin = " FOR SHARE" if db.postgres else ""
    names = "SELECT flow_name, CAST(id AS text) FROM flowx_instance"
    earlier = "created_at <= %s AND (created_at < %s OR id < %s)"
    created = db.stamp(row.created_at)
    while True:
        ahead = db.query(f"{names} WHERE lock = %s AND holds_lock{pin}", [row.lock]) or db.query(
            f"{names} WHERE {_IN_LINE} AND {earlier} ORDER BY created_at, id LIMIT 1{pin}",
            [row.lock, created, created, row.id],
        )
        if ahead:
            name, holder = ahead[0][0], UUID(ahead[0][1])
            return None if holder.hex == row.id else f"{name} {holder}"
        try:
            take = "UPDATE flowx_instance SET holds_lock = TRUE WHERE id = %s AND ended_at IS NULL"
            db.run_guarded([(take, [row.id])])
        except IntegrityError:
            continue
        return None


def wake_next_statement(db: Database, lock: str) -> Statement:
    first = f"SELECT id FROM flowx_instance WHERE {_IN_LINE} ORDER BY created_at, id LIMIT 1"
    return inbox.wake_statement(db, f"id = ({first})", [lock])
