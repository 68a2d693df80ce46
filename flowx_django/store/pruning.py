"""Finding and deleting whole ended trees."""

from collections.abc import Sequence

from django.db import transaction

from flowx_django.states import ENDED
from flowx_django.store.database import Database, marks

# Ended, and with no late result on its way through.
_AT_REST = "{0}.state IN (" + ", ".join(f"'{state}'" for state in sorted(ENDED)) + ") AND {0}.due_at IS NULL"


def _prunable(db: Database, days: float) -> str:
    cutoff = db.now(-days * 86_400)
    return (
        f"FROM flowx_instance AS top WHERE top.parent_id IS NULL AND top.ended_at <= {cutoff} "
        f"AND top.updated_at <= {cutoff} AND {_AT_REST.format('top')} AND NOT EXISTS "
        f"(SELECT 1 FROM flowx_instance AS below WHERE below.root_id = top.id AND NOT ({_AT_REST.format('below')}))"
    )


def count_prunable(db: Database, days: float) -> int:
    roots = f"SELECT top.id {_prunable(db, days)}"
    sql = f"SELECT (SELECT COUNT(*) {_prunable(db, days)}) + (SELECT COUNT(*) FROM flowx_instance WHERE root_id IN ({roots}))"
    count: int = db.query(sql)[0][0]
    return count


def delete_batch(db: Database, days: float, size: int) -> int:
    """Delete up to `size` trees in one transaction. Returns how many instances that was."""
    with transaction.atomic(db.alias):
        db.take_write_lock()
        lock = " FOR UPDATE SKIP LOCKED" if db.postgres else ""
        roots = [
            root
            for (root,) in db.query(f"SELECT top.id {_prunable(db, days)} ORDER BY top.ended_at LIMIT {size:d}{lock}")
        ]
        if roots and db.postgres:
            # A late result may be reopening a child. Once the children are locked too, look again.
            db.query(f"SELECT 1 FROM flowx_instance WHERE root_id IN ({marks(roots)}) FOR UPDATE", roots)
            roots = [
                root
                for (root,) in db.query(f"SELECT top.id {_prunable(db, days)} AND top.id IN ({marks(roots)})", roots)
            ]
        return _delete_trees(db, roots) if roots else 0


def _delete_trees(db: Database, roots: Sequence[object]) -> int:
    members, params = f"id IN ({marks(roots)}) OR root_id IN ({marks(roots)})", [*roots, *roots]
    dependents = [
        (f"DELETE FROM {table} WHERE instance_id IN (SELECT id FROM flowx_instance WHERE {members})", params)
        for table in ("flowx_inbox", "flowx_journal")
    ]
    return len(db.run([*dependents, (f"DELETE FROM flowx_instance WHERE {members} RETURNING 1", params)])[-1])
