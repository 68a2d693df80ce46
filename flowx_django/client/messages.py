"""Signalling and cancelling."""

from typing import Any

from flowx_django.codec import values
from flowx_django.codec.failures import Failure, clean
from flowx_django.definitions import registry
from flowx_django.definitions.inputs import as_name
from flowx_django.exceptions import (
    Cancelled,
    FlowEnded,
    InvalidArguments,
)
from flowx_django.ledger import Entry, Kind
from flowx_django.models import FlowInstance, InboxMessage
from flowx_django.store import inbox
from flowx_django.store.database import Database

_UNFINISHED = "ended_at IS NULL"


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
