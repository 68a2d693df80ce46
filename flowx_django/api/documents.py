"""The JSON that the API returns and `--json` prints.

The engine's sentences quote exception messages, so without `payloads` they are left out too.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec import UNSET, UnsetType

from flowx_django import reports
from flowx_django.models import FlowInstance

Document = dict[str, Any]


class Receipt(msgspec.Struct):
    """What a change answers with. It needs no permission to view."""

    id: UUID
    flow: str
    key: str | None
    state: str
    revision: str


class Summary(Receipt):
    version: int
    owner: str
    queue: str
    parent_id: UUID | None
    lease_owner: str | None
    created_at: datetime
    updated_at: datetime
    due_at: datetime | None
    deadline_at: datetime | None
    ended_at: datetime | None
    why: str | UnsetType = UNSET


def receipt(instance: FlowInstance) -> Document:
    return _as_document(Receipt(instance.id, instance.flow_name, instance.key, instance.state, instance.revision))


def summaries(instances: Iterable[FlowInstance], *, payloads: bool) -> list[Document]:
    now = reports.now()
    return [_summary(instance, reports.why(instance, now) if payloads else UNSET) for instance in instances]


def whole(instance: FlowInstance, detail: reports.Detail, *, payloads: bool) -> Document:
    document = _summary(instance, UNSET) | _as_document(detail)
    document["timeline"]["events"] = events(detail.timeline.events, payloads=payloads)
    if not payloads:
        for part in filter(None, [document, document["parent"], document["held_by"], *document["children"]]):
            del part["why"]
    return document


def events(found: Iterable[reports.Event], *, payloads: bool) -> list[Document]:
    return [_as_document(event) | ({} if payloads or event.by else {"note": ""}) for event in found]


def _summary(instance: FlowInstance, why: str | UnsetType) -> Document:
    columns = {name: getattr(instance, name) for name in Summary.__struct_fields__ if name not in ("flow", "why")}
    return _as_document(Summary(flow=instance.flow_name, why=why, **columns))


def _as_document(struct: msgspec.Struct) -> Document:
    document: Document = msgspec.to_builtins(struct)
    return document
