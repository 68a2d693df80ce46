"""Moving the engine's clock from one timer to the next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from unittest.mock import patch

from django.db.models import Min

from flowx_django import clock
from flowx_django.definitions import retry
from flowx_django.models import FlowInstance, StreamEvent
from flowx_django.store.database import Database

MOST_TIMERS = 1_000
ROUNDING = timedelta(milliseconds=10)  # SQLite's clock counts whole milliseconds


@contextmanager
def movable_clock() -> Iterator[None]:
    """Without jitter, so that a retry is due exactly when its policy says."""
    with patch.object(clock, "offset", clock.offset), patch.object(retry, "JITTER", 0):
        yield


def advance(delta: timedelta, drain: Callable[[], object]) -> None:
    target = clock.offset + delta
    while (wait := _drain_and_look_ahead(drain)) is not None and clock.offset + wait <= target + ROUNDING:
        clock.offset += wait
    clock.offset = max(clock.offset, target)
    drain()


def exhaust(drain: Callable[[], object]) -> None:
    for _ in range(MOST_TIMERS):
        if (wait := _drain_and_look_ahead(drain)) is None:
            return
        clock.offset += wait
    raise AssertionError(
        f"{MOST_TIMERS:,} timers have fired and another is set, so a flow probably waits or retries for ever. "
        "Give it a span instead: advance(delta), or crash_everywhere(..., within=delta)."
    )


def _drain_and_look_ahead(drain: Callable[[], object]) -> timedelta | None:
    """How long until the next timer. What was due before the drain and still is can't be run here."""
    db = Database()
    began = db.read_time()
    drain()
    moments: list[datetime | None] = [
        FlowInstance.objects.filter(due_at__gt=began).aggregate(next=Min("due_at"))["next"],
        StreamEvent.objects.filter(closes_at__gt=began).aggregate(next=Min("closes_at"))["next"],
    ]
    moment = min(filter(None, moments), default=None)
    return None if moment is None else max(moment.astimezone() - db.read_time(), timedelta())
