"""Rehearsing every unfinished instance against the code in this process."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from flowx_django.engine.rehearsal import rehearse
from flowx_django.models import FlowInstance, FlowInstanceQuerySet
from flowx_django.states import ENDED, State

PAGE = 200


@dataclass(frozen=True)
class Rehearsed:
    id: str
    flow: str
    version: int
    key: str | None
    state: str
    problems: list[str]


def unfinished(flow_names: list[str]) -> FlowInstanceQuerySet:
    instances = FlowInstance.objects.filter(state__in=sorted(set(State) - ENDED))
    return instances.filter(flow_name__in=flow_names) if flow_names else instances


def rehearse_all(instances: FlowInstanceQuerySet) -> Iterator[Rehearsed]:
    """In pages, with no server-side cursor, which a connection pooler would break."""
    page = list(instances.order_by("pk")[:PAGE])
    while page:
        for instance in page:
            problems = _problems(instance)
            yield Rehearsed(
                str(instance.pk), instance.flow_name, instance.version, instance.key, instance.state, problems
            )
        page = list(instances.filter(pk__gt=page[-1].pk).order_by("pk")[:PAGE])


def _problems(instance: FlowInstance) -> list[str]:
    try:
        return rehearse(instance)
    except msgspec.DecodeError as error:
        return [f"Its journal can't be read: {error}."]
