"""The recovery summary: what was begun, what was undone, and what was left."""

from dataclasses import dataclass

from flowx_django.ledger.entries import CallType
from flowx_django.ledger.fold import Ledger
from flowx_django.ledger.records import Record
from flowx_django.states import UNSURE, CommitDisposition, Compensation, Effect, RecoveryStatus

_WORK = frozenset({CallType.STEP, CallType.OPERATION, CallType.FLOW, CallType.BRANCH})
_LEFT = frozenset({Compensation.PENDING, Compensation.FAILED, Compensation.NOT_AVAILABLE, Compensation.BUDGET_EXPIRED})


@dataclass(frozen=True)
class Outcome:
    """One step, child or operation. It holds none of their arguments or results."""

    invocation_index: int
    name: str
    execution_completed: bool
    in_doubt: bool
    compensation: Compensation
    compensation_failure: str | None

    @property
    def operation_type(self) -> str:
        return self.name


@dataclass(frozen=True)
class Recovery:
    status: RecoveryStatus
    commit_disposition: CommitDisposition
    started_count: int
    completed_count: int
    compensated_count: int
    failed_compensation_count: int
    uncompensated_count: int
    outcomes: tuple[Outcome, ...]


def summarize(ledger: Ledger) -> Recovery:
    records = [record for record in ledger.records.values() if _was_begun(record)]
    outcomes = tuple(_outcome(ledger, index, record) for index, record in enumerate(records))
    compensations = [outcome.compensation for outcome in outcomes]
    unsure = ledger.disposition in UNSURE
    left = sum(unsure or compensation in _LEFT for compensation in compensations)
    if ledger.disputes or unsure or any(outcome.in_doubt for outcome in outcomes):
        status = RecoveryStatus.INDETERMINATE
    elif left:
        status = RecoveryStatus.INCOMPLETE
    elif Compensation.SUPPRESSED in compensations:
        status = RecoveryStatus.SUPPRESSED
    elif Compensation.COMPLETED in compensations:
        status = RecoveryStatus.COMPLETED
    else:
        status = RecoveryStatus.NOT_NEEDED
    work = [record for record in records if record.call.type in _WORK]
    return Recovery(
        status=status,
        commit_disposition=ledger.disposition,
        started_count=len(work),
        completed_count=sum(record.forward.succeeded for record in work),
        compensated_count=compensations.count(Compensation.COMPLETED),
        failed_compensation_count=compensations.count(Compensation.FAILED),
        uncompensated_count=left,
        outcomes=outcomes,
    )


def _was_begun(record: Record) -> bool:
    if record.call.type in _WORK:
        return record.forward.attempts > 0
    return record.call.type is CallType.ON_UNWIND and record.incurred


def _outcome(ledger: Ledger, index: int, record: Record) -> Outcome:
    undoing = record.undoing
    undone = undoing is not None and undoing.succeeded
    # An operation is compensated whether or not it took effect, so that is never a question.
    forward_in_doubt = record.forward.in_doubt and not undone and record.call.type is not CallType.OPERATION
    cut_off = ledger.terminated and (record.forward.may_be_acting or bool(undoing and undoing.may_be_acting))
    in_doubt = cut_off or forward_in_doubt or (undoing is not None and undoing.in_doubt)
    failure = undoing.error.message or undoing.error.type if undoing and undoing.error and not undone else None
    return Outcome(
        invocation_index=index,
        name=record.call.label or record.call.name,
        execution_completed=record.forward.succeeded,
        in_doubt=in_doubt,
        compensation=Compensation.COMPLETED if undone else _unless_undone(ledger, record),
        compensation_failure=failure,
    )


def _unless_undone(ledger: Ledger, record: Record) -> Compensation:
    if record.undo_failed:
        return Compensation.FAILED
    if ledger.disposition in UNSURE:
        return Compensation.SUPPRESSED
    if ledger.failure is None and record.cause is None:
        return Compensation.NOT_NEEDED
    if record.released or ledger.disposition is CommitDisposition.COMMITTED:
        return Compensation.SUPPRESSED
    if record.incurred:
        unreached = ledger.budget_expired and record.undoing is None
        return Compensation.BUDGET_EXPIRED if unreached else Compensation.PENDING
    call = record.call
    acted = call.type is CallType.OPERATION or (call.type is CallType.STEP and record.forward.succeeded)
    if acted and call.undo is None and call.effect is not Effect.READ_ONLY:
        return Compensation.NOT_AVAILABLE
    return Compensation.NOT_NEEDED
