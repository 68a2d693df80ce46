"""The repairs. Each names the revision that its client saw."""

import json
from collections.abc import Callable
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from flowx_django import repair, reports
from flowx_django.api import documents, permissions, requests
from flowx_django.api.base import Endpoint
from flowx_django.api.errors import Conflict, blaming
from flowx_django.definitions.verdicts import Happened, NotHappened
from flowx_django.exceptions import RepairRefused
from flowx_django.models import FlowInstance


class Repair(Endpoint):
    post_permission = permissions.REPAIR
    shape: type[requests.Body] = requests.FlowxRepair
    mend: Callable[..., None]

    def post(self, request: Request, **kwargs: Any) -> Response:
        instance, body = self.instance(), self.body(self.shape)
        seen = body.pop("revision")
        try:
            self.mend(instance, by=self.author, seen=seen, **self.keywords(instance, seen, body))
        except RepairRefused as error:
            current = FlowInstance.objects.without_payloads().filter(pk=instance.pk).first()
            raise Conflict(error, "refused" if current and current.revision == seen else "stale") from error
        return Response(documents.receipt(instance))

    def keywords(self, instance: FlowInstance, seen: str, body: dict[str, Any]) -> dict[str, Any]:
        return body


class Retry(Repair):
    """Try again what is blocked, an undo that failed, or a repeatable step in doubt; or take over a hung step."""

    mend = staticmethod(repair.retry)


class Resolve(Repair):
    """Answer the instance's `question`: did it happen, and with what result?"""

    shape = requests.FlowxResolve
    mend = staticmethod(repair.resolve)

    def keywords(self, instance: FlowInstance, seen: str, body: dict[str, Any]) -> dict[str, Any]:
        asked, result = repair.question(instance, reports.Journal(instance).trusted), None
        # A stale answer is refused as stale, not checked against a question that its client never saw.
        if body["happened"] and asked and instance.revision == seen:
            with blaming("result"):
                result = reports.parse_result(asked, json.dumps(body["result"]))
        return {"reason": body["reason"], "verdict": Happened(result) if body["happened"] else NotHappened()}


class MarkCompensated(Repair):
    """Record that undos which failed or are in doubt were done by hand."""

    shape = requests.FlowxMarkCompensated
    mend = staticmethod(repair.mark_compensated)


class Unwind(Repair):
    """Run every undo that is owed, from the journal alone."""

    mend = staticmethod(repair.unwind)


class Pause(Repair):
    """Start nothing more. A step that is running finishes."""

    mend = staticmethod(repair.pause)


class Resume(Repair):
    """Go on after a pause."""

    mend = staticmethod(repair.resume)


class Terminate(Repair):
    """End the instance and its unfinished children, with nothing undone."""

    mend = staticmethod(repair.terminate)


REPAIRS: dict[str, type[Repair]] = {
    view.mend.__name__: view for view in (Retry, Resolve, MarkCompensated, Unwind, Pause, Resume, Terminate)
}
