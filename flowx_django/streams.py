"""Streams: events gather in keyed tumbling windows, and each closed window starts a streaming flow."""

from datetime import UTC, datetime
from itertools import count
from typing import Any
from uuid import UUID, uuid5

from django.db import transaction
from msgspec import Raw

from flowx_django import client
from flowx_django.codec import values
from flowx_django.codec.inputs import check_type
from flowx_django.conf import config
from flowx_django.definitions import registry
from flowx_django.definitions.calls import Call
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.inputs import as_moment, as_name
from flowx_django.exceptions import DefinitionError, InvalidArguments
from flowx_django.models import StreamEvent
from flowx_django.states import Profile
from flowx_django.store import events, instances
from flowx_django.store.database import Database
from flowx_django.telemetry import logger
from flowx_django.worker.scan import chores

_NAMESPACE = UUID("5f0c6b1e-7d43-4a52-9a55-0b1f6f3c2e90")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FACTS = frozenset({"key", "start", "end", "part"})  # what a streaming flow may take besides its events
_FACTS_BYTES = 1_200


def publish(stream: str, event: object, *, key: str | int = "", at: datetime | None = None) -> None:
    """Add an event to a stream, in the caller's transaction. `at` is when it occurred, by default now."""
    flows = [flow for flow in _streaming_flows() if flow.trigger and flow.trigger.stream == stream]
    if not flows:
        raise InvalidArguments(
            f"No flow is started by the stream {stream!r}, so its events would be lost. "
            f"Declare one with profile=Profile.STREAMING and trigger=Window({stream!r}, size)."
        )
    if at is not None and not isinstance(as_moment(at, "publish()'s at="), datetime):
        raise InvalidArguments(f"publish()'s at= must be a datetime, not {at!r}.")
    key = "" if key == "" else as_name(key, "An event's key")
    occurred = at or Database().read_time()
    StreamEvent.objects.bulk_create([_event_row(flow, event, key, occurred) for flow in flows])


def _event_row(flow: Flow[..., Any], event: object, key: str, occurred: datetime) -> StreamEvent:
    window = flow.trigger
    assert window is not None
    annotation, what = flow.signature.annotations[events_parameter(flow)], f"event of stream {window.stream!r}"
    check_type([event], annotation, what)
    payload = bytes(values.encode([event], annotation, what))
    values.check_size(len(payload) + _FACTS_BYTES, what)
    start = _EPOCH + (occurred - _EPOCH) // window.size * window.size
    return StreamEvent(
        stream=window.stream,
        flow_name=flow.name,
        key=key,
        window_start=start,
        window_end=start + window.size,
        closes_at=start + window.size + window.grace,
        occurred_at=occurred,
        payload=payload.decode(),
    )


def events_parameter(flow: Flow[..., Any]) -> str:
    others = [name for name in flow.signature.parameters if name not in _FACTS]
    if not others or flow.signature.required - _FACTS - {others[0]}:
        raise DefinitionError(
            f"The streaming {flow.signature.title} must take one parameter for its list of events, "
            "and may take key, start, end and part."
        )
    return others[0]


def _streaming_flows() -> list[Flow[..., Any]]:
    flows = dict.fromkeys(registry.get_flow(name) for name in registry.triggered if name in registry.flows)
    return [flow for flow in flows if flow.trigger and flow.profile is Profile.STREAMING]


def close_windows() -> None:
    names = [name for flow in _streaming_flows() for name in flow.names]
    while names and (closed := events.closed_windows(names)):
        for window in closed:
            try:
                _close(window)
            except Exception as error:
                logger.error(
                    "A window of flow %r can't be started (%s). Its events are kept.",
                    window.flow_name,
                    type(error).__name__,
                )
                events.postpone(window)
        if len(closed) < events.BATCH:
            return


def _close(window: events.WindowKey) -> None:
    """The events leave their table in the transaction that creates their instance, so neither is lost or doubled."""
    db, flow = Database(), registry.get_flow(window.flow_name)
    parameter = events_parameter(flow)
    annotation = flow.signature.annotations[parameter]
    with transaction.atomic(db.alias):
        parts = count()
        for batch in _within_limit(events.take(db, window)):
            # Late events, and those past the payload limit, go to the window's next part.
            part = next(part for part in parts if instances.read_state(db, _instance_id(window, part)) is None)
            facts = {"key": window.key, "start": window.start, "end": window.end, "part": part}
            arguments = {name: value for name, value in facts.items() if name in flow.signature.parameters}
            arguments[parameter] = [event for payload in batch for event in values.decode(Raw(payload), annotation)]
            client.start_once(Call(flow, arguments), _instance_id(window, part))


def _within_limit(payloads: list[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for payload in payloads:
        size = len(payload.encode())
        if size > room:
            batches.append([])
            room = config().max_payload_bytes - _FACTS_BYTES
        batches[-1].append(payload)
        room -= size
    return batches


def _instance_id(window: events.WindowKey, part: int) -> str:
    return uuid5(_NAMESPACE, "\n".join(map(str, (window.flow_name, window.key, window.start, window.end, part)))).hex


chores.append(close_windows)
