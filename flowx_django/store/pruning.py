"""Finding and deleting whole ended trees."""

from collections.abc import Sequence

from django.db import transaction

from flowx_django.states import ENDED
from flowx_django.store.database import Database, marks, state_list

# Ended, and with no late result on its way through.
_AT_REST = f"{{0}}.state IN ({state_list(ENDED)}) AND {{0}}.due_at IS NULL"


def _prunable(db: Database, days: float) -> str:
    cutoff = db.now(-days * 86_400)
    return (
        f"FROM flowx_instance AS top WHERE top.parent_id IS NULL AND top.ended_at <= {cutoff} "
        f"AND top.updated_at <= {cutoff} AND {_AT_REST.format('top')} AND NOT EXISTS "
        f"(SELECT 1 FROM flowx_instance AS below WHERE below.root_id = top.id AND NOT ({_AT_REST.format('below')}))"
    )


def count_prunable(db: Database, days: float) -> int:
    roots = _prunable(db, days)
    below = f"SELECT COUNT(*) FROM flowx_instance WHERE root_id IN (SELECT top.id {roots})"
    count: int = db.query(f"SELECT (SELECT COUNT(*) {roots}) + ({below})")[0][0]
    return count


def delete_batch(db: Database, days: float, size: int) -> int:
    """Delete up to `size` trees in one transaction. Returns how many instances that was."""
    select, lock = f"SELECT top.id {_prunable(db, days)}", " FOR UPDATE SKIP LOCKED" if db.postgres else ""
    with transaction.atomic(db.alias):
        db.take_write_lock()
        roots = [root for (root,) in db.query(f"{select} ORDER BY top.ended_at LIMIT {size:d}{lock}")]
        if roots and db.postgres:
            # A late result may be reopening a child. Once the children are locked too, look again.
            db.query(f"SELECT 1 FROM flowx_instance WHERE root_id IN ({marks(roots)}) FOR UPDATE", roots)
            roots = [root for (root,) in db.query(f"{select} AND top.id IN ({marks(roots)})", roots)]
        return _delete_trees(db, roots) if roots else 0


def _delete_trees(db: Database, roots: Sequence[object]) -> int:
    members, params = f"id IN ({marks(roots)}) OR root_id IN ({marks(roots)})", [*roots, *roots]
    dependents = [
        (f"DELETE FROM {table} WHERE instance_id IN (SELECT id FROM flowx_instance WHERE {members})", params)
        for table in ("flowx_inbox", "flowx_journal")
    ]
    return len(db.run([*dependents, (f"DELETE FROM flowx_instance WHERE {members} RETURNING 1", params)])[-1])
