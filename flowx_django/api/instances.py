"""Reading, starting, signalling and cancelling."""

from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from flowx_django import client, reports
from flowx_django.api import documents, permissions, requests
from flowx_django.api.arguments import build_call
from flowx_django.api.base import Endpoint
from flowx_django.api.errors import Conflict, blaming
from flowx_django.api.paging import page
from flowx_django.definitions import registry
from flowx_django.definitions.flows import Flow
from flowx_django.exceptions import FlowEnded, InvalidArguments, KeyConflict
from flowx_django.states import Profile

_LOOKUPS = {"key": "key", "parent_id": "parent", "created_after": "created_at__gte", "created_before": "created_at__lt"}


class Instances(Endpoint):
    """Instances, newest first, and starting one."""

    post_permission = permissions.START

    def get(self, request: Request, **kwargs: Any) -> Response:
        query = self.query(requests.ListQuery)
        named = {name: query[name] for name in ("view", "search", "flow", "owner") if name in query}
        found = reports.find(states=query.get("state", ()), **named).filter(
            **{lookup: query[name] for name, lookup in _LOOKUPS.items() if name in query}
        )
        with blaming("cursor"):
            instances, cursor = page(found, query.get("cursor"), query["limit"])
        return self.paged(documents.summaries(instances, payloads=self.shows_payloads), "cursor", cursor)

    def post(self, request: Request, **kwargs: Any) -> Response:
        body = self.body(requests.FlowxStart)
        flow = _startable(body["flow"]).options(key=self.idempotency_key(body))
        try:
            with blaming("arguments"):
                return self.accepted(client.start(build_call(flow, body["arguments"])))
        except KeyConflict as error:
            raise Conflict(error, "key_conflict") from error


class Instance(Endpoint):
    """One instance: why it is where it is, what it owes, and which repairs apply."""

    def get(self, request: Request, **kwargs: Any) -> Response:
        query, instance, payloads = self.query(requests.DetailQuery), self.instance(), self.shows_payloads
        return Response(
            documents.whole(instance, reports.detail(instance, payloads=payloads, **query), payloads=payloads)
        )


class Journal(Endpoint):
    """An instance's journal, oldest first."""

    def get(self, request: Request, **kwargs: Any) -> Response:
        query, payloads = self.query(requests.JournalQuery), self.shows_payloads
        limit = query["limit"]
        events = reports.entries(self.instance(), payloads=payloads, after=query["after"], limit=limit + 1)
        last = events[limit - 1].sequence if len(events) > limit else None
        return self.paged(documents.events(events[:limit], payloads=payloads), "after", last)


class Signal(Endpoint):
    """Send a signal. A second one with the same key is dropped."""

    post_permission = permissions.SIGNAL

    def post(self, request: Request, **kwargs: Any) -> Response:
        instance, body = self.instance(), self.body(requests.FlowxSignal)
        with blaming("payload"):
            try:
                instance.signal(body["name"], body["payload"], key=self.idempotency_key(body))
            except FlowEnded as error:
                raise Conflict(error, "ended") from error
            except InvalidArguments as error:
                raise ValidationError({"name": [str(error)]}) from error
        return self.accepted(instance)


class Cancel(Endpoint):
    """Ask the flow to stop at its next boundary, and to undo what it has done."""

    post_permission = permissions.CANCEL

    def post(self, request: Request, **kwargs: Any) -> Response:
        instance = self.instance()
        if not instance.cancel(by=self.author, reason=self.body(requests.FlowxCancel)["reason"]):
            raise Conflict(f"{instance} has ended, so there is nothing to cancel.", "ended")
        return self.accepted(instance)


def _startable(name: str) -> Flow[..., Any]:
    flow = registry.get_flow(name) if name in registry.flows and not name.startswith(registry.COMMAND_PREFIX) else None
    # One answer for both, so that the names of closed flows can't be found by trying them.
    if flow is None or not flow.api:
        raise ValidationError({"flow": [f"No flow named {name!r} is declared with @flow(api=True)."]})
    if flow.profile is Profile.EPHEMERAL:
        raise ValidationError({"flow": [f"Flow {name!r} is ephemeral, so no worker could run it. Make it durable."]})
    return flow
