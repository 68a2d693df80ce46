"""The row of a new instance, whether a caller starts it or a parent does."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Model

from flowx_django.definitions.calls import Options
from flowx_django.definitions.flows import Flow
from flowx_django.engine.payloads import Stored
from flowx_django.exceptions import InvalidArguments, UnstorableValue
from flowx_django.ids import ordered_id
from flowx_django.store.instances import Row

AT_ONCE = timedelta()


def new_row(flow: Flow[..., Any], arguments: Mapping[str, Any], options: Options, payloads: type[Stored]) -> Row:
    packed = payloads.pack_arguments(flow.signature, arguments)
    # Defaults are stored too, so that changing one in the code doesn't change instances that are under way.
    if not flow.only_step:
        for name in flow.signature.defaults.keys() - arguments.keys():
            with suppress(UnstorableValue):
                packed = packed | payloads.pack_arguments(flow.signature, {name: flow.signature.defaults[name]})
    start: timedelta | datetime = AT_ONCE if options.delay is None else options.delay
    row = Row(
        id=ordered_id(),
        flow_name=flow.name,
        version=flow.version,
        profile=flow.profile.value,
        arguments=packed,
        key=options.key,
        owner=flow.owner,
        queue=options.queue or flow.queue or "",
        sensitive="\n".join(flow.sensitive),
        lock=options.lock,
        due_at=start,
        start_at=options.delay,
        deadline_at=start + flow.deadline if flow.deadline else None,
    )
    if flow.tracks:
        tracked = arguments.get(next(iter(flow.signature.parameters)))
        if not isinstance(tracked, flow.tracks.model):
            raise InvalidArguments(
                f"The first argument of {flow.signature.title} is the row that it tracks, so it must be "
                f"{flow.tracks.model.__name__}, not {type(tracked).__name__}."
            )
        row.tracked_model, row.tracked_pk = row_identity(tracked)
    return row


def row_identity(row: Model) -> tuple[str, str]:
    meta = row.__class__._meta
    return (meta.concrete_model or row.__class__)._meta.label_lower, str(meta.pk.to_python(row.pk))
