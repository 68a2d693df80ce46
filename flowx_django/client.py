"""Starting, running, signalling and cancelling instances, and reading their results."""

import asyncio
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from asgiref.sync import sync_to_async
from django.db import InterfaceError, OperationalError, connections
from django.db.models import Model

from flowx_django import propagation, telemetry
from flowx_django.codec import values
from flowx_django.codec.failures import Failure, clean
from flowx_django.codec.inputs import check_type
from flowx_django.context import forbid_in_body
from flowx_django.definitions import registry
from flowx_django.definitions.calls import NO_OPTIONS, Call
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.inputs import Duration, as_duration, as_name
from flowx_django.engine.memory import MemoryJournal
from flowx_django.engine.outcomes import flow_error
from flowx_django.engine.payloads import Kept, Stored
from flowx_django.engine.rows import new_row, row_identity
from flowx_django.exceptions import (
    Cancelled,
    FlowEnded,
    FlowNotFinished,
    InvalidArguments,
    JournalUnavailable,
    KeyConflict,
    UsageError,
)
from flowx_django.ledger import Entry, Kind
from flowx_django.models import FlowInstance, FlowInstanceQuerySet, InboxMessage
from flowx_django.states import ENDED, Profile, State
from flowx_django.store import claims, inbox, instances
from flowx_django.store.database import Database, in_user_transaction
from flowx_django.store.instances import Row
from flowx_django.store.lease import Lease
from flowx_django.worker.execution import execute
from flowx_django.worker.loop import Shift
from flowx_django.worker.scan import scan

_UNFINISHED = "ended_at IS NULL"


def start(call: Call[Any]) -> FlowInstance:
    flow = _flow_of(call)
    if flow.profile is Profile.EPHEMERAL:
        raise UsageError(f"Flow {flow.name!r} is ephemeral, so no worker can find it. Use run(), or make it durable.")
    db, row = Database(), _durable_row(flow, call)
    while not (existing := _renamed(flow, row)):
        if instances.create(db, row):
            if row.due_at <= row.created_at:
                db.announce(row.queue)
            return instances.as_model(db.alias, row)
        if existing := _existing(flow, row):
            break
    return existing


def start_once(call: Call[Any], instance_id: str) -> None:
    """Start under a derived id, and with no context: whoever happens to be scanning is not its caller."""
    flow = call.target
    assert isinstance(flow, Flow)
    db, row = Database(), new_row(flow, call.arguments, call.options, Stored)
    row.id = instance_id
    if not instances.create(db, row):
        raise KeyConflict(f"Instance {instance_id} has just been started by someone else.")
    db.announce(row.queue)


def run(call: Call[Any]) -> FlowInstance:
    flow = _flow_of(call)
    if flow.profile is Profile.EPHEMERAL:
        return _run_in_memory(flow, call)
    db = Database()
    refuse_in_transaction("run()")
    row = _durable_row(flow, call)
    while not (existing := _renamed(flow, row)):
        if lease := claims.lease_new(db, row):
            return _run_leased(lease, flow)
        if existing := _existing(flow, row):
            break
    # Whoever holds it already is left to it: this may even be one of its own steps.
    if Shift(tree=existing.id.hex).work([existing.queue]):
        return follow(db, existing.id.hex, existing.queue)
    return existing


def _run_leased(lease: Lease, flow: Flow[..., Any]) -> FlowInstance:
    db, row = lease.db, lease.row
    lease.quiet = True
    try:
        execute(lease, flow)
        if lease.released and lease.released["state"] in ENDED:
            return instances.as_model(db.alias, row, **lease.released)
        return follow(db, row.id, row.queue)
    except (OperationalError, InterfaceError) as error:
        fate = f"Instance {row.id} is recovered once it is back" if lease.created else "No step has run"
        raise JournalUnavailable(f"The journal's database failed during flow {flow.name!r}. {fate}.") from error


def refuse_in_transaction(what: str) -> None:
    """On any database: steps write to the project's, even where the journal has one of its own."""
    if any(map(in_user_transaction, connections.all(initialized_only=True))):
        raise UsageError(
            f"{what} can't be used inside transaction.atomic(): the journal would roll back while the effects stayed, "
            "and no worker could see it. Use start(), which joins the transaction, or leave the transaction; under "
            "ATOMIC_REQUESTS, mark the view with @transaction.non_atomic_requests."
        )


def get(flow: Flow[..., Any], key: str) -> FlowInstance:
    if found := instances.find_by_key(flow.names, key):
        return found
    raise FlowInstance.DoesNotExist(f"Flow {flow.name!r} has no instance with the key {key!r}.")


def flows_for(row: Model) -> FlowInstanceQuerySet:
    label, pk = row_identity(row)
    return FlowInstance.objects.filter(tracked_model=label, tracked_pk=pk).order_by("-created_at", "-id")


def signal(instance: FlowInstance, name: str, payload: object, key: str | int | None) -> None:
    name = as_name(name, "A signal's name")
    key = None if key is None else as_name(key, "A signal's key")
    flow = registry.find_flow(instance.flow_name, instance.version)
    if flow and flow.signals is not None and name not in flow.signals:
        raise InvalidArguments(f"Flow {flow.name!r} takes no signal {name!r}. Its signals are {list(flow.signals)}.")
    text = bytes(values.encode(payload, Any, f"payload of signal {name!r}")).decode()
    if instance.memory is None:
        db = Database()
        # A sender that repeats itself after the flow has ended has still been heard.
        if inbox.post(db, instance.id.hex, InboxMessage.SIGNAL, name, key, text, _UNFINISHED) or (
            key and inbox.has_signal(db, instance.id.hex, key)
        ):
            return
    raise FlowEnded(f"{instance} has ended, so the signal {name!r} was not sent.")


def cancel(instance: FlowInstance, by: str, reason: str) -> bool:
    if instance.memory:
        return False
    db, by, reason = Database(), clean(str(by)), clean(reason)
    message = "".join(["The flow was cancelled", by and f" by {by}", f": {reason}" if reason else "."])
    entry = Entry(Kind.CANCEL_REQUESTED, error=Failure.of(Cancelled(message)), by=by or None, note=reason)
    if inbox.post_entry(db, instance.id.hex, entry, inbox.CANCEL_KEY, _UNFINISHED):
        return True
    return FlowInstance.objects.filter(pk=instance.pk, ended_at=None).exists()


def result(instance: FlowInstance, timeout: Duration | None) -> Any:
    for pause in _polls(timeout):
        if _has_ended(instance, waiting=bool(pause)):
            break
        time.sleep(pause)
    return _outcome(instance)


async def aresult(instance: FlowInstance, timeout: Duration | None) -> Any:
    for pause in _polls(timeout):
        if await sync_to_async(_has_ended)(instance, waiting=bool(pause)):
            break
        await asyncio.sleep(pause)
    return await sync_to_async(_outcome)(instance)


def _polls(timeout: Duration | None) -> Iterator[float]:
    """The pause after each look. The last is zero."""
    seconds = float("inf") if timeout is None else as_duration(timeout, "result()'s timeout").total_seconds()
    began = time.monotonic()
    while (waited := time.monotonic() - began) < seconds:
        yield min(0.002 + waited / 10, 0.25, seconds - waited)
    yield 0


def _has_ended(instance: FlowInstance, waiting: bool) -> bool:
    if instance.memory:
        return True
    db = Database()
    if waiting:
        refuse_in_transaction("A result() that waits")
    state = instances.read_state(db, instance.id.hex)
    if state is None:
        raise FlowInstance.DoesNotExist(f"{instance} no longer exists: it was pruned, or its start was rolled back.")
    if state != instance.state or (instance.ended_at is None and state in ENDED):
        instance.refresh_from_db()
    return instance.has_ended


def _outcome(instance: FlowInstance) -> Any:
    state = State(instance.state)
    if state is State.COMPLETED:
        if instance.memory:
            return instance.memory.returned
        flow = registry.find_flow(instance.flow_name, instance.version)
        annotation = flow.signature.annotations["return"] if flow else Any
        return values.decode(msgspec.Raw(instance.returned or "null"), annotation, load_rows=True)
    if state in ENDED or (instance.memory and instance.failure):
        error = flow_error(instance.flow_name, instance.id, state, instance.failure)
        if error.__cause__ and error.failure and error.failure.traceback:
            error.__cause__.add_note(f"As it was raised in the flow:\n{error.failure.traceback}")
        raise error
    raise FlowNotFinished(f"{instance} is {state}. {instance.reason}".strip())


def _flow_of(call: Call[Any]) -> Flow[..., Any]:
    forbid_in_body("starts a flow, instead of calling it as a child,")
    flow = call.target
    assert isinstance(flow, Flow)
    signature = flow.signature
    for name, value in call.arguments.items():
        if value is not signature.defaults.get(name, signature):
            check_type(value, signature.annotations[name], signature.descriptions[name])
    return flow


def _durable_row(flow: Flow[..., Any], call: Call[Any]) -> Row:
    row = new_row(flow, call.arguments, call.options, Stored)
    row.context = propagation.capture(flow.name, row.id, telemetry.enabled())
    return row


def _run_in_memory(flow: Flow[..., Any], call: Call[Any]) -> FlowInstance:
    if call.options != NO_OPTIONS or flow.tracks:
        raise UsageError(f"Flow {flow.name!r} is ephemeral: a key, queue, lock, delay or tracked row needs a journal.")
    journal = MemoryJournal(new_row(flow, call.arguments, call.options, Kept), flow, telemetry.enabled())
    journal.advance()
    return journal.as_instance()


def _renamed(flow: Flow[..., Any], row: Row) -> FlowInstance | None:
    """The unique key is by name, so an instance under an earlier name has to be looked for."""
    return _existing(flow, row) if row.key and len(flow.names) > 1 else None


def _existing(flow: Flow[..., Any], row: Row) -> FlowInstance | None:
    """The instance that this start repeats. None if it has gone since the conflict."""
    found = instances.find_by_key(flow.names, row.key) if row.key else None
    taken = f"The key {row.key!r} of flow {flow.name!r}"
    if found is None and row.tracked_pk:
        found, taken = instances.find_tracking(row), f"The row {row.tracked_model} {row.tracked_pk}"
    if found is None:
        return None
    stored, annotations = found.stored_arguments(), flow.signature.annotations
    if found.flow_name not in flow.names or (row.key and found.key != row.key):
        raise KeyConflict(f"{taken} belongs to {found}, which is unfinished.")
    for name in flow.signature.parameters:
        if name in stored and name in row.arguments:
            same = values.equivalent(stored[name], row.arguments[name], annotations[name])
        else:
            same = name in flow.signature.defaults or (name in stored) == (name in row.arguments)
        if not same:
            raise KeyConflict(f"{taken} belongs to instance {found.id}, which was started with another {name!r}.")
    return found


def follow(db: Database, root_id: str, queue: str, patience: float | None = None) -> FlowInstance:
    """Run the instance and its children for as long as any of them can move."""
    shift, pauses = Shift(tree=root_id), _polls(patience)
    shift.work([queue])
    while not db.connection.in_atomic_block and claims.tree_is_moving(db, root_id, queue):
        if not shift.work([queue]):
            if not (pause := next(pauses)):
                break
            time.sleep(pause)
            scan(db)
    instance: FlowInstance = FlowInstance.objects.get(pk=root_id)
    return instance
