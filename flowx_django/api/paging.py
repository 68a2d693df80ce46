"""Pages of instances, newest first, that neither skip nor repeat a row while others are started or pruned."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.db.models import Q

from flowx_django.exceptions import InvalidArguments
from flowx_django.models import FlowInstance, FlowInstanceQuerySet

_TICK = timedelta(microseconds=1)


class Page(NamedTuple):
    instances: list[FlowInstance]
    cursor: str | None  # of the next page


def page(found: FlowInstanceQuerySet, cursor: str | None, limit: int) -> Page:
    """The id is part of the cursor because the children of one gather share their `created_at`."""
    rows = list(found.filter(_after(cursor) if cursor else Q()).order_by("-created_at", "-id")[: limit + 1])
    if len(rows) <= limit:
        return Page(rows, None)
    last = rows[limit - 1]
    return Page(rows[:limit], urlsafe_b64encode(msgspec.json.encode((last.created_at, last.id))).decode())


def _after(cursor: str) -> Q:
    try:
        created_at, pk = msgspec.json.decode(urlsafe_b64decode(cursor), type=tuple[datetime, UUID])
        # Not <=: SQLite compares times as text, and Django writes a whole second without its zeros.
        return Q(created_at__lt=created_at + _TICK) & (Q(created_at__lt=created_at) | Q(id__lt=pk))
    except (ValueError, OverflowError, msgspec.DecodeError):
        raise InvalidArguments("The cursor isn't one that a page gave. Pass it on unchanged.") from None
