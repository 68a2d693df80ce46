"""The repairs. `seen` is the `revision` that the caller saw, by default that of the `instance` they pass."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import DatabaseError, transaction

from flowx_django import telemetry
from flowx_django.codec import values
from flowx_django.codec.failures import Failure, clean
from flowx_django.codec.inputs import check_type
from flowx_django.definitions.verdicts import Happened, NotHappened
from flowx_django.engine.advance import conclude, release
from flowx_django.engine.run import Run
from flowx_django.exceptions import Cancelled, InvalidArguments, RepairRefused, StepFailed, UnstorableValue
from flowx_django.ledger import Entry, Kind, Ledger, Record
from flowx_django.ledger.entries import NOTHING
from flowx_django.models import FlowInstance
from flowx_django.repair.rules import Question, Subject, available, question
from flowx_django.states import ENDED, CommitDisposition, State
from flowx_django.store import claims, family
from flowx_django.store.database import Database
from flowx_django.store.errors import is_contention
from flowx_django.store.lease import UNREADABLE
from flowx_django.store.releases import Rest
from flowx_django.store.writer import LeaseLost

MAX_REASON = 2_000


@dataclass
class _Repair:
    instance: FlowInstance
    run: Run
    by: str
    reason: str

    def entry(self, kind: Kind, position: int | None = None, undo: bool = False, **facts: Any) -> Entry:
        return Entry(kind, position, undo, by=self.by, note=self.reason, **facts)

    def log(self, kind: Kind, position: int | None = None, undo: bool = False, **facts: Any) -> None:
        self.run.log(self.entry(kind, position, undo, **facts))

    def pass_on(self, action: Callable[..., None], *states: State) -> None:
        """The same repair for the children that are in one of these states."""
        for child in FlowInstance.objects.filter(parent=self.instance, state__in=states).order_by("-position"):
            action(child, by=self.by, reason=self.reason)


def retry(instance: FlowInstance, *, by: object, reason: str, seen: str | None = None) -> None:
    """Try again a block, a failed undo or a repeatable step in doubt; or take a hung step from its worker."""
    with _repairing("retry", instance, by, reason, seen) as repair:
        repair.log(Kind.RETRIED)
        if instance.state == State.COMPENSATION_FAILED:
            repair.pass_on(retry, State.COMPENSATION_FAILED)


def resolve(
    instance: FlowInstance, verdict: Happened | NotHappened, *, by: object, reason: str, seen: str | None = None
) -> None:
    """Answer the instance's `question`."""
    if not isinstance(verdict, Happened | NotHappened):
        raise RepairRefused(f"resolve() takes Happened(result) or NotHappened(), not {verdict!r}.")
    with _repairing("resolve", instance, by, reason, seen) as repair:
        asked, happened = question(instance, repair.run.ledger), isinstance(verdict, Happened)
        assert asked is not None
        if asked.record is None:
            repair.log(
                Kind.COMMIT, disposition=CommitDisposition.COMMITTED if happened else CommitDisposition.NOT_COMMITTED
            )
        elif asked.dispute:
            if happened:
                _refuse_while_undoing(repair.run.ledger, asked.record)
            cause = Failure.of(StepFailed(f"A late result showed an unknown effect: {repair.reason}"))
            settled = repair.entry(
                Kind.DISPUTE_SETTLED, name=asked.dispute.name, verdict=True, owes=happened, error=cause
            )
            if isinstance(verdict, Happened) and asked.takes_result:
                settled.value = _result(asked, verdict)
            repair.run.log_for_ancestors(settled)
        elif isinstance(verdict, Happened):
            repair.log(
                Kind.SUCCEEDED,
                asked.record.position,
                asked.subject is Subject.UNDO,
                value=_result(asked, verdict),
                verdict=True,
            )
            if instance.state == State.COMPENSATION_FAILED:
                repair.log(Kind.RETRIED)
        elif asked.subject is Subject.RESULT:
            raise RepairRefused(f"Step {asked.name!r} is known to have happened. Give its result, or unwind.")
        else:
            repair.log(Kind.NOT_HAPPENED, asked.record.position, asked.subject is Subject.UNDO, verdict=True)


def mark_compensated(
    instance: FlowInstance, *, by: object, reason: str, seen: str | None = None, position: int | None = None
) -> None:
    """Record that the undos which failed or are in doubt were done by hand: all of them, or the one at `position`."""
    with _repairing("mark_compensated", instance, by, reason, seen) as repair:
        ledger = repair.run.ledger
        asked = question(instance, ledger)
        if asked and asked.dispute:
            repair.run.log_for_ancestors(repair.entry(Kind.DISPUTE_SETTLED, name=asked.dispute.name))
            return
        records = [asked.record] if asked and asked.record and asked.subject is Subject.UNDO else ledger.failed_undos()
        chosen = [record for record in records if position in (None, record.position)]
        if not chosen:
            raise RepairRefused(
                f"No failed undo is at position {position}. They are at {[r.position for r in records]}."
            )
        for record in chosen:
            repair.log(Kind.MARKED_COMPENSATED, record.position, True)
            if record.unwinds_child:
                for child in FlowInstance.objects.filter(pk=str(record.forward.child), state=State.COMPENSATION_FAILED):
                    mark_compensated(child, by=repair.by, reason=repair.reason)


def unwind(instance: FlowInstance, *, by: object, reason: str, seen: str | None = None) -> None:
    """Run every undo that is owed, from the journal alone, once whatever is in doubt has been settled."""
    with _repairing("unwind", instance, by, reason, seen) as repair:
        repair.log(Kind.UNWINDING, error=Failure.of(StepFailed(f"Unwound by {repair.by}: {repair.reason}")))


def pause(instance: FlowInstance, *, by: object, reason: str, seen: str | None = None) -> None:
    """Start nothing more. A step that is running finishes, and its result is kept."""
    with _repairing("pause", instance, by, reason, seen) as repair:
        repair.log(Kind.PAUSED)


def resume(instance: FlowInstance, *, by: object, reason: str, seen: str | None = None) -> None:
    with _repairing("resume", instance, by, reason, seen) as repair:
        repair.log(Kind.RESUMED)


def terminate(instance: FlowInstance, *, by: object, reason: str, seen: str | None = None) -> None:
    """End it, and its unfinished children, with nothing undone."""
    with _repairing("terminate", instance, by, reason, seen) as repair:
        for dispute in list(repair.run.ledger.disputes.values()):
            repair.run.log_for_ancestors(repair.entry(Kind.DISPUTE_SETTLED, name=dispute.name, child=dispute.child))
        repair.log(Kind.TERMINATED, error=Failure.of(Cancelled(f"Terminated by {repair.by}: {repair.reason}")))
        family.call_off_unwinds(Database(), instance.id.hex)
        repair.pass_on(terminate, *(set(State) - ENDED))


def _refuse_while_undoing(ledger: Ledger, record: Record) -> None:
    """Until an undo that is a flow has ended, nobody can say whether the effect stands."""
    undoing = [owed.undoing for owed in ledger.owed() if owed.call is record.call]
    children = [progress.child for progress in undoing if progress and progress.child]
    if running := FlowInstance.objects.filter(pk__in=children, ended_at=None).first():
        raise RepairRefused(f"Its undo, {running}, is still under way. Once it has ended, see if the effect stands.")


def _result(asked: Question, verdict: Happened) -> Any:
    if asked.subject is Subject.UNDO:
        return NOTHING
    what = f"result of step {asked.name!r}"
    try:
        check_type(verdict.result, asked.annotation, what)
        return values.encode(verdict.result, asked.annotation, what)
    except (InvalidArguments, UnstorableValue) as error:
        raise RepairRefused(str(error)) from error


@contextmanager
def _repairing(action: str, instance: FlowInstance, by: object, reason: str, seen: str | None) -> Iterator[_Repair]:
    who, why = clean(str(by or "")).strip(), clean(reason or "").strip()
    if not (who and why):
        raise RepairRefused("A repair is journaled with who made it and why: give both.")
    if len(why) > MAX_REASON:
        raise RepairRefused(f"The reason has {len(why):,} characters, and can have {MAX_REASON:,}.")
    db = Database()
    try:
        with transaction.atomic(db.alias):
            run = _seize(db, action, instance, seen or instance.revision)
            yield _Repair(instance, run, who, why)
            rest = _rest_after(action, instance, run)
            rest.due_now = rest.due_now or run.journal.news  # a late result may be waiting to be read
            release(run, rest)
    except (DatabaseError, LeaseLost) as error:
        if isinstance(error, DatabaseError) and not is_contention(error):
            raise
        raise RepairRefused(f"{instance} is being written to by a worker right now. Look at it again.") from error
    telemetry.logger.info(
        "%s: %s by %r.", instance.id, action, who, extra=telemetry.log_fields(instance.id, instance.flow_name)
    )
    instance.refresh_from_db()


def _seize(db: Database, action: str, instance: FlowInstance, seen: str) -> Run:
    current = claims.lock_for_repair(db, instance.id)
    if current is None:
        raise RepairRefused(f"{instance} isn't stored: it is ephemeral, or it has been pruned.")
    if current.revision != seen or instance.state != current.state:
        raise RepairRefused(
            f"{instance} has changed since you looked at it, and is now {current.state}. Look at it again."
        )
    try:
        allowed = available(current, current.ledger())
    except UNREADABLE:
        allowed = available(current, Ledger())
    if action not in allowed:
        others = f"What applies: {', '.join(allowed)}." if allowed else "There is nothing to repair."
        raise RepairRefused(f"{action} doesn't apply to {instance}, which is {current.state}. {others}")
    lease = claims.seize(db, instance.id.hex)
    return Run(lease, lease.load_or_blank(), None, telemetry.enabled())


def _rest_after(action: str, instance: FlowInstance, run: Run) -> Rest:
    ledger = run.ledger
    if ledger.terminated or (ledger.ended and not (ledger.disputes or ledger.urgent)):
        return conclude(run)
    if ledger.disputes or (action == "unwind" and instance.state == State.INDETERMINATE):
        return Rest(State.INDETERMINATE, instance.reason, due_now=True)
    if ledger.paused:
        return Rest(State.PAUSED, ledger.paused)
    if ledger.failure or any(record.cause for record in ledger.owed()):
        return Rest(State.COMPENSATING, due_now=True)
    return Rest(State.WAITING if ledger.length else State.PENDING, due_now=True)
