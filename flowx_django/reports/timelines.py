"""A journal as events: entry by entry, or with each attempt's start and outcome as one."""

from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec import UNSET, UnsetType

from flowx_django.ledger import CallType, Kind
from flowx_django.models import FlowInstance
from flowx_django.reports.journals import Journal, Line
from flowx_django.reports.privacy import Fault, Privacy

_REPORTS = frozenset({Kind.SUCCEEDED, Kind.ATTEMPT_FAILED, Kind.UNKNOWN, Kind.DEFERRED, Kind.WITHDRAWN, Kind.FAILED})


class Event(msgspec.Struct):
    sequence: int
    at: datetime
    kind: str  # of the entry or, for an attempt, of its outcome: "started" if it has none yet
    name: str
    position: int | None
    undo: bool
    undoes: str | None = None  # the step's name
    call_type: str | None = None
    effect: str | None = None
    attempt: int = 0
    seconds: float | None = None  # None if the start and the outcome were written together, as a "database" step's are
    until: datetime | None = None
    verdict: bool = False  # decided by `reconcile` or a person
    declared: bool = False
    child: UUID | None = None
    state: str | None = None
    by: str | None = None
    note: str = ""
    error: Fault | None = None
    arguments: dict[str, Any] | UnsetType = UNSET
    result: Any = UNSET


class Timeline(msgspec.Struct):
    events: list[Event]  # oldest first
    earlier: int  # how many events come before these
    later: int


def entries(instance: FlowInstance, *, payloads: bool = False, after: int = 0, limit: int = 200) -> list[Event]:
    """One event for each journal entry past the sequence `after`."""
    journal = Journal(instance)
    privacy = Privacy(journal, payloads)
    lines = [line for line in journal.lines if line.sequence > after][:limit]
    return [_event(journal, privacy, line, line, line.entry.kind is Kind.CALLED) for line in lines]


def timeline(journal: Journal, privacy: Privacy, before: int | None, limit: int) -> Timeline:
    """The last `limit` events that began before the sequence `before`."""
    spans = _spans(journal)
    end = len(spans) if before is None else sum(first.sequence < before for first, _ in spans)
    start = max(end - limit, 0)
    events = [
        _event(journal, privacy, first, last, first.entry.kind in (Kind.CALLED, Kind.STARTED) and not first.entry.undo)
        for first, last in spans[start:end]
    ]
    return Timeline(events, start, len(spans) - end)


def _spans(journal: Journal) -> list[tuple[Line, Line]]:
    """Each event's first and last entry."""
    spans: list[tuple[Line, Line]] = []
    begun: dict[tuple[int | None, bool], int] = {}
    for line in journal.lines:
        entry = line.entry
        where = (entry.position, entry.undo)
        if entry.kind is Kind.STARTED and where in begun and spans[begun[where]][0].entry.kind is Kind.CALLED:
            spans[begun[where]] = (line, line)
        elif entry.kind in _REPORTS and where in begun and not entry.verdict:
            index = begun.pop(where)
            spans[index] = (spans[index][0], line)
        elif entry.kind is not Kind.FAILED or entry.error or entry.interrupted or entry.owes:
            # A bare "failed" only closes the attempt before it, which has said the same.
            if entry.kind in (Kind.CALLED, Kind.STARTED):
                begun[where] = len(spans)
            spans.append((line, line))
    return spans


def _event(journal: Journal, privacy: Privacy, first: Line, last: Line, with_arguments: bool) -> Event:
    entry = last.entry
    child = first.entry.child or entry.child
    event = Event(
        first.sequence,
        first.at,
        entry.kind.value,
        first.name,
        entry.position,
        entry.undo,
        attempt=first.entry.attempt,
        seconds=(last.at - first.at).total_seconds() or None,
        until=entry.until,
        verdict=entry.verdict,
        declared=entry.declared,
        child=UUID(child) if child else None,
        state=entry.state or entry.disposition,
        by=entry.by,
        note=privacy.sentence(entry.note) if privacy.payloads or entry.by else "",  # the engine's notes quote errors
    )
    record = None if entry.position is None else journal.ledger.records.get(entry.position)
    source = record.progress(entry.undo).child if record else None
    event.error = privacy.fault(entry.error, source)
    if record:
        call = record.call
        event.call_type, event.effect = call.type.value, record.progress(entry.undo).effect
        event.undoes = call.name if entry.undo else None
        event.result = privacy.result(record, entry.value)
        if call.type is CallType.WAIT and entry.name:
            event.name = entry.name
        if entry.kind is Kind.CALLED:
            event.until = call.until
        if with_arguments:
            event.arguments = privacy.arguments(call.args)
    return event
