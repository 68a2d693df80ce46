"""Waiting for an instance's result."""

import asyncio
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from asgiref.sync import sync_to_async

from flowx_django.client.transactions import refuse_in_transaction
from flowx_django.codec import values
from flowx_django.definitions import registry
from flowx_django.definitions.inputs import Duration, as_duration
from flowx_django.engine.outcomes import flow_error
from flowx_django.exceptions import (
    FlowNotFinished,
)
from flowx_django.models import FlowInstance
from flowx_django.states import ENDED, State
from flowx_django.store import instances
from flowx_django.store.database import Database


def result(instance: FlowInstance, timeout: Duration | None) -> Any:
    for pause in polls(timeout):
        if _has_ended(instance, waiting=bool(pause)):
            break
        time.sleep(pause)
    return _outcome(instance)


async def aresult(instance: FlowInstance, timeout: Duration | None) -> Any:
    for pause in polls(timeout):
        if await sync_to_async(_has_ended)(instance, waiting=bool(pause)):
            break
        await asyncio.sleep(pause)
    return await sync_to_async(_outcome)(instance)


def polls(timeout: Duration | None) -> Iterator[float]:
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
