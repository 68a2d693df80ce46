"""One instance, for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec import UNSET

from flowx_django.management.text import as_json, counted, moment, paragraph, printable, queue_name, shortened, table
from flowx_django.models import FlowInstance
from flowx_django.reports import Detail, Event
from flowx_django.reports.details import Debt, OpenQuestion
from flowx_django.reports.privacy import Fault
from flowx_django.reports.reasons import span
from flowx_django.states import State

INDENT = "  "
BRIEF = 100

_OWED: dict[str, str] = {State.COMPLETED: "Undos kept for its parent", State.TERMINATED: "Undos that never ran"}
_QUESTIONS = {
    "step": "Did the step {!r} happen?",
    "undo": "Did the undo {!r} happen?",
    "late_result": "Does the effect of {!r}, whose result came late, still stand?",
    "result": "The step {!r} happened. What did it return?",
    "commit": "Did the writes of {!r} commit?",
}


def heading(instance: FlowInstance, detail: Detail) -> Iterator[str]:
    yield printable(f"{instance} is {instance.state}.")
    if detail.why:
        yield from paragraph(detail.why, INDENT)


def describe(instance: FlowInstance, detail: Detail, *, full: bool) -> Iterator[str]:
    """`full` adds tracebacks, and cuts no value short."""
    yield from heading(instance, detail)
    yield ""
    yield from _facts(_about(instance, detail, full))
    more_children = "" if len(detail.children) == detail.children_count.number else f" (of {detail.children_count})"
    more_owed = "" if len(detail.owed) == detail.owed_count else f" (of {detail.owed_count:,})"
    is_settled = instance.state == State.COMPLETED and instance.parent_id is None
    signals = [(it.name, it.key, it.at, _value(it.payload, full)) for it in detail.signals]
    sections: dict[str, Iterable[str]] = {
        "Question": question(detail.question) if detail.question else (),
        "Waits for": table(((it.type, it.name, _until(it.until)) for it in detail.waits), indent=INDENT),
        f"{_OWED.get(instance.state, 'Undos owed')}{more_owed}": () if is_settled else debts(detail.owed),
        f"Children{more_children}": table(((it.id, it.flow, it.state, it.why) for it in detail.children), (), INDENT),
        "Unconsumed signals": _listed(signals, ("name", "key", "at", "payload")),
        "Timeline": _timeline(detail, full),
        "Repairs that apply": _repairs(instance, detail),
    }
    for title, lines in sections.items():
        if body := list(lines):
            yield from ("", title, *body)


def question(asked: OpenQuestion) -> Iterator[str]:
    yield INDENT + printable(_QUESTIONS[asked.subject].format(asked.name))
    yield from _facts(
        {
            "Attempted": asked.attempted_at,
            "Idempotency key": asked.idempotency_key,
            "Arguments": _value(asked.arguments, full=True),
            "Known result": _value(asked.result, full=True),
            "Error": _fault(asked.error),
            "Result type": asked.result_type,
        }
    )


def debts(owed: Sequence[Debt]) -> Iterator[str]:
    rows = [
        (it.position, it.undo or f"unwind {it.child}", it.step, it.status, it.idempotency_key, _fault(it.error))
        for it in owed
    ]
    return _listed(rows, ("position", "undo", "of", "status", "idempotency key", "error"))


def _about(instance: FlowInstance, detail: Detail, full: bool) -> dict[str, object]:
    recovery = detail.recovery
    return {
        "Id": instance.id,
        "Flow": f"{instance.flow_name}, version {instance.version}"
        + ("" if detail.has_code else " (its code is not in this process)"),
        "Key": instance.key,
        "Revision": detail.revision,
        "Owner": instance.owner,
        "Queue": queue_name(instance.queue),
        "Lock": instance.lock,
        "Tracks": instance.tracked_pk and f"{instance.tracked_model} {instance.tracked_pk}",
        "Parent": instance.parent_id,
        "Held by": detail.held_by and f"{detail.held_by.flow} {detail.held_by.id}, which is {detail.held_by.state}",
        "Started": f"{moment(instance.created_at)}, {span(detail.now - instance.created_at)} ago",
        "Deadline": instance.deadline_at,
        "Lease holder": instance.lease_owner,
        "Lease ends" if instance.lease_owner else "Due": instance.due_at,
        "Ended": instance.ended_at,
        "Cancel": detail.cancel_requested and "requested",
        "Journal": detail.unreadable_at and f"can't be read from entry {detail.unreadable_at} on",
        "Arguments": _value(detail.arguments, full),
        "Result": _value(detail.result, full),
        "Failure": _fault(detail.failure),
        "Recovery": f"{recovery.status}: {recovery.started_count} started, {recovery.completed_count} completed, "
        f"{recovery.compensated_count} undone, {recovery.uncompensated_count} not undone",
    }


def _timeline(detail: Detail, full: bool) -> Iterator[str]:
    events = detail.timeline.events
    if not events:
        return
    rows = [
        (
            event.sequence,
            event.at,
            f"undo {event.name}" if event.undo else event.name,
            event.attempt or "",
            f"{event.kind} {event.state or ''}".strip(),
            f"{event.seconds:.3f} s" if event.seconds else "",
            _remark(event, full),
        )
        for event in events
    ]
    lines = table(rows, ("#", "at", "step", "try", "event", "took", "detail"), INDENT)
    yield next(lines)
    for event, line in zip(events, lines, strict=True):
        yield line
        if full and event.arguments:
            yield from paragraph(f"Arguments: {as_json(event.arguments)}", INDENT * 3)
        if full and event.error and event.error.traceback:
            yield from paragraph(event.error.traceback, INDENT * 3)
    if earlier := detail.timeline.earlier:
        yield f"{INDENT}And {counted(earlier, 'earlier event')}: add --before {events[0].sequence}"


def _remark(event: Event, full: bool) -> str:
    parts = [
        event.by and f"by {event.by}{':' if event.note else ''}",
        event.note,
        not event.by and _fault(event.error),
        _value(event.result, full=True) if event.result is not None else "",
        event.child and f"child {event.child}",
        _until(event.until),
    ]
    remark = " ".join(str(part) for part in parts if part)
    return remark if full else shortened(remark, BRIEF)


def _repairs(instance: FlowInstance, detail: Detail) -> Iterator[str]:
    for name in detail.repairs:
        for answer in _answers(detail.question) if name == "resolve" and detail.question else [""]:
            command = f"manage.py flowx {name.replace('_', '-')} {instance.id} --revision {detail.revision}"
            yield f"{INDENT}{command}{answer} --reason WHY"


def _answers(asked: OpenQuestion) -> list[str]:
    happened = " --happened --result RESULT" if asked.takes_result else " --happened"
    return [happened] if asked.subject == "result" else [happened, " --not-happened"]


def _facts(facts: dict[str, object]) -> Iterator[str]:
    return table(((name, value) for name, value in facts.items() if value), indent=INDENT)


def _listed(rows: Sequence[Sequence[object]], header: Sequence[str]) -> Iterator[str]:
    return table(rows, header if rows else (), INDENT)


def _value(value: Any, full: bool) -> str:
    if value is UNSET:
        return ""
    return as_json(value) if full else shortened(as_json(value), BRIEF)


def _fault(fault: Fault | None) -> str:
    if fault is None:
        return ""
    return f"{fault.type}: {fault.message}" if fault.message else fault.type


def _until(until: datetime | None) -> str:
    return f"until {moment(until)}" if until else ""
