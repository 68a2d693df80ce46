"""Child instances: starting them with the parent's own entry, waiting for them, and unwinding them."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from flowx_django.codec.failures import Failure
from flowx_django.definitions.calls import Call
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.steps import Step
from flowx_django.engine.rows import new_row
from flowx_django.engine.run import Run
from flowx_django.exceptions import Cancelled, FlowError, FlowFailed, KeyConflict, UsageError
from flowx_django.ledger import Entry, Kind, Record
from flowx_django.states import ENDED, Profile, State
from flowx_django.store import family
from flowx_django.store.instances import Row

_UNWOUND = frozenset({State.COMPENSATED, State.FAILED, State.CANCELLED})
_NOT_UNWOUND = frozenset({State.COMPENSATION_FAILED, State.TERMINATED})


def start(
    run: Run, calls: Sequence[tuple[Record, Call[Any]]], undo: bool, limit: int | None = None, keep_going: bool = False
) -> None:
    """Past `limit`, children are created held, and each that ends starts the next."""
    rows: list[Row] = []
    tracked: set[object] = set()
    for record, call in calls:
        try:
            rows.append(_child_row(run, record, call, tracked))
        except FlowError as error:
            run.log(Entry(Kind.FAILED, record.position, undo, error=run.payloads.failure(error, call.target.name)))
            if not keep_going:
                # Nothing has started yet, so the whole gather fails before any of it runs.
                for other, _ in calls:
                    if not other.progress(undo).done:
                        run.log(Entry(Kind.FAILED, other.position, undo, error=record.progress(undo).error))
                return
    redactor = run.redactor if run.stores else None
    for turn, row in enumerate(rows):
        if redactor:
            row.sensitive = "\n".join([*row.sensitive.splitlines(), *redactor.marks_for_child(row.arguments)])
        if limit is not None and len(rows) > limit:
            row.relay = family.RELAY_ALWAYS if keep_going else family.RELAY_ON_SUCCESS
            if turn >= limit:
                row.turn, row.due_at = turn, None
        run.log(Entry(Kind.STARTED, row.position, undo, child=row.id))
    if rows:
        run.journal.spawn(rows)


def _child_row(run: Run, record: Record, call: Call[Any], tracked: set[object]) -> Row:
    parent, target = run.row, call.target
    flow = target.branch if isinstance(target, Step) else target
    assert isinstance(flow, Flow)
    if call.options.key:
        raise UsageError(f"The child flow {flow.name!r} can't have a key: its place in its parent identifies it.")
    if call.options.lock and run.journal.line_has_lock(call.options.lock):
        raise UsageError(f"The child flow {flow.name!r} would wait for ever for a lock that an ancestor holds.")
    if not run.stores and (
        call.options.delay or call.options.lock or not (flow.only_step or flow.profile is Profile.EPHEMERAL)
    ):
        raise UsageError(
            f"(flowx.E1017) An ephemeral flow can't wait for the journaled flow {flow.name!r}. Make both durable."
        )
    row = new_row(flow, call.arguments, call.options, run.payloads)
    row.profile = parent.profile if flow.only_step or flow.profile is Profile.EPHEMERAL else row.profile
    row.parent_id, row.root_id = parent.id, parent.root_id or parent.id
    row.position, row.awaited = record.position, True
    row.queue, row.owner, row.context = row.queue or parent.queue, row.owner or parent.owner, parent.context
    row.sensitive = "\n".join(filter(None, (row.sensitive, parent.sensitive)))
    if row.tracked_pk:
        identity = (row.tracked_model, row.tracked_pk)
        if rival := "another branch" if identity in tracked else run.journal.rival(row):
            raise KeyConflict(
                f"{row.tracked_model} {row.tracked_pk} is already tracked by {rival}, which is unfinished."
            )
        tracked.add(identity)
    return row


def join(run: Run, records: Sequence[Record], undo: bool) -> None:
    """Journal the outcomes of these children once all have ended. Until then, park."""
    waiting = [record for record in records if not record.progress(undo).done]
    if not waiting:
        return
    cause = None if undo else run.interruption()
    if cause and not run.ledger.cancel_forwarded:
        run.log(Entry(Kind.CANCEL_FORWARDED))
        run.journal.cancel_children(cause if run.ledger.failure is None else _cancelled_by_unwind(run))
    children = _read(run, waiting, undo)
    if unfinished := [record for record, child in children if child is None or child.state not in _over(run)]:
        raise run.park(_waiting_for(unfinished, undo), interruptible=not undo)
    for record, child in children:
        assert child is not None
        where = (record.position, undo)
        if child.state is State.COMPLETED:
            run.log(
                Entry(Kind.SUCCEEDED, *where)
                if undo
                else Entry(Kind.SUCCEEDED, *where, value=child.returned, owes=child.owes_undo)
            )
        else:
            interrupted = cause is not None and child.state is State.CANCELLED
            run.log(Entry(Kind.FAILED, *where, error=child.failure, state=child.state, interrupted=interrupted))


def unwind(run: Run, records: Sequence[Record], cause: Failure) -> None:
    """The default undo of finished children: each runs the undos that it owes, in its own journal."""
    if fresh := [record for record in records if record.undoing is None]:
        for record in fresh:
            run.log(Entry(Kind.STARTED, record.position, True, child=record.forward.child))
        run.journal.unwind_children([str(record.forward.child) for record in fresh], run.for_others(cause))
    # One that failed is looked at again, since a person may have mended it.
    children = _read(run, records, undo=True)
    if unfinished := [
        record for record, child in children if child is None or child.state not in _UNWOUND | _NOT_UNWOUND
    ]:
        raise run.park(_waiting_for(unfinished, undo=True), interruptible=False)
    for record, child in children:
        assert child is not None
        if child.state in _UNWOUND:
            run.log(Entry(Kind.SUCCEEDED, record.position, True))
        elif not record.undo_failed:
            error = FlowFailed(f"Its child {_named(record, True)} is {child.state}.")
            run.log(Entry(Kind.FAILED, record.position, True, error=run.payloads.failure(error), state=child.state))


def _over(run: Run) -> frozenset[State]:
    """In memory there is no person to wait for."""
    return ENDED if run.stores else frozenset(State)


def _cancelled_by_unwind(run: Run) -> Failure:
    return run.payloads.failure(Cancelled("Its parent is being unwound."))


def _read(run: Run, records: Sequence[Record], undo: bool) -> list[tuple[Record, family.Child | None]]:
    positions = [record.position for record in records]
    found = run.journal.children(min(positions), max(positions))
    return [(record, found.get(str(record.progress(undo).child))) for record in records]


def _named(record: Record, undo: bool) -> str:
    return f"{record.name(undo)} {UUID(record.progress(undo).child)}"


def _waiting_for(records: Sequence[Record], undo: bool) -> str:
    others = f" and {len(records) - 1:,} more" if len(records) > 1 else ""
    return f"Waiting for its child {_named(records[0], undo)}{others}."
