"""Reading the inbox into the journal: cancels, word from relatives, and late results."""

from typing import Any

from msgspec import structs

from flowx_django.codec.values import equivalent
from flowx_django.engine.halts import Stop
from flowx_django.engine.run import Run
from flowx_django.ledger import Entry, Kind, Progress, Record
from flowx_django.ledger.entries import load_entries
from flowx_django.models import InboxMessage
from flowx_django.states import Effect, State

# The reports that leave room for an effect. Any other says that the attempt had none.
_OUTCOMES = {Kind.SUCCEEDED: "happened", Kind.UNKNOWN: "may have happened"}


def read_mail(run: Run) -> None:
    """Signals stay in the inbox until a wait takes them. Everything else is journaled now."""
    run.signals = []
    for message in run.journal.read_inbox():
        if message.kind == InboxMessage.SIGNAL:
            run.signals.append(message)
            continue
        (entry,) = load_entries([message.payload])
        run.journal.consume(message)
        if entry.kind in (Kind.DISPUTED, Kind.DISPUTE_SETTLED):
            if not run.ledger.terminated:
                run.log_for_ancestors(entry)
        elif entry.position is not None:
            _weigh_late_result(run, entry)
        elif not run.ledger.terminated:
            run.log(entry)
    stop_if_disputed(run)


def stop_if_disputed(run: Run) -> None:
    for dispute in run.ledger.disputes.values():
        raise Stop(State.INDETERMINATE, dispute.note)


def _weigh_late_result(run: Run, late: Entry) -> None:
    """What a fenced-out worker's attempt came to. It may settle a doubt, and never changes what the body has seen."""
    record = run.ledger.records.get(late.position)  # type: ignore[arg-type]
    if record is None:
        return
    progress = record.progress(late.undo)
    running = progress.in_flight and progress.attempts == late.attempt
    if not (running or late.attempt in progress.lost):
        return  # its own write landed after all
    outcome = _OUTCOMES.get(late.kind, "did not happen")
    if progress.by_verdict and late.value and not late.undo:
        late.agrees = equivalent(progress.value, late.value, Any)
    run.log(structs.replace(late, kind=Kind.LATE_RESULT, note=outcome))
    if run.ledger.terminated:
        return
    if contradiction := _contradiction(record, progress, late):
        note = (
            f"A late result says that attempt {late.attempt} of {record.name(late.undo)!r} {outcome}, {contradiction}. "
            "Check with the provider, then resolve it."
        )
        stray = late.kind in _OUTCOMES and not _accounted_for(record, progress, late)
        name = f"late:{run.ledger.sequence}"
        about = (late.position, late.undo, late.attempt, late.value)
        run.log_for_ancestors(Entry(Kind.DISPUTED, *about, name=name, note=note, owes=stray, agrees=late.agrees))
    elif late.kind is Kind.SUCCEEDED:
        if not progress.succeeded:
            run.log(late)
    elif progress.done:
        return
    elif late.kind is Kind.UNKNOWN:
        # It settles nothing. If it had been ruled out while it was still running, the doubt is open again.
        if late.attempt not in progress.unknown:
            run.log(late)
    elif running or late.attempt in progress.unknown:
        # An attempt that was already counted as unknown isn't counted again, and one that never ran is given back.
        kind = Kind.ATTEMPT_FAILED if late.kind is Kind.ATTEMPT_FAILED else Kind.DEFERRED
        run.log(structs.replace(late, kind=kind, free=not running))


def _contradiction(record: Record, progress: Progress, late: Entry) -> str | None:
    if late.kind not in _OUTCOMES:
        if progress.by_verdict and not (progress.by_hand or progress.borne_out) and progress.unknown == (late.attempt,):
            return "after it was decided that it had"
        return None
    repeated = progress.effect is Effect.EXTERNAL and (
        progress.attempts > late.attempt or 0 < progress.credited < late.attempt
    )
    if progress.done and not progress.succeeded and not late.undo:
        return "after the flow was told that it had failed"
    if repeated and (progress.succeeded or progress.in_flight or progress.unknown):
        return "after it was run again, so perhaps twice"
    if late.undo and (progress.by_hand or not record.incurred):
        return "after it was undone in another way, so perhaps twice"
    if late.undo or not progress.succeeded:
        return None
    if not _accounted_for(record, progress, late):
        return "perhaps after its undo"
    if late.agrees is False:
        return "with another result than the one that was recorded"
    return None


def _accounted_for(record: Record, progress: Progress, late: Entry) -> bool:
    """Whether the effect of this attempt is the one that the ledger already knows of."""
    if not progress.succeeded:
        return False
    if progress.credited == late.attempt:
        return True
    return (late.agrees or progress.effect is Effect.IDEMPOTENT) and record.undoing is None
