"""The latest steps of each row of a list, from the journal's small columns, in one query."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Q

from flowx_django.ledger import Kind
from flowx_django.models import FlowInstance, JournalEntry
from flowx_django.reports.reasons import why

MOST_ENTRIES = 60  # read for each instance
MOST_MARKS = 12

# What an entry leaves its step as: for the step itself, and for its undo.
_STATUSES: dict[str, tuple[str, str]] = {
    Kind.STARTED: ("running", "undoing"),
    Kind.SUCCEEDED: ("done", "undone"),
    Kind.ATTEMPT_FAILED: ("retrying", "undoing"),
    Kind.DEFERRED: ("retrying", "undoing"),
    Kind.WITHDRAWN: ("retrying", "undoing"),
    Kind.NOT_HAPPENED: ("retrying", "undoing"),
    Kind.UNKNOWN: ("in_doubt", "undo_in_doubt"),
    Kind.DISPUTED: ("in_doubt", "undo_in_doubt"),
    Kind.FAILED: ("failed", "undo_failed"),
    Kind.MARKED_COMPENSATED: ("undone", "undone"),
}


class Mark(msgspec.Struct):
    name: str
    status: str


class Strip(msgspec.Struct):
    marks: list[Mark]
    cut: bool  # there are earlier steps


def strips(instances: Sequence[FlowInstance]) -> dict[UUID, Strip]:
    latest = Q(pk__in=[])
    for instance in instances:
        # A holder's journal may be longer than the row says.
        latest |= Q(instance=instance.pk, sequence__range=(_first(instance), instance.sequence + MOST_ENTRIES))
    rows = JournalEntry.objects.filter(latest).values_list(
        "instance_id", "sequence", "kind", "position", "undo", "name"
    )
    names: dict[tuple[UUID, int], str] = {}
    marks: defaultdict[UUID, dict[int, Mark]] = defaultdict(dict)
    for pk, _, kind, position, undo, name in sorted(rows):
        if position is not None:
            name = names.setdefault((pk, position), name)
            if kind in _STATUSES:
                marks[pk][position] = Mark(name, _STATUSES[kind][undo])
    return {instance.pk: _strip(instance, marks[instance.pk]) for instance in instances}


def described(instances: Iterable[Any], now: datetime, payloads: bool) -> list[Any]:
    """Each with the `why`, `strip` and `age` that its row shows."""
    rows = list(instances)
    found = strips(rows)
    for row in rows:
        row.why, row.strip, row.age = why(row, now, payloads=payloads), found[row.pk], now - row.created_at
    return rows


def _first(instance: FlowInstance) -> int:
    return int(instance.sequence) - MOST_ENTRIES + 1


def _strip(instance: FlowInstance, marks: dict[int, Mark]) -> Strip:
    shown = [marks[position] for position in sorted(marks)[-MOST_MARKS:]]
    return Strip(shown, len(marks) > MOST_MARKS or _first(instance) > 1)
