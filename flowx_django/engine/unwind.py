"""The one unwind: perform what is owed, newest first. It needs the journal, and no replay."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from flowx_django.codec.failures import Failure
from flowx_django.definitions import registry
from flowx_django.definitions.calls import Call
from flowx_django.engine import children
from flowx_django.engine.arguments import undo_arguments
from flowx_django.engine.halts import Stop
from flowx_django.engine.perform import count_as_lost, doubt_message, perform
from flowx_django.engine.run import Run
from flowx_django.exceptions import FlowError, UnknownFlow
from flowx_django.ledger import Entry, Kind, Record
from flowx_django.ledger.entries import CHILD_CALLS
from flowx_django.states import State


def unwind(run: Run, records: Sequence[Record], before_each: Callable[[Record], None] | None = None) -> None:
    """An undo that fails for good doesn't hold up the rest, but the instance then stops for a person."""
    if not records:
        return
    run.compensating = True
    run.journal.show(State.COMPENSATING)
    for unwinds_child, group in groupby(records, lambda record: record.unwinds_child):
        if unwinds_child:
            finished = list(group)
            children.unwind(run, finished, _cause(run, finished[0]))
            continue
        for record in group:
            if before_each:
                before_each(record)
            _undo(run, record)
    if failed := [record for record in records if record.undo_failed]:
        raise Stop(State.COMPENSATION_FAILED, _failure_message(run, failed))
    if run.ledger.failure is None:
        run.compensating = False
        run.journal.show(State.RUNNING)


def unwind_urgent(run: Run) -> None:
    """Effects that the body doesn't know of are undone whatever it does next."""
    unwind(run, list(run.ledger.urgent.values()))


def close_open_calls(run: Run) -> None:
    """Before an unwind that the body didn't begin: settle what is in doubt, and wait for every child."""
    records = list(run.ledger.open.values())
    children.join(
        run, [record for record in records if record.call.type in CHILD_CALLS and record.forward.child], False
    )
    for record in records:
        progress = record.forward
        if progress.done:
            continue
        if progress.may_be_acting or progress.in_doubt:
            _perform_by_name(run, record, undo=False)
        else:
            run.log(Entry(Kind.FAILED, record.position, interrupted=True))


def _undo(run: Run, record: Record) -> None:
    spec, progress = record.call.undo, record.progress(undo=True)
    assert spec is not None
    if progress.done:
        return
    if not spec.is_flow:
        _perform_by_name(run, record, undo=True)
        return
    if progress.child is None:
        try:
            flow = registry.get_flow(spec.name)
            call: Call[Any] = Call(flow, undo_arguments(run, record, flow.signature, load_rows=False))
        except FlowError as error:
            run.log(Entry(Kind.FAILED, record.position, True, error=run.payloads.failure(error, spec.name)))
            return
        if isinstance(failure := call.arguments.get("failure"), Failure):
            call.arguments["failure"] = run.for_others(failure).brief()
        children.start(run, [(record, call)], undo=True)
    children.join(run, [record], undo=True)


def _perform_by_name(run: Run, record: Record, undo: bool) -> None:
    name, progress = record.name(undo), record.progress(undo)
    if step := registry.find_step(name):
        perform(run, record, progress, step)
        return
    if progress.in_flight:
        count_as_lost(run, record, progress, None)
    if progress.in_doubt:
        raise Stop(State.INDETERMINATE, doubt_message(run, record, progress, None))
    error = UnknownFlow(
        f"No step is named {name!r} any more. Restore it, or list the name in a step's aliases=, then retry."
    )
    run.log(Entry(Kind.FAILED, record.position, undo, error=run.payloads.failure(error, name)))


def _cause(run: Run, record: Record) -> Failure:
    cause = record.cause or run.ledger.failure
    assert cause is not None
    return cause


def _failure_message(run: Run, failed: Sequence[Record]) -> str:
    first = failed[0]
    others = f" ({len(failed) - 1:,} more failed too)" if len(failed) > 1 else ""
    what = f"Unwinding {first.call.name!r}" if first.unwinds_child else f"The undo {first.name(True)!r}"
    return (
        f"{what} failed{others}: {run.describe(first.progress(True).error).rstrip('.')}. "
        "Mend the cause and retry, or undo it by hand and mark it compensated."
    )
