"""Running one claimed instance, so that whatever goes wrong it is either released or abandoned."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.db import Error

from flowx_django import propagation, telemetry
from flowx_django.context import frame, is_interruption
from flowx_django.definitions import registry
from flowx_django.definitions.flows import Flow
from flowx_django.engine.advance import advance, release, stopped
from flowx_django.engine.halts import Block
from flowx_django.engine.run import Run, log_about
from flowx_django.ledger import Entry, Kind
from flowx_django.states import State
from flowx_django.store import renewals
from flowx_django.store.claims import NO_CODE
from flowx_django.store.errors import is_contention, is_disconnect
from flowx_django.store.guard import guarding_bodies
from flowx_django.store.lease import LOCK_SECONDS, UNREADABLE, Lease
from flowx_django.store.releases import Rest
from flowx_django.store.writer import LeaseLost
from flowx_django.worker.heartbeat import heartbeat


class UnknownHere(Exception):
    """This process lacks the flow's code, and has left the instance for one that has it."""


def execute(
    lease: Lease, flow: Flow[..., Any] | None = None, should_yield: Callable[[Run], bool] | None = None
) -> None:
    """`flow` is given by a caller that has just created the instance."""
    token = frame.set(None)  # a step may run a flow of its own
    try:
        with ExitStack() as stack:
            stack.enter_context(heartbeat.keeping(lease))
            stack.enter_context(guarding_bodies())
            if run := _prepare(lease, flow, stack):
                run.should_yield = should_yield
                advance(run)
    except UnknownHere:
        raise
    except LeaseLost as lost:
        log_about(lease.row, logging.WARNING, f"stopped without its lease ({type(lost.__cause__ or lost).__name__}).")
        lease.abandon()
    except BaseException:
        lease.abandon()
        raise
    finally:
        frame.reset(token)


def _prepare(lease: Lease, given: Flow[..., Any] | None, stack: ExitStack) -> Run | None:
    row = lease.row
    try:
        ledger = lease.load()
    except UNREADABLE as error:
        reason = (
            f"Its stored data can't be read ({type(error).__name__}). Restore it from a backup and retry, or terminate."
        )
        lease.release(Rest(State.BLOCKED, reason, is_news=row.state != State.BLOCKED))
        return None
    flow = given or registry.find_flow(row.flow_name, row.version)
    if flow is None and not (ledger.ended or ledger.unwound_by_parent or ledger.unwound_by_person or ledger.terminated):
        parked = State.WAITING if ledger.length else State.PENDING
        reason = f"{NO_CODE} version {row.version} of flow {row.flow_name!r}."
        renewals.put_back(lease.db, row, parked if row.state == State.RUNNING else row.state, reason)
        raise UnknownHere
    run = Run(lease, ledger, flow, telemetry.enabled())
    if row.claims > 1 and not _take_over(run, lease):
        return None
    try:
        if row.context or run.traced:
            propagation.restore(stack, row.context, row.flow_name, row.id, run.traced)
    except Exception as error:
        if is_disconnect(error) or is_contention(error) or is_interruption(error):
            raise
        problem = run.describe(run.payloads.failure(error))
        release(run, stopped(run, Block(f"Its FLOWX['CONTEXT'] can't be restored ({problem}). Mend that, then retry.")))
        return None
    return run


def _take_over(run: Run, lease: Lease) -> bool:
    """Taking the journal's next place fences out the earlier holder, and settles any commit that it had under way."""
    run.log(Entry(Kind.TAKEN_OVER, note=str(lease.row.lease_owner)))
    try:
        lease.flush_or_give_way(LOCK_SECONDS)
    except Error as error:
        if not is_contention(error):
            raise
        reason = "An earlier worker still holds a transaction open on this instance. It goes on once that has ended."
        renewals.hold_off(lease.db, lease.row, reason)
        return False
    run.warn("taken over from a worker that died or lost its lease.")
    return True
