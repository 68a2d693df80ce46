"""The providers' own ledger, read as it grows."""

import sqlite3
from collections import defaultdict
from decimal import Decimal

from django.conf import settings

from example_project.providers import ledger


class Books:
    def __init__(self):
        self._db = sqlite3.connect(settings.PROVIDER_LEDGER, timeout=30, isolation_level=None)
        self._db.execute("PRAGMA journal_mode=WAL")  # so that a frozen reader holds up nobody
        ledger.entries()  # makes the table
        self._last_row = 0
        self.by_reference = defaultdict(list)

    def catch_up(self):
        rows = self._db.execute("SELECT rowid, * FROM entry WHERE rowid > ? ORDER BY rowid", [self._last_row])
        for row, entry_id, kind, reference, amount, key in rows.fetchall():
            self._last_row = row
            self.by_reference[reference].append(ledger.Entry(entry_id, kind, reference, Decimal(amount), key))

    def of(self, purchase, kind):
        return [entry for entry in self.by_reference[purchase.reference] if entry.kind == kind]
