"""Finding instances. Every query here uses an index, loads no payload, and stops at a limit."""

import re
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Q, QuerySet

from flowx_django.clock import DatabaseNow
from flowx_django.codec.failures import clean
from flowx_django.definitions import registry
from flowx_django.models import FlowInstance, FlowInstanceQuerySet
from flowx_django.store.database import Database

VIEWS = ("stuck", "compensating", "indeterminate")
MOST_COUNTED = 1_000
MOST_FLOW_NAMES = 500

_ID_START = re.compile(r"[0-9a-f]{8,32}")
_TRACKED_ROW = re.compile(r"(\w+\.\w+)[\s:#]+(.+)")


class Count(msgspec.Struct, frozen=True):
    number: int
    capped: bool = False  # there are more than this

    @classmethod
    def of(cls, found: int, most: int = MOST_COUNTED) -> "Count":
        return cls(min(found, most), found > most)

    def __bool__(self) -> bool:
        return self.number > 0

    def __str__(self) -> str:
        return f"{self.number:,}{'+' if self.capped else ''}"


def now() -> datetime:
    """The database's time, which ages are measured against."""
    return Database().read_time()


def capped_count(queryset: QuerySet[Any], most: int = MOST_COUNTED) -> Count:
    return Count.of(queryset.order_by().values("pk")[: most + 1].count(), most)


def find(
    *,
    view: str | None = None,
    search: str = "",
    flow: str = "",
    states: Collection[str] = (),
    owner: str = "",
    newer_than: timedelta | None = None,
    older_than: timedelta | None = None,
    among: FlowInstanceQuerySet | None = None,
    brief: bool = False,
) -> FlowInstanceQuerySet:
    """Newest first. `view` is one of `VIEWS`, and ages count from the start.

    With `brief`, "stuck" takes only as many overdue instances as a count would show, so an outage can't slow it.
    """
    found = (FlowInstance.objects.all() if among is None else among).without_payloads()
    if view == "stuck":
        found = found.stuck(most_overdue=MOST_COUNTED + 1 if brief else None)
    elif view:
        found = {"compensating": found.compensating, "indeterminate": found.indeterminate}[view]()
    if search.strip():
        found = found.filter(_matching(clean(search).strip()))
    if flow:
        found = found.filter(flow_name=clean(flow))
    if states:
        found = found.filter(state__in=[clean(state) for state in states])
    if owner:
        found = found.filter(owner=clean(owner))
    if newer_than is not None:
        found = found.filter(created_at__gte=DatabaseNow(-newer_than.total_seconds()))
    if older_than is not None:
        found = found.filter(created_at__lt=DatabaseNow(-older_than.total_seconds()))
    return found.order_by("-created_at", "-id")


def flow_names() -> list[str]:
    """Those with a stored instance, whether or not their code is still here. One index probe a name."""
    rows = Database().query(
        "WITH RECURSIVE names (name) AS (SELECT MIN(flow_name) FROM flowx_instance UNION ALL "
        "SELECT (SELECT MIN(flow_name) FROM flowx_instance WHERE flow_name > name) FROM names WHERE name IS NOT NULL) "
        f"SELECT name FROM names WHERE name IS NOT NULL LIMIT {MOST_FLOW_NAMES}"
    )
    return [name for (name,) in rows]


def owners() -> list[str]:
    return sorted({flow.owner for flow in registry.all_flows()} - {""})


def _matching(text: str) -> Q:
    """An id or its start, a key, a tracked row's primary key, or a tracked row as in "shop.Order 12"."""
    bare = text.strip("\"'` ")
    matches = Q(key__in={text, bare}) | Q(tracked_pk__in={text, bare})
    if _ID_START.fullmatch(digits := bare.lower().replace("-", "")):
        matches |= Q(id__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))
    if row := _TRACKED_ROW.fullmatch(bare):
        matches |= Q(tracked_model=row[1].lower(), tracked_pk=row[2])
    return matches
