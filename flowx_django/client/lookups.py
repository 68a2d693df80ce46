"""Finding instances by their key or their row."""

from typing import Any

from django.db.models import Model

from flowx_django.codec import values
from flowx_django.definitions.flows import Flow
from flowx_django.engine.rows import row_identity
from flowx_django.exceptions import (
    KeyConflict,
)
from flowx_django.models import FlowInstance, FlowInstanceQuerySet
from flowx_django.store import instances
from flowx_django.store.instances import Row


def get(flow: Flow[..., Any], key: str) -> FlowInstance:
    if found := instances.find_by_key(flow.names, key):
        return found
    raise FlowInstance.DoesNotExist(f"Flow {flow.name!r} has no instance with the key {key!r}.")


def flows_for(row: Model) -> FlowInstanceQuerySet:
    label, pk = row_identity(row)
    return FlowInstance.objects.filter(tracked_model=label, tracked_pk=pk).order_by("-created_at", "-id")


def under_earlier_name(flow: Flow[..., Any], row: Row) -> FlowInstance | None:
    """The unique key is by name, so an instance under an earlier name has to be looked for."""
    return repeated_start(flow, row) if row.key and len(flow.names) > 1 else None


def repeated_start(flow: Flow[..., Any], row: Row) -> FlowInstance | None:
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
