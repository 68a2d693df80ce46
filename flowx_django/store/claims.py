"""Finding due work, and taking leases on it."""

import os
import socket
from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from flowx_django.conf import config
from flowx_django.models import QUEUES_SQL, FlowInstance
from flowx_django.states import MOVING, State
from flowx_django.store import instances
from flowx_django.store.database import Database, Statement, marks, parse_time, state_list
from flowx_django.store.instances import COLUMNS, Row
from flowx_django.store.lease import LOCK_SECONDS, Lease

_HOST = socket.gethostname()[:200]
NO_CODE = "Waiting for a worker that has"
# The subqueries see the statement's snapshot. If the row has been woken since, there is mail that they can't see.
_HAS_MAIL = (
    "(EXISTS (SELECT 1 FROM flowx_inbox WHERE instance_id = flowx_instance.id AND NOT consumed) "
    "OR wakes <> (SELECT seen.wakes FROM flowx_instance AS seen WHERE seen.id = flowx_instance.id))"
)


def _new_holder() -> tuple[str, str]:
    return os.urandom(16).hex(), f"{_HOST}:{os.getpid()}"


def _due(db: Database) -> str:
    return f"lease_owner IS NULL AND due_at <= {db.now()}"


def _take(db: Database) -> str:
    return (
        "UPDATE flowx_instance SET lease_token = %s, lease_owner = %s, claims = claims + 1, was_due_at = due_at, "
        f"due_at = {db.now(config().lease_seconds)}, step_since = NULL"
    )


def claim(
    db: Database,
    queue: str,
    unknown: Collection[tuple[str, int]] = (),
    tree: str | None = None,
    look_ahead: bool = False,
) -> Lease | None:
    found = db.query(*claim_statement(db, queue, unknown, tree, look_ahead))
    return lease_claimed(db, found[0]) if found else None


def claim_statement(
    db: Database,
    queue: str,
    unknown: Collection[tuple[str, int]] = (),
    tree: str | None = None,
    look_ahead: bool = False,
) -> Statement:
    """Lease the instance that has been due longest. `unknown` lists flows whose code this process lacks."""
    where, params = f"queue = %s AND {_due(db)}", [queue]
    if tree:
        where += " AND (id = %s OR root_id = %s)"
        params += [tree, tree]
    if unknown:
        where += f" AND NOT (needs_code AND flow_name || '@' || version IN ({marks(list(unknown))}))"
        params += [f"{name}@{version}" for name, version in unknown]
    more = f"EXISTS (SELECT 1 FROM flowx_instance AS other WHERE other.id <> flowx_instance.id AND {where})"
    return (
        f"{_take(db)}, reason = CASE WHEN state IN ({state_list(MOVING)}) THEN '' ELSE reason END, "
        "state = CASE WHEN state IN ('pending', 'waiting') THEN 'running' ELSE state END "
        f"WHERE id = (SELECT id FROM flowx_instance WHERE {where} ORDER BY due_at LIMIT 1{db.skip_locked}) "
        f"RETURNING 'claimed', {COLUMNS}, {_HAS_MAIL}, {more if look_ahead else 'FALSE'}",
        [*_new_holder(), *params, *(params if look_ahead else ())],
    )


def lock_for_repair(db: Database, instance_id: UUID) -> FlowInstance | None:
    """The instance as it is now, which it stays until the transaction ends."""
    db.take_write_lock()
    if db.postgres:
        db.run(db.local_timeouts(lock_timeout=LOCK_SECONDS))
    found: FlowInstance | None = (
        FlowInstance.objects.select_for_update(no_key=db.postgres).filter(pk=instance_id).first()
    )
    return found


def seize(db: Database, instance_id: str) -> Lease:
    """Take the lease of a locked instance from whoever has it."""
    sql = f"{_take(db)} WHERE id = %s RETURNING 'claimed', {COLUMNS}, {_HAS_MAIL}, FALSE"
    return lease_claimed(db, db.query(sql, [*_new_holder(), instance_id])[0])


def lease_claimed(db: Database, found: tuple[Any, ...]) -> Lease:
    row = instances.read_row(found[1:])
    lease = Lease(db, row, now=row.due_at - timedelta(seconds=config().lease_seconds))
    lease.news, lease.more_due = bool(found[-2]), bool(found[-1])
    return lease


def lease_new(db: Database, row: Row) -> Lease | None:
    """Create an instance that this process will run. None if its key or its tracked row is taken."""
    row.lease_token, row.lease_owner = _new_holder()
    row.state, row.claims, row.due_at = State.RUNNING.value, 1, timedelta(seconds=config().lease_seconds)
    if not (row.key or row.tracked_pk or row.lock or row.start_at or row.deadline_at):
        return Lease(db, row, now=None)  # nothing can refuse it, so the row rides with the first entries
    return Lease(db, row, now=row.created_at) if instances.create(db, row) else None


def _expired(db: Database) -> str:
    return f"lease_owner IS NOT NULL AND due_at <= {db.now()}"


def any_expired(db: Database) -> bool:
    return bool(db.query(f"SELECT 1 FROM flowx_instance WHERE {_expired(db)} LIMIT 1"))


def revoke_expired(db: Database, seconds_ago: float) -> int:
    """Make expired leases claimable. The token stays, so a holder that is only late can still renew."""
    expired = f"SELECT id FROM flowx_instance WHERE lease_owner IS NOT NULL AND due_at <= {db.now(-seconds_ago)}"
    return len(
        db.query(f"UPDATE flowx_instance SET lease_owner = NULL WHERE id IN ({expired}{db.skip_locked}) RETURNING 1")
    )


def due_queues(db: Database) -> dict[str, Any]:
    """Each queue that has work due, with when its oldest became due. One index probe a queue, however many wait."""
    oldest = f"SELECT MIN(due_at) FROM flowx_instance WHERE queue = name AND {_due(db)}"
    rows = db.query(f"SELECT name, CAST(({oldest}) AS text) FROM ({QUEUES_SQL}) AS timed")
    return {queue: parse_time(since) for queue, since in rows if since}


def tree_is_moving(db: Database, root_id: str, queue: str) -> bool:
    """Whether a worker holds part of this tree, or has just left part of it due. Flows unknown here don't count."""
    in_tree = "SELECT 1 FROM flowx_instance WHERE (id = %s OR root_id = %s) AND queue = %s"
    sql = f"{in_tree} AND lease_owner IS NOT NULL UNION ALL {in_tree} AND {_due(db)} AND reason NOT LIKE %s LIMIT 1"
    return bool(db.query(sql, [root_id, root_id, queue] * 2 + [f"{NO_CODE}%"]))
