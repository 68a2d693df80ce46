"""Starting an instance, or running it here."""

import time
from typing import Any

from django.db import InterfaceError, OperationalError

from flowx_django import propagation, telemetry
from flowx_django.client.lookups import repeated_start, under_earlier_name
from flowx_django.client.results import polls
from flowx_django.client.transactions import refuse_in_transaction
from flowx_django.codec.inputs import check_type
from flowx_django.context import forbid_in_body
from flowx_django.definitions.calls import NO_OPTIONS, Call
from flowx_django.definitions.flows import Flow
from flowx_django.engine.memory import MemoryJournal
from flowx_django.engine.payloads import Kept, Stored
from flowx_django.engine.rows import new_row
from flowx_django.exceptions import (
    JournalUnavailable,
    KeyConflict,
    UsageError,
)
from flowx_django.models import FlowInstance
from flowx_django.states import ENDED, Profile
from flowx_django.store import claims, instances
from flowx_django.store.database import Database
from flowx_django.store.instances import Row
from flowx_django.store.lease import Lease
from flowx_django.worker.execution import execute
from flowx_django.worker.loop import Shift
from flowx_django.worker.scan import scan


def start(call: Call[Any]) -> FlowInstance:
    flow = _flow_of(call)
    if flow.profile is Profile.EPHEMERAL:
        raise UsageError(f"Flow {flow.name!r} is ephemeral, so no worker can find it. Use run(), or make it durable.")
    db, row = Database(), _durable_row(flow, call)
    while not (existing := under_earlier_name(flow, row)):
        if instances.create(db, row):
            if row.due_at <= row.created_at:
                db.announce(row.queue)
            return instances.as_model(db.alias, row)
        if existing := repeated_start(flow, row):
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
    while not (existing := under_earlier_name(flow, row)):
        if lease := claims.lease_new(db, row):
            return _run_leased(lease, flow)
        if existing := repeated_start(flow, row):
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


def follow(db: Database, root_id: str, queue: str, patience: float | None = None) -> FlowInstance:
    """Run the instance and its children for as long as any of them can move."""
    shift, pauses = Shift(tree=root_id), polls(patience)
    shift.work([queue])
    while not db.connection.in_atomic_block and claims.tree_is_moving(db, root_id, queue):
        if not shift.work([queue]):
            if not (pause := next(pauses)):
                break
            time.sleep(pause)
            scan(db)
    instance: FlowInstance = FlowInstance.objects.get(pk=root_id)
    return instance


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
