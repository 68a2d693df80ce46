"""Everything about one instance."""

from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec import UNSET, UnsetType

from flowx_django import repair
from flowx_django.context import idempotency_key
from flowx_django.definitions import registry
from flowx_django.ledger import CallType, Ledger, Record
from flowx_django.ledger.recovery import Recovery, summarize
from flowx_django.models import FlowInstance
from flowx_django.reports import listing
from flowx_django.reports.answers import shape
from flowx_django.reports.journals import Journal
from flowx_django.reports.listing import Count
from flowx_django.reports.privacy import Fault, Privacy
from flowx_django.reports.reasons import why
from flowx_django.reports.timelines import Timeline, timeline
from flowx_django.states import NEEDS_PERSON, State

MOST_LISTED = 50


class Relative(msgspec.Struct):
    id: UUID
    flow: str
    key: str | None
    state: str
    why: str


class Debt(msgspec.Struct):
    """An undo that is owed."""

    position: int
    step: str
    undo: str | None  # None for a child that is unwound
    status: str  # "owed", "running", "retrying", "in_doubt" or "failed"
    attempts: int
    idempotency_key: str
    child: UUID | None
    error: Fault | None
    arguments: dict[str, Any] | UnsetType  # the step's, with those that were bound to the undo
    result: Any  # the step's


class Wait(msgspec.Struct):
    type: str  # "signal", "sleep", "retry", "step" or "child"
    name: str
    until: datetime | None = None

    @property
    def signals(self) -> list[str]:
        return self.name.split(", ") if self.type == "signal" else []


class OpenQuestion(msgspec.Struct):
    """What `resolve` would answer."""

    subject: str  # a `repair.Subject`
    name: str
    takes_result: bool
    result_type: str | None
    idempotency_key: str | None
    undoes: bool = False  # "it happened" would run the undo of an effect that the flow never knew of
    position: int | None = None
    attempted_at: datetime | None = None
    error: Fault | None = None
    arguments: dict[str, Any] | UnsetType = UNSET
    result: Any = UNSET  # the late result or, for an undo, its step's


class UnconsumedSignal(msgspec.Struct):
    name: str
    key: str | None
    at: datetime
    payload: Any


class Detail(msgspec.Struct):
    now: datetime
    why: str
    revision: str
    repairs: list[str]
    has_code: bool  # in this process
    unreadable_at: int | None  # the sequence of the first entry that can't be read; the rest covers those before it
    cancel_requested: bool
    question: OpenQuestion | None
    failure: Fault | None
    owed: list[Debt]  # in the order that they would run
    owed_count: int
    waits: list[Wait]
    held_by: Relative | None
    parent: Relative | None
    children: list[Relative]  # first those that need a person
    children_count: Count
    signals: list[UnconsumedSignal]
    recovery: Recovery  # with the last of its outcomes
    timeline: Timeline
    arguments: dict[str, Any] | UnsetType
    result: Any


def detail(instance: FlowInstance, *, payloads: bool = False, before: int | None = None, limit: int = 200) -> Detail:
    """`before` and `limit` page the timeline. Without `payloads` there is no argument, result, message or traceback."""
    now, journal = listing.now(), Journal(instance)
    ledger, privacy = journal.ledger, Privacy(journal, payloads)

    def relative(other: FlowInstance) -> Relative:
        return Relative(
            other.id, other.flow_name, other.key, other.state, privacy.sentence(why(other, now, payloads=payloads))
        )

    owed, holder = ledger.owed(), None if instance.has_ended else instance.held_by()
    parent = listing.find().filter(pk=instance.parent_id).first() if instance.parent_id else None
    children = listing.find().filter(parent=instance).order_by("position")
    shown = list(children.filter(state__in=NEEDS_PERSON)[:MOST_LISTED])
    shown += children.exclude(state__in=NEEDS_PERSON)[: MOST_LISTED - len(shown)]
    return Detail(
        now=now,
        why=privacy.sentence(why(instance, now, payloads=payloads)),
        revision=instance.revision,
        repairs=repair.available(instance, journal.trusted),
        has_code=registry.find_flow(instance.flow_name, instance.version) is not None,
        unreadable_at=journal.unreadable_at,
        cancel_requested=bool(ledger.cancel) or instance.inbox.filter(kind="entry", key="cancel").exists(),
        question=_question(journal, privacy),
        failure=privacy.fault(ledger.failure),
        owed=[_debt(instance, record, privacy) for record in owed[:MOST_LISTED]],
        owed_count=len(owed),
        waits=[] if instance.has_ended else _waits(ledger),
        held_by=relative(holder) if holder else None,
        parent=relative(parent) if parent else None,
        children=[relative(child) for child in shown],
        children_count=listing.capped_count(children),
        signals=[
            UnconsumedSignal(signal.name, signal.key, signal.created_at, privacy.value(signal.name, signal.payload))
            for signal in privacy.signals
        ],
        recovery=_recovery(ledger, privacy, limit),
        timeline=timeline(journal, privacy, before, limit),
        arguments=privacy.flow_arguments(),
        result=privacy.flow_result() if instance.state == State.COMPLETED else UNSET,
    )


def _question(journal: Journal, privacy: Privacy) -> OpenQuestion | None:
    asked = repair.question(journal.instance, journal.trusted)
    if asked is None:
        return None
    result_type = shape(asked.annotation) if asked.takes_result and asked.annotation is not Any else None
    shown = OpenQuestion(asked.subject.value, asked.name, asked.takes_result, result_type, asked.idempotency_key)
    if record := asked.record:
        undo = asked.dispute.undo if asked.dispute else asked.subject is repair.Subject.UNDO
        progress, start = record.progress(undo), ("started", record.position, undo)
        starts = (line for line in journal.lines if (line.entry.kind, line.entry.position, line.entry.undo) == start)
        shown.position, shown.attempted_at = record.position, max((line.at for line in starts), default=None)
        shown.undoes = bool(asked.dispute and asked.dispute.stray and not undo and record.call.undo)
        shown.error = privacy.fault(progress.unstorable or progress.error)
        shown.arguments = _arguments(record, undo, privacy)
        shown.result = privacy.result(record, asked.dispute.value if asked.dispute else record.forward.value)
    return shown


def _arguments(record: Record, undo: bool, privacy: Privacy) -> dict[str, Any] | UnsetType:
    spec = record.call.undo if undo else None
    if spec is None:
        return privacy.arguments(record.call.args)
    return privacy.arguments(spec.args if spec.bound else record.call.args | spec.args)


def _debt(instance: FlowInstance, record: Record, privacy: Privacy) -> Debt:
    progress = record.undoing
    if progress is None:
        status = "owed"
    elif progress.done:
        status = "failed"
    elif progress.in_flight:
        status = "running"
    else:
        status = "in_doubt" if progress.in_doubt else "retrying"
    child = (progress and progress.child) or record.forward.child
    return Debt(
        position=record.position,
        step=record.call.label or record.call.name,
        undo=None if record.unwinds_child else record.name(undo=True),
        status=status,
        attempts=progress.attempts if progress else 0,
        idempotency_key=idempotency_key(instance.id, record.position, True),
        child=UUID(child) if child else None,
        error=privacy.fault(progress.error, progress.child) if progress else None,
        arguments=_arguments(record, True, privacy),
        result=privacy.result(record, record.forward.value),
    )


def _waits(ledger: Ledger) -> list[Wait]:
    waits = []
    for record, progress in ledger.unsettled()[:MOST_LISTED]:
        call, name = record.call, record.name(progress.undo)
        if call.type in (CallType.WAIT, CallType.SLEEP):
            waits.append(Wait("signal" if call.type is CallType.WAIT else "sleep", name, call.until))
        elif progress.child:
            waits.append(Wait("child", name))
        elif progress.in_flight:
            waits.append(Wait("step", name, progress.deadline))
        elif progress.retry_at:
            waits.append(Wait("retry", name, progress.retry_at))
    return waits


def _recovery(ledger: Ledger, privacy: Privacy, limit: int) -> Recovery:
    def message(text: str | None) -> str | None:
        return privacy.sentence(text) if text and privacy.payloads else None

    recovery = summarize(ledger)
    outcomes = recovery.outcomes[max(len(recovery.outcomes) - limit, 0) :]
    return replace(
        recovery,
        outcomes=tuple(replace(one, compensation_failure=message(one.compensation_failure)) for one in outcomes),
    )
