"""What the providers have really done, in a SQLite file of their own that every process shares."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from uuid import uuid4

from django.conf import settings


@dataclass(frozen=True)
class Entry:
    id: str
    kind: str
    reference: str
    amount: Decimal
    key: str | None


class KeyReused(Exception):
    pass


def record(kind: str, reference: str, amount: Decimal = Decimal(0), *, key: str | None = None) -> tuple[Entry, bool]:
    """Return the entry and whether it is new. A key that was seen before gives that request's entry."""
    new_id = f"{kind}_{uuid4().hex[:10]}"
    with _connect() as db:
        db.execute("INSERT OR IGNORE INTO entry VALUES (?, ?, ?, ?, ?)", (new_id, kind, reference, str(amount), key))
    [entry] = _select("id = ? OR key = ?", new_id, key)
    if (entry.kind, entry.reference, entry.amount) != (kind, reference, amount):
        raise KeyReused(f"The key {key} was already used for {entry}.")
    return entry, entry.id == new_id


def get(entry_id: str) -> Entry:
    [entry] = _select("id = ?", entry_id)
    return entry


def entries(reference: str | None = None) -> list[Entry]:
    """Oldest first: all of them, or those for one reference."""
    return _select("reference = coalesce(?, reference)", reference)


def _select(condition: str, *parameters: str | None) -> list[Entry]:
    with _connect() as db:
        rows = db.execute(f"SELECT * FROM entry WHERE {condition} ORDER BY rowid", parameters).fetchall()
    return [Entry(id_, kind, reference, Decimal(amount), key) for id_, kind, reference, amount, key in rows]


@contextmanager
def _connect() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(settings.PROVIDER_LEDGER, timeout=30, isolation_level=None)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS entry (id TEXT PRIMARY KEY, kind, reference, amount, key UNIQUE)")
        yield db
