"""One attempt of a step or an undo: recorded, made, and its outcome classified."""

import logging
from datetime import datetime, timedelta
from typing import Any

from flowx_django import telemetry
from flowx_django.context import StepContext, frame, is_interruption
from flowx_django.definitions.retry import RetryPolicy
from flowx_django.definitions.steps import Step
from flowx_django.engine.arguments import undo_arguments
from flowx_django.engine.halts import Block
from flowx_django.engine.run import Run
from flowx_django.exceptions import Cancelled, RetryLater, StepTimeout, UnreadableValue, UnstorableValue
from flowx_django.ledger import Entry, Kind, Progress, Record
from flowx_django.states import OUTSIDE, Effect
from flowx_django.store.errors import is_contention, is_disconnect, is_statement_timeout
from flowx_django.store.writer import LeaseLost

# For steps with no `retry=`. In memory nothing can park, so nothing that the user didn't ask for waits long.
USUAL_RETRY = RetryPolicy(delay=1, max_delay=60)
BRIEF_RETRY = RetryPolicy(delay=0.01)
CONTENTION_PAUSE = RetryPolicy(delay=0.02, max_delay=30)

_DATABASE, _STARTED, _SUCCEEDED = Effect.DATABASE, Kind.STARTED, Kind.SUCCEEDED


class NotEntered(Exception):
    """The step's arguments couldn't be prepared, so the step certainly did nothing."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def attempt(run: Run, record: Record, progress: Progress, step: Step[..., Any]) -> None:
    journal, undo, position, timeout = run.journal, progress.undo, record.position, step.timeout
    number, transactional = progress.attempts + 1, step.effect is _DATABASE
    deadline = journal.now() + timeout if timeout else None
    run.log(Entry(_STARTED, position, undo, number, until=deadline, effect=step.effect if undo else None), step.name)
    if run.stores and not _record_first(run, record, progress, step):
        return
    run.attempts_made += 1
    context = step_context(run, record, progress, step.name, deadline)
    token = frame.set(context)
    journal.pulse.enter(step.name, timeout)
    try:
        if transactional:
            run.ledger.apply(
                journal.in_transaction(timeout, lambda: (_invoke(run, record, progress, step, context), step.name))
            )
            return
        outcome = _invoke(run, record, progress, step, context)
    except LeaseLost:
        raise
    except (Exception, Cancelled) as error:
        if transactional and run.stores and context.returned and is_interruption(error):
            raise  # it may have come just after the commit, so only the journal can tell
        outcome = _classify(run, record, progress, step, error)
    finally:
        frame.reset(token)
        journal.pulse.enter("", None)
    run.log(outcome, step.name)
    if step.effect in OUTSIDE:
        journal.report()
    if outcome.kind is not _SUCCEEDED and outcome.error:
        _tell_of_failure(run, outcome, step)


def step_context(run: Run, record: Record, progress: Progress, name: str, deadline: datetime | None) -> StepContext:
    forward = record.call.name if progress.undo else None
    return StepContext(run.instance_id, run.row.flow_name, name, record.position, progress.attempts, deadline, forward)


def arguments_of(run: Run, record: Record, progress: Progress, step: Step[..., Any]) -> dict[str, Any]:
    """From the journal, even on the first run: the step gets its own copies, and fresh rows."""
    if progress.undo:
        return undo_arguments(run, record, step.signature, load_rows=True)
    return run.payloads.unpack_arguments(step.signature, record.call.args, True)


def retry_time(run: Run, step: Step[..., Any], failures: int) -> datetime:
    policy = step.retry or (USUAL_RETRY if run.stores else BRIEF_RETRY)
    return run.journal.now() + policy.delay_after(failures)


def attempts_allowed(step: Step[..., Any], undo: bool, unknown: bool) -> int:
    if step.effect is Effect.EXTERNAL:
        return 1
    if step.retry:
        return step.retry.attempts
    return 5 if undo else 3 if unknown else 1


def _record_first(run: Run, record: Record, progress: Progress, step: Step[..., Any]) -> bool:
    """Commit that the attempt is about to be made. False if it must not be made after all."""
    journal = run.journal
    # A "database" step's record can share its transaction, unless that would put a known result at risk.
    if step.effect is not _DATABASE or step.timeout or journal.must_flush:
        journal.flush()
    go_on = False
    try:
        journal.confirm()
        go_on = not journal.news
    finally:
        if not go_on:
            run.log(Entry(Kind.WITHDRAWN, record.position, progress.undo, progress.attempts), step.name)
            if step.effect in OUTSIDE:
                journal.report()
    return go_on


def _invoke(run: Run, record: Record, progress: Progress, step: Step[..., Any], context: StepContext) -> Entry:
    try:
        arguments = arguments_of(run, record, progress, step)
    except Exception as error:
        if isinstance(error, UnreadableValue) and not progress.undo:
            raise Block(run.redact(f"The arguments of step {step.name!r} can't be read. {error}")) from error
        if step.effect is _DATABASE:
            raise
        raise NotEntered(error) from error
    if run.traced:
        with telemetry.attempt_span(context):
            value = step.invoke(arguments)
    else:
        value = step.invoke(arguments)
    context.returned = True
    if step.timeout and step.effect is _DATABASE and run.journal.pulse.overdue():
        raise _timed_out(step)  # inside the transaction, so the late write is rolled back
    if progress.undo:
        return Entry(_SUCCEEDED, record.position, True, progress.attempts)
    return success(run, record, progress, step, value)


def success(run: Run, record: Record, progress: Progress, step: Step[..., Any], value: object) -> Entry:
    signature = step.signature
    try:
        packed = run.payloads.pack(value, signature.annotations["return"], signature.descriptions["return"])
    except UnstorableValue as error:
        return Entry(
            _SUCCEEDED, record.position, False, progress.attempts, error=run.payloads.failure(error, step.name)
        )
    return Entry(_SUCCEEDED, record.position, False, progress.attempts, packed)


def _timed_out(step: Step[..., Any]) -> StepTimeout:
    return StepTimeout(f"Step {step.name!r} took longer than its timeout of {step.timeout}.")


def _classify(run: Run, record: Record, progress: Progress, step: Step[..., Any], error: BaseException) -> Entry:
    entered = not isinstance(error, NotEntered)
    error = error.error if isinstance(error, NotEntered) else error
    may_have_acted = entered and step.effect in OUTSIDE
    entry = Entry(Kind.ATTEMPT_FAILED, record.position, progress.undo, progress.attempts)
    if step.timeout and step.effect is _DATABASE and is_statement_timeout(error):
        error = _timed_out(step)
    entry.error = run.payloads.failure(error, step.name)
    timed_out = step.effect is _DATABASE and isinstance(error, StepTimeout)
    turned_away = run.stores and is_contention(error)

    if isinstance(error, RetryLater) and not step.single_attempt:
        entry.kind, entry.until = Kind.DEFERRED, run.journal.now() + max(error.after, timedelta())
    elif (turned_away and not may_have_acted) or (run.stores and not entered and is_disconnect(error)):
        entry.kind, entry.until = Kind.WITHDRAWN, run.journal.now() + CONTENTION_PAUSE.delay_after(progress.turned_away)
    elif timed_out or is_interruption(error) or (is_disconnect(error) and not may_have_acted):
        entry.kind = Kind.UNKNOWN
    elif entered and isinstance(error, step.fails_on):
        entry.declared = True
    elif may_have_acted:
        entry.kind, entry.free = Kind.UNKNOWN, turned_away and step.effect is Effect.IDEMPOTENT
    spent = progress.spent + (not entry.free)
    if (
        entry.until is None
        and not entry.declared
        and spent < attempts_allowed(step, progress.undo, entry.kind is Kind.UNKNOWN)
    ):
        entry.until = retry_time(run, step, spent)
    return entry


def _tell_of_failure(run: Run, outcome: Entry, step: Step[..., Any]) -> None:
    expected = outcome.declared or outcome.kind in (Kind.DEFERRED, Kind.WITHDRAWN)
    level = logging.INFO if expected else logging.WARNING
    if telemetry.logger.isEnabledFor(level):
        run.tell(
            level,
            f"attempt {outcome.attempt} of {step.name!r} raised {run.describe(outcome.error)}",
            step.name,
            outcome.attempt,
        )
