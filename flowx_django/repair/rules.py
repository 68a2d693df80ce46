"""Which repairs apply to an instance, and what `resolve` would answer."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from flowx_django.context import idempotency_key
from flowx_django.definitions import registry
from flowx_django.ledger import Dispute, Ledger, Record
from flowx_django.models import FlowInstance
from flowx_django.states import ENDED, MOVING, UNSURE, Effect, State


class Subject(StrEnum):
    STEP = "step"  # did this step happen?
    UNDO = "undo"  # did this undo happen?
    LATE_RESULT = "late_result"  # does the effect that a late result is about still stand?
    RESULT = "result"  # this step happened; what did it return?
    COMMIT = "commit"  # did this command's writes commit?


@dataclass(frozen=True)
class Question:
    subject: Subject
    name: str
    record: Record | None = None
    idempotency_key: str | None = None
    takes_result: bool = False
    annotation: Any = Any  # of that result
    dispute: Dispute | None = None


def question(instance: FlowInstance, ledger: Ledger) -> Question | None:
    def about(subject: Subject, record: Record, undo: bool, dispute: Dispute | None = None) -> Question:
        step = registry.find_step(record.name(undo))
        annotation = step.signature.annotations["return"] if step and not undo else Any
        key = idempotency_key(instance.id, record.position, undo)
        takes_result = not (undo or annotation is type(None) or (dispute and (dispute.value or not dispute.stray)))
        return Question(subject, record.name(undo), record, key, takes_result, annotation, dispute)

    if instance.state in (State.BLOCKED, State.COMPENSATION_FAILED):
        unstored = (record for record in ledger.records.values() if record.forward.unstorable)
        return next((about(Subject.RESULT, record, False) for record in unstored), None)
    if instance.state != State.INDETERMINATE:
        return None
    for dispute in ledger.disputes.values():
        if dispute.position is not None:
            return about(Subject.LATE_RESULT, ledger.records[dispute.position], dispute.undo, dispute)
    if ledger.disputes:
        return None  # a child's, which is resolved on the child
    if ledger.disposition in UNSURE:
        return Question(Subject.COMMIT, instance.flow_name)
    # Undos come first: a late effect that is being taken back could be mistaken for the one that is in doubt.
    for record, progress in sorted(ledger.unsettled(), key=lambda each: not each[1].undo):
        if progress.in_doubt:
            return about(Subject.UNDO if progress.undo else Subject.STEP, record, progress.undo)
    return None


def available(instance: FlowInstance, ledger: Ledger) -> list[str]:
    """The names of the repairs that apply."""
    state, asked = State(instance.state), question(instance, ledger)
    subject = asked and asked.subject
    # An unwind that is under way waits for a worker with the flow's code, until a person says not to.
    stranded = instance.needs_code and registry.find_flow(instance.flow_name, instance.version) is None
    applies = {
        "retry": state in (State.BLOCKED, State.COMPENSATION_FAILED) or _can_try_again(asked) or _is_hung(instance),
        "resolve": asked is not None,
        "mark_compensated": state is State.COMPENSATION_FAILED or subject in (Subject.UNDO, Subject.LATE_RESULT),
        "unwind": state not in ENDED
        and not (ledger.ended or _is_command(instance))
        and (stranded or not ledger.failure),
        "pause": state in MOVING and not _is_command(instance),
        "resume": state is State.PAUSED,
        "terminate": state not in ENDED,
    }
    return [name for name, allowed in applies.items() if allowed]


def _can_try_again(asked: Question | None) -> bool:
    """A doubt that the engine could still settle itself: by repeating the step, or by asking `reconcile` again."""
    if asked is None or asked.record is None or asked.subject not in (Subject.STEP, Subject.UNDO):
        return False
    progress, step = asked.record.progress(asked.subject is Subject.UNDO), registry.find_step(asked.name)
    return (progress.effect is Effect.IDEMPOTENT and not progress.refused) or bool(step and step.reconcile)


def _is_hung(instance: FlowInstance) -> bool:
    return instance.lease_owner is not None and bool(FlowInstance.objects.stuck().filter(pk=instance.pk).exists())


def _is_command(instance: FlowInstance) -> bool:
    """Only its commit facts may decide whether a command is undone."""
    return str(instance.flow_name).startswith(registry.COMMAND_PREFIX)
