"""Stream events that wait for their windows to close."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from flowx_django.clock import DatabaseNow
from flowx_django.models import StreamEvent
from flowx_django.store.database import Database

BATCH = 200
POSTPONE_SECONDS = 60


class WindowKey(NamedTuple):
    flow_name: str
    key: str
    start: datetime
    end: datetime


def closed_windows(flow_names: Sequence[str]) -> list[WindowKey]:
    closed = StreamEvent.objects.filter(flow_name__in=flow_names, closes_at__lte=DatabaseNow())
    found = closed.values_list("flow_name", "key", "window_start", "window_end").distinct().order_by("window_start")
    return [WindowKey(name, key, start.astimezone(UTC), end.astimezone(UTC)) for name, key, start, end in found[:BATCH]]


def take(db: Database, window: WindowKey) -> list[str]:
    """Remove a window's events, and return their payloads in the order that they occurred. Call it in a transaction."""
    db.take_write_lock()
    taken = list(_events(window).select_for_update().order_by("occurred_at", "id").values_list("id", "payload"))
    for start in range(0, len(taken), 900):
        StreamEvent.objects.filter(id__in=[number for number, _ in taken[start : start + 900]]).delete()
    return [payload for _, payload in taken]


def postpone(window: WindowKey) -> None:
    _events(window).update(closes_at=DatabaseNow(POSTPONE_SECONDS))


def _events(window: WindowKey) -> Any:
    return StreamEvent.objects.filter(
        flow_name=window.flow_name, key=window.key, window_start=window.start, window_end=window.end
    )
