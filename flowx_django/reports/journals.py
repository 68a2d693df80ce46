"""One instance's journal as read at one moment, even if it is damaged."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from flowx_django.ledger import Entry, Ledger
from flowx_django.ledger.entries import load_entries
from flowx_django.models import FlowInstance
from flowx_django.store.lease import UNREADABLE


class Line(NamedTuple):
    sequence: int
    at: datetime
    name: str
    entry: Entry


class Journal:
    """`lines` and `ledger` stop before the first entry that can't be read, and `unreadable_at` is its sequence."""

    unreadable_at: int | None = None

    def __init__(self, instance: FlowInstance, rows: Iterable[tuple[int, datetime, str, str]] | None = None) -> None:
        self.instance = instance
        self.ledger = Ledger()
        self.lines: list[Line] = []
        if rows is None:
            rows = instance.entries.order_by("sequence").values_list("sequence", "created_at", "name", "data")
        for sequence, at, name, data in rows:
            try:
                (entry,) = load_entries([data])
                self.ledger.apply(entry)
            except UNREADABLE:
                self.unreadable_at = sequence
                break
            self.lines.append(Line(sequence, at, name, entry))

    @property
    def trusted(self) -> Ledger:
        """What a repair goes by: half a journal would understate what is owed."""
        return self.ledger if self.unreadable_at is None else Ledger()
