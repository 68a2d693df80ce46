"""Taking an instance as far as it can go, and deciding how it comes to rest."""

import logging
from functools import partial
from typing import Any

from flowx_django import telemetry
from flowx_django.engine.halts import Abort, Block, Park, Stop, Unwind
from flowx_django.engine.mail import read_mail, stop_if_disputed
from flowx_django.engine.replay import Replay
from flowx_django.engine.run import Run
from flowx_django.engine.unwind import close_open_calls, unwind, unwind_urgent
from flowx_django.exceptions import Cancelled, FlowCancelled, InvalidArguments, UnstorableValue
from flowx_django.ledger import Entry, Kind
from flowx_django.ledger.entries import NOTHING
from flowx_django.states import State
from flowx_django.store.releases import Rest
from flowx_django.store.tracked import write_status

MOST_CRASHES = 5


def advance(run: Run) -> None:
    """Ends with the instance released. If it raises, the holder must abandon it."""
    try:
        rest = _proceed(run)
    except Park as park:
        state = State.COMPENSATING if run.compensating or run.ledger.failure else State.WAITING
        begun = run.ledger.length or run.ledger.failure
        rest = Rest(state if begun else State.PENDING, park.reason, park.due_at, park.due_now)
    except Stop as stop:
        rest = stopped(run, stop)
    except Abort as abort:
        raise abort.error from abort.error.__cause__
    release(run, rest)


def release(run: Run, rest: Rest) -> None:
    rest.needs_code = rest.needs_code and not run.ledger.unwound_by_person
    run.journal.release(rest)
    if rest.is_news:
        level = logging.INFO if run.ledger.ended and not run.ledger.disputes else logging.ERROR
        run.tell(level, f"{rest.state}. {rest.reason}".strip())
        if run.traced:
            telemetry.count_instance(run.row.flow_name, rest.state)


def _proceed(run: Run) -> Rest:
    ledger = run.ledger
    if run.journal.news:
        read_mail(run)
        if run.row.claims > 1:
            run.journal.flush()  # or each crash would read a late result again, and take it for progress
    if ledger.terminated:
        return conclude(run)
    _stop_if_held(run)
    if ledger.urgent and run.flow and run.flow.driver:
        run.flow.driver(run)  # a command's undos need what only its driver supplies
    unwind_urgent(run)
    if ledger.ended:
        return conclude(run)
    if ledger.failure is None:
        _wait_to_begin(run)
    assert run.flow is not None or ledger.failure is not None
    if run.flow and run.flow.driver and not ledger.unwound_by_person:
        return conclude(run, run.flow.driver(run))
    if run.flow and ledger.failure is None:
        try:
            value = Replay(run, run.flow).play()
        except Unwind:
            value = NOTHING
        if ledger.failure is None:
            return conclude(run, value)
    close_open_calls(run)
    unwind(run, ledger.owed())
    return conclude(run)


def _stop_if_held(run: Run) -> None:
    ledger = run.ledger
    stop_if_disputed(run)
    if ledger.paused:
        raise Stop(State.PAUSED, ledger.paused)
    if ledger.blocked:
        raise Block(ledger.blocked)
    if ledger.crashes >= MOST_CRASHES:
        under_way = [record.name(progress.undo) for record, progress in ledger.unsettled()]
        where = f"step {under_way[0]!r}" if under_way else 'the flow\'s body or a "database" step'
        raise Block(
            f"{ledger.crashes} workers in a row died or lost their lease here, probably in {where}. "
            "Look in their logs for the cause, mend it, then retry."
        )


def _wait_to_begin(run: Run) -> None:
    row, ledger = run.row, run.ledger
    if ledger.length:
        return
    if cause := run.interruption():
        run.log(Entry(Kind.UNWINDING, error=cause))
    elif row.turn is not None:
        raise run.park("Waiting for its turn in a gather.")
    elif row.start_at and run.journal.now() < row.start_at:
        raise run.park(f"Starts at {row.start_at:%Y-%m-%d %H:%M:%S %Z}.", row.start_at)
    elif row.lock and not row.holds_lock and (ahead := run.journal.take_lock()):
        raise run.park(f"Waiting for the lock {row.lock!r}, behind {ahead}.")


def stopped(run: Run, stop: Stop) -> Rest:
    ledger = run.ledger
    rest = Rest(stop.state, stop.reason, failure=ledger.failure, unwound=ledger.unwound_by_parent)
    if stop.state is State.COMPENSATION_FAILED:
        rest.failure = ledger.failure or ledger.failed_undos()[0].cause
        rest.reports = ledger.unwound_by_parent and ledger.owes_report
    if stop.state is not State.PAUSED and ledger.stop != (stop.state, stop.reason):
        run.log(Entry(Kind.STOPPED, state=stop.state, note=stop.reason))
        rest.is_news = True
    return rest


def conclude(run: Run, value: Any = NOTHING) -> Rest:
    """The instance's end. One that a late result reopened comes back to it without ending a second time."""
    ledger = run.ledger
    rest = Rest(ledger.end_state(), failure=ledger.failure, needs_code=False, unwound=ledger.unwound_by_parent)
    rest.owes_undo = any(ledger.debts.values())
    if ledger.failure:
        rest.failure = run.for_others(ledger.failure)
        rest.reason = rest.failure.redacted or run.describe(ledger.failure)
    if ledger.ended:
        return rest
    try:
        _add_result(run, rest, value)
    except (UnstorableValue, InvalidArguments) as error:
        raise Block(run.redact(f"{error} Mend the flow and retry, or unwind.")) from error
    rest.is_news, rest.reports = True, ledger.owes_report
    run.log(Entry(Kind.ENDED, state=rest.state))
    return rest


def _add_result(run: Run, rest: Rest, value: Any) -> None:
    flow, failure = run.flow, run.ledger.failure
    if flow is None or run.ledger.terminated or run.ledger.unwound_by_parent:
        return
    if value is not NOTHING:
        signature = flow.signature
        rest.returned = run.payloads.pack(value, signature.annotations["return"], signature.descriptions["return"])
    if flow.tracks and run.stores:
        if failure is None:
            status = None if value is None else flow.tracks.clean(value)
        else:
            status = (
                flow.tracks.cancelled if failure.is_a(Cancelled) or failure.is_a(FlowCancelled) else flow.tracks.failed
            )
        if status is not None:
            rest.write_status = partial(write_status, flow.tracks.field, run.row, status)
