"""Deleting old instances: only whole trees that have ended, so that no parent loses a child's undos."""

import time
from collections.abc import Callable

from flowx_django.conf import config
from flowx_django.exceptions import InvalidArguments
from flowx_django.store import pruning
from flowx_django.store.database import Database
from flowx_django.worker.scan import chores

BATCH = 200
REST_SECONDS = 60

_next_look = 0.0


def prune(days: float, *, dry_run: bool = False, progress: Callable[[int], object] | None = None) -> int:
    """Delete trees that ended more than `days` ago. Returns, and tells `progress`, how many instances that is."""
    if not 0 <= days <= 100_000:
        raise InvalidArguments(f"The days to keep must be from 0 to 100,000, not {days!r}.")
    db, total = Database(), 0
    if dry_run:
        return pruning.count_prunable(db, days)
    while deleted := pruning.delete_batch(db, days, BATCH):
        total += deleted
        if progress:
            progress(total)
    return total


def _prune_a_batch() -> None:
    """One batch a scan, so that a long backlog never holds up recovery."""
    global _next_look
    days = config().retention_days
    if days is not None and time.monotonic() >= _next_look and not pruning.delete_batch(Database(), days, BATCH):
        _next_look = time.monotonic() + REST_SECONDS * config().scan_seconds


chores.append(_prune_a_batch)
