"""The ledger: a pure fold of a journal."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec import Raw, structs

from flowx_django.codec.failures import Failure
from flowx_django.exceptions import Cancelled, StepLost
from flowx_django.ledger.entries import NOTHING, ROOT, CallSpec, CallType, Entry, Kind
from flowx_django.ledger.records import Progress, Record
from flowx_django.states import OUTSIDE, CommitDisposition, Effect, State


@dataclass(frozen=True)
class Dispute:
    """A late result that contradicts what was decided, here or in the child that is named."""

    name: str
    note: str
    position: int | None
    undo: bool
    stray: bool  # it reports an effect that nothing accounts for
    value: Raw
    child: str | None
    differs: bool  # its result isn't the one that a verdict recorded


class Ledger:
    sequence = 0
    length = 0  # positions that the body has reached
    crashes = 0  # takeovers since anything was last settled
    cancel: Failure | None = None
    cancel_delivered = False
    cancel_forwarded = False
    failure: Failure | None = None  # why the whole flow is unwinding
    failure_source = ""  # a command's
    unwound_by_parent = False
    unwound_by_person = False
    budget_expired = False
    undone = False
    disposition = CommitDisposition.NO_COMMIT
    blocked: str | None = None
    paused: str | None = None
    stop: tuple[State, str] | None = None  # the latest stop that a person was told about
    terminated = False
    ended = False
    owes_report = True  # a parent would still be waiting to hear from this instance

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.records: dict[int, Record] = {}
        self.open: dict[int, Record] = {}
        self.debts: dict[int, dict[int, Record]] = {}
        self.urgent: dict[int, Record] = {}  # owed whatever the body does next
        self.disputes: dict[str, Dispute] = {}
        self.patches: set[str] = set()
        self.memo: dict[str, Any] = {}  # for what readers derive from it, and update as it grows
        for entry in entries:
            self.apply(entry)

    def apply(self, entry: Entry) -> None:
        self.sequence += 1
        _FOLDS[entry.kind](self, entry)

    def owed(self, scope: int = ROOT) -> list[Record]:
        """The undos that unwinding this scope would run, newest first. The root's are all of them."""
        scopes = self.debts.values() if scope == ROOT else [self.debts.get(scope, {})]
        return sorted((record for debts in scopes for record in debts.values()), key=lambda record: -record.position)

    def failed_undos(self) -> list[Record]:
        return [record for record in self.owed() if record.undo_failed]

    def unsettled(self) -> list[tuple[Record, Progress]]:
        """Every call and undo that has begun and has no outcome."""
        undos = [(record, record.undoing) for record in self.owed() if record.undoing and not record.undoing.done]
        return [(record, record.forward) for record in self.open.values()] + undos

    def end_state(self) -> State:
        if self.terminated:
            return State.TERMINATED
        if self.failure is None:
            return State.COMPLETED
        if self.failure.is_a(Cancelled) and not self.unwound_by_parent:
            return State.CANCELLED
        return State.COMPENSATED if self.undone else State.FAILED

    def _about(self, entry: Entry) -> tuple[Record, Progress]:
        record = self.records[entry.position]  # type: ignore[index]
        return record, record.progress(True) if entry.undo else record.forward

    def _incur(self, record: Record) -> None:
        record.incurred = True
        self.debts.setdefault(record.scope, {})[record.position] = record

    def _discharge(self, record: Record) -> None:
        self.debts.get(record.scope, {}).pop(record.position, None)
        self.urgent.pop(record.position, None)

    def _hand_over(self, scope: int, heir: int | None) -> None:
        for record in self.debts.pop(scope, {}).values():
            if heir is None:
                record.released = True
            else:
                record.scope = heir
                self._incur(record)

    def _call_in(self, scope: int, cause: Failure | None) -> None:
        for record in self.owed(scope):
            record.cause = record.cause or cause

    def _called(self, entry: Entry) -> None:
        call: CallSpec = entry.call  # type: ignore[assignment]
        record = self.records[self.length] = Record(self.length, call)
        self.length += 1
        if call.type not in _IMMEDIATE:
            self.open[record.position] = record
            return
        if entry.interrupted:
            self._failed(entry)
            return
        record.forward.done = record.forward.succeeded = True
        record.forward.value = entry.value
        if call.type is CallType.ON_UNWIND:
            self._incur(record)
        elif call.type is CallType.COMPLETE:
            self._hand_over(call.scope, call.heir)
        elif call.type is CallType.UNWIND:
            self._call_in(call.scope, entry.error)

    def _started(self, entry: Entry) -> None:
        record, progress = self._about(entry)
        progress.attempts += 1
        progress.in_flight = True
        self.stop = None
        if entry.until:
            progress.deadline = entry.until
        if entry.undo:
            progress.effect = entry.effect
        elif record.call.undo and record.call.type is _OPERATION:
            self._incur(record)
        if entry.child:
            progress.child = entry.child

    def _succeeded(self, entry: Entry) -> None:
        record, progress = self._about(entry)
        progress.done = progress.succeeded = True
        progress.in_flight = False
        progress.value = entry.value
        progress.unstorable = entry.error
        progress.credited = progress.attempts if entry.verdict else entry.attempt
        self.crashes = 0
        if entry.verdict:
            progress.by_verdict = True
            self._clear_hold(entry)
        if entry.undo:
            self.undone = True
            self._discharge(record)
            return
        self.open.pop(record.position, None)
        if entry.name:
            progress.signal = entry.name
        if not record.incurred and (record.call.undo or entry.owes):
            self._incur(record)

    def _end_attempt(self, entry: Entry) -> Progress:
        """An attempt's own report. A late one is about an attempt that was already counted as unknown."""
        _, progress = self._about(entry)
        if entry.attempt == progress.attempts:
            progress.in_flight = False
        progress.unknown = tuple(attempt for attempt in progress.unknown if attempt != entry.attempt)
        progress.retry_at = entry.until
        return progress

    def _attempt_failed(self, entry: Entry) -> None:
        progress = self._end_attempt(entry)
        progress.spent += not entry.free
        progress.error = entry.error
        progress.last_unknown = False
        progress.refused = progress.refused or entry.declared
        self.crashes = 0

    def _unknown(self, entry: Entry) -> None:
        self._attempt_failed(entry)
        _, progress = self._about(entry)
        progress.last_unknown = True
        if progress.effect in OUTSIDE:
            progress.unknown += (entry.attempt,)
            if entry.error and entry.error.is_a(StepLost):
                progress.lost += (entry.attempt,)

    def _deferred(self, entry: Entry) -> None:
        progress = self._end_attempt(entry)
        progress.spent -= entry.free  # given back: it had been counted as unknown
        self.crashes = 0

    def _withdrawn(self, entry: Entry) -> None:
        record, progress = self._about(entry)
        self._end_attempt(entry).attempts -= 1
        progress.turned_away += entry.error is not None
        if not progress.attempts and not entry.undo and record.incurred:
            record.incurred = False
            self._discharge(record)

    def _unanswered(self, entry: Entry) -> None:
        _, progress = self._about(entry)
        progress.unanswered, progress.no_answer = entry.attempt, entry
        progress.retry_at = entry.until

    def _not_happened(self, entry: Entry) -> None:
        _, progress = self._about(entry)
        progress.unknown = ()
        progress.spent = progress.unanswered = 0
        progress.retry_at = entry.until
        progress.ruled_out = 0 if entry.by else progress.ruled_out + 1
        self._clear_hold(entry)

    def _failed(self, entry: Entry) -> None:
        record, progress = self._about(entry)
        progress.done = True
        progress.in_flight = False
        progress.error = entry.error or progress.error
        progress.child_state = entry.state
        self.crashes = 0
        if entry.interrupted:
            progress.interrupted = self.cancel_delivered = True
            progress.error = self.cancel or self.failure
        if not entry.undo:
            self.open.pop(record.position, None)
            if entry.owes:
                self._owe_at_once(record, progress.error)

    def _owe_at_once(self, record: Record, cause: Failure | None) -> None:
        record.cause = cause
        self.urgent[record.position] = record
        self._incur(record)

    def _marked_compensated(self, entry: Entry) -> None:
        self._succeeded(structs.replace(entry, undo=True, verdict=True))
        self._about(entry)[1].by_hand = True

    def _patched(self, entry: Entry) -> None:
        self.patches.add(entry.name)

    def _cancel_requested(self, entry: Entry) -> None:
        self.cancel = self.cancel or entry.error

    def _cancel_forwarded(self, entry: Entry) -> None:
        self.cancel_forwarded = True

    def _unwinding(self, entry: Entry) -> None:
        self.failure = self.failure or entry.error
        self.failure_source = self.failure_source or entry.name
        self.cancel_forwarded = False
        if self.ended:
            self.ended, self.owes_report, self.unwound_by_parent = False, True, True
        if entry.by:
            self.unwound_by_person = True
            self.paused = None
            self._clear_hold(entry)

    def _budget_expired(self, entry: Entry) -> None:
        self.budget_expired = True

    def _commit(self, entry: Entry) -> None:
        self.disposition = entry.disposition or self.disposition
        if self.disposition is CommitDisposition.COMMITTED:
            self._hand_over(ROOT, None)
        self._clear_hold(entry)

    def _disputed(self, entry: Entry) -> None:
        differs = entry.agrees is False
        self.disputes[entry.name] = Dispute(
            entry.name, entry.note, entry.position, entry.undo, entry.owes, entry.value, entry.child, differs
        )

    def _dispute_settled(self, entry: Entry) -> None:
        dispute = self.disputes.pop(entry.name, None)
        self.stop = None
        if dispute is None or dispute.position is None or not entry.verdict or dispute.undo:
            return
        record = self.records[dispute.position]
        if dispute.stray and entry.owes and record.call.undo:
            # It takes the place of any debt for the same effect: one that was owed blind, or under the same key.
            for owed in self.owed():
                if owed.call is record.call and (record.call.effect is Effect.IDEMPOTENT or not owed.forward.succeeded):
                    owed.incurred, owed.forward.unknown = False, ()
                    self._discharge(owed)
            # An effect that the body never saw. It gets a position of its own, and so a key of its own.
            stray = Record(min(-1, min(self.records) - 1), record.call)
            self.records[stray.position] = stray
            stray.scope = ROOT
            stray.forward.attempts, stray.forward.done, stray.forward.succeeded = 1, True, True
            stray.forward.value = entry.value or dispute.value
            self._owe_at_once(stray, entry.error)
        elif not dispute.stray:
            self._amend(record, dispute, stands=entry.owes)

    def _amend(self, record: Record, dispute: Dispute, stands: bool) -> None:
        """An answer about what seemed to be the recorded effect. After a repeat, another result may be a second one."""
        progress = record.forward
        perhaps_second = dispute.differs and progress.effect is Effect.EXTERNAL and progress.attempts > 1
        if stands and not progress.borne_out:
            progress.corrected = dispute.value
        elif not (stands or perhaps_second):
            record.incurred = False
            self._discharge(record)

    def _taken_over(self, entry: Entry) -> None:
        self.crashes += 1

    def _stopped(self, entry: Entry) -> None:
        self.stop = (entry.state or State.BLOCKED, entry.note)
        if entry.state is State.BLOCKED:
            self.blocked = entry.note
        elif entry.state is State.COMPENSATION_FAILED and self.unwound_by_parent:
            self.owes_report = False

    def _clear_hold(self, entry: Entry) -> None:
        self.stop = None
        if entry.by:
            self.blocked = None
            self.crashes = 0

    def _retried(self, entry: Entry) -> None:
        self._clear_hold(entry)
        for record in self.failed_undos():
            if not record.unwinds_child:  # a child's undos are retried on the child
                progress = record.progress(undo=True)
                progress.done = progress.refused = False
                progress.child = None
        for _, progress in self.unsettled():
            progress.retry_at = None
            progress.unanswered = progress.ruled_out = 0
            # A step that must not be repeated keeps its spent attempt: only its `reconcile` is asked again.
            if not (progress.in_doubt and progress.effect is Effect.EXTERNAL):
                progress.spent = 0

    def _paused(self, entry: Entry) -> None:
        self.paused = f"Paused by {entry.by}: {entry.note}"

    def _resumed(self, entry: Entry) -> None:
        self.paused = None

    def _terminated(self, entry: Entry) -> None:
        self.terminated = True
        self.failure = self.failure or entry.error
        self.blocked = self.paused = None
        self.disputes.clear()

    def _ended(self, entry: Entry) -> None:
        self.ended = True
        self.owes_report = False

    def _late_result(self, entry: Entry) -> None:
        """The entries that follow it say what was made of it."""
        record, progress = self._about(entry)
        progress.lost = tuple(attempt for attempt in progress.lost if attempt != entry.attempt)
        # A verdict doesn't say which attempt it saw. The first to report its very result is taken to be that one.
        if entry.agrees and not progress.borne_out and record.undoing is None:
            progress.borne_out, progress.credited, progress.corrected = True, entry.attempt, NOTHING


_OPERATION = CallType.OPERATION
_IMMEDIATE = frozenset({CallType.VALUE, CallType.ON_UNWIND, CallType.COMPLETE, CallType.UNWIND})
_FOLDS: dict[Kind, Callable[[Ledger, Entry], None]] = {kind: getattr(Ledger, f"_{kind}") for kind in Kind}
