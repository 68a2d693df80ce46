"""Keeping one database connection a worker process. Celery would close it after every task."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

from flowx_django.store.database import Database, own_connection

# By process and alias, so that a forked child neither uses its parent's connection nor closes it.
_spare: dict[tuple[int, str], BaseDatabaseWrapper] = {}


@contextmanager
def kept_connection() -> Iterator[None]:
    """A fresh PostgreSQL session costs several times what a short flow does."""
    db = Database()
    if not db.postgres or db.connection.in_atomic_block:
        yield
        return
    slot = (os.getpid(), db.alias)
    kept = _spare.pop(slot, None)
    if kept is None:
        kept = own_connection(db.alias)
        kept.inc_thread_sharing()
    connections[db.alias] = kept
    try:
        yield
    except BaseException:
        kept.close()
        raise
    finally:
        connections[db.alias] = db.connection
        kept.queries_log.clear()
        if _spare.setdefault(slot, kept) is not kept:
            kept.close()
