"""The attempt loop: the only code that attempts, retries or settles a step or an undo."""

import time
from datetime import datetime
from typing import Any

from flowx_django.context import frame
from flowx_django.definitions.steps import Step
from flowx_django.definitions.verdicts import Happened, NotHappened
from flowx_django.engine.arguments import reconcile_arguments
from flowx_django.engine.attempts import arguments_of, attempt, attempts_allowed, retry_time, step_context, success
from flowx_django.engine.halts import Block, Park, Stop, Unwind
from flowx_django.engine.mail import read_mail
from flowx_django.engine.run import Run
from flowx_django.exceptions import StepLost, StepTimeout
from flowx_django.ledger import CallType, Entry, Kind, Progress, Record
from flowx_django.states import Effect, State

MOST_ASKS = 3  # of a `reconcile` that raises
MOST_RULINGS = 3  # of "not happened", before the step fails


def perform(run: Run, record: Record, progress: Progress, step: Step[..., Any]) -> None:
    """Returns once the call is done. Raises a halt if it has to wait."""
    while not progress.done:
        if run.journal.news:
            read_mail(run)
        elif progress.in_flight:
            count_as_lost(run, record, progress, step)
        elif progress.attempts and _exhausted(progress, step):
            if progress.in_doubt:
                _settle(run, record, progress, step)
            else:
                run.log(Entry(Kind.FAILED, record.position, progress.undo))
        elif not progress.undo and not progress.unknown and run.interruption():
            run.log(Entry(Kind.FAILED, record.position, interrupted=True))
        elif progress.retry_at is None or _is_time(run, record, progress, progress.retry_at):
            _check_boundary(run, progress, step)
            attempt(run, record, progress, step)


def count_as_lost(run: Run, record: Record, progress: Progress, step: Step[..., Any] | None) -> None:
    """An earlier holder began this attempt and never reported."""
    where = (record.position, progress.undo, progress.attempts)
    if progress.effect is Effect.DATABASE and progress.deadline is None:
        run.log(Entry(Kind.WITHDRAWN, *where))  # it has no journal row, so it was rolled back
        return
    name = record.name(progress.undo)
    error: Exception = StepLost(f"The worker died or lost its lease during {name!r}.")
    if step and progress.deadline and run.journal.now() >= progress.deadline:
        error = StepTimeout(f"Step {name!r} did not report within its timeout of {step.timeout}.")
    run.log(Entry(Kind.UNKNOWN, *where, error=run.payloads.failure(error, name)))


def _exhausted(progress: Progress, step: Step[..., Any]) -> bool:
    if progress.refused or progress.ruled_out >= MOST_RULINGS:
        return True
    return progress.spent >= attempts_allowed(step, progress.undo, progress.last_unknown or bool(progress.unknown))


def _is_time(run: Run, record: Record, progress: Progress, moment: datetime) -> bool:
    """Parks if it isn't. In memory, sleeps instead and returns false, so that the loop looks at the deadline again."""
    now = run.journal.now()
    if now >= moment:
        return True
    after = f" after {run.describe(progress.error)}" if progress.error else "."
    reason = f"Waiting to retry {record.name(progress.undo)!r}{after}"
    park = run.park(reason, moment, interruptible=not (progress.undo or progress.unknown))
    if run.stores and (moment - now).total_seconds() > 0.1:
        raise park
    run.journal.flush()
    time.sleep(max(((park.due_at or moment) - now).total_seconds(), 0))
    return False


def _check_boundary(run: Run, progress: Progress, step: Step[..., Any]) -> None:
    if step.unsafe_retry:
        raise Block(f"(flowx.E1014) {step.unsafe_retry_message}")
    if progress.attempts and not progress.undo:
        run.require_room()
    if run.should_yield and run.should_yield(run):
        raise Park("Handed back by its worker, to go on at once.", due_now=True)


def _settle(run: Run, record: Record, progress: Progress, step: Step[..., Any]) -> None:
    """The first of these that gives an answer: the provider, the undo, a person."""
    where = (record.position, progress.undo)
    if step.reconcile and progress.unanswered < MOST_ASKS:
        if progress.retry_at is None or _is_time(run, record, progress, progress.retry_at):
            run.log(_ask(run, record, progress, step))
    elif not progress.undo and step.compensate_in_doubt and record.call.undo:
        run.log(Entry(Kind.FAILED, *where, owes=True))
    elif not progress.undo and record.call.type is CallType.OPERATION:
        run.log(Entry(Kind.FAILED, *where))  # its undo has been owed since it began
    elif run.stores:
        raise Stop(State.INDETERMINATE, doubt_message(run, record, progress, step))
    else:
        run.warn(doubt_message(run, record, progress, step), step.name, progress.attempts)
        run.log(Entry(Kind.FAILED, *where))
        if not progress.undo:
            run.log(Entry(Kind.UNWINDING, error=progress.error))
            raise Unwind


def _ask(run: Run, record: Record, progress: Progress, step: Step[..., Any]) -> Entry:
    assert step.reconcile is not None
    where = (record.position, progress.undo)
    run.journal.flush()
    run.journal.confirm()
    token = frame.set(step_context(run, record, progress, step.name, None))
    run.journal.pulse.enter(step.name, step.timeout)
    try:
        given = arguments_of(run, record, progress, step)
        answer = step.reconcile.call(reconcile_arguments(step.reconcile, step.signature, given, progress.error))
    except Exception as error:
        asks, failure = progress.unanswered + 1, run.payloads.failure(error, step.name)
        run.warn(f"the reconcile function of {step.name!r} raised {run.describe(failure)}", step.name)
        return Entry(Kind.UNANSWERED, *where, asks, error=failure, until=retry_time(run, step, asks))
    finally:
        frame.reset(token)
        run.journal.pulse.enter("", None)
    if isinstance(answer, Happened):
        entry = Entry(Kind.SUCCEEDED, *where) if progress.undo else success(run, record, progress, step, answer.result)
        entry.verdict = True
        return entry
    if isinstance(answer, NotHappened):
        pause = retry_time(run, step, progress.ruled_out) if progress.ruled_out else None
        return Entry(Kind.NOT_HAPPENED, *where, until=pause, verdict=True)
    note = "" if answer is None else f"It returned {type(answer).__name__}, not Happened(result) or NotHappened()."
    return Entry(Kind.UNANSWERED, *where, MOST_ASKS, note=note)


def doubt_message(run: Run, record: Record, progress: Progress, step: Step[..., Any] | None) -> str:
    name, error = record.name(progress.undo), progress.error
    what = f"The undo {name!r}" if progress.undo else f"Step {name!r}"
    cause = run.describe(error).rstrip(".")
    sentences = [f"{what} may or may not have happened ({cause}). Ask its provider, then resolve it."]
    if asked := progress.no_answer:
        why = f"It raised {run.describe(asked.error)}" if asked.error else asked.note
        sentences += ["Its reconcile function gave no answer.", why]
    elif error and progress.last_unknown and not error.is_a(StepLost):
        sentences.append(
            f"If {error.type} always means that nothing happened, add it to the step's fails_on=; "
            "to have the provider asked automatically, give the step reconcile=."
        )
    if step and step.compensate_in_doubt and not progress.undo:
        sentences.append("compensate_in_doubt=True needs an undo: give the step compensate_with=.")
    return " ".join(sentences).strip()
