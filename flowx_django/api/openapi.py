"""The endpoints, described for drf-spectacular. It is imported only where that is installed."""

from typing import Any

from drf_spectacular.extensions import OpenApiViewExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema, extend_schema_view
from rest_framework import serializers

from flowx_django import reports
from flowx_django.api import documents, instances, requests
from flowx_django.api.base import IDEMPOTENCY_KEY, Endpoint
from flowx_django.api.repairs import REPAIRS
from flowx_django.api.shapes import named, shape

_ID = OpenApiParameter("id", OpenApiTypes.UUID, OpenApiParameter.PATH)
_KEY = OpenApiParameter(
    IDEMPOTENCY_KEY, str, OpenApiParameter.HEADER, description="A repeat with the same key has no further effect."
)
_LOCATION = OpenApiParameter(
    "Location", OpenApiTypes.URI, OpenApiParameter.HEADER, description="The instance.", response=[202]
)


class Described(OpenApiViewExtension):  # type: ignore[no-untyped-call]
    target_class = Endpoint
    match_subclasses = True

    def view_replacement(self) -> Any:
        described = next((methods for view, methods in _DESCRIPTIONS.items() if issubclass(self.target, view)), {})
        view = type(self.target.__name__, (self.target,), {"__doc__": self.target.__doc__})
        return extend_schema_view(**{method: extend_schema(**facts) for method, facts in described.items()})(view)


def _page(name: str, item: type[serializers.Serializer[Any]]) -> type[serializers.Serializer[Any]]:
    return named(name, {"next": serializers.URLField(allow_null=True), "results": item(many=True)})


_RECEIPT = shape("Receipt", documents.Receipt)
_ERROR = named("Error", {"detail": serializers.CharField(), "code": serializers.CharField(required=False)})
_ERRORS = {
    400: OpenApiResponse(OpenApiTypes.OBJECT, "What is wrong, by field."),
    401: OpenApiResponse(_ERROR, "Not authenticated."),
    403: OpenApiResponse(_ERROR, "Not authenticated, or without the permission."),
}
_TOO_LARGE = {413: OpenApiResponse(_ERROR, "A value is over FLOWX['MAX_PAYLOAD_BYTES'].")}
_ENDED = {409: OpenApiResponse(_ERROR, "The instance has ended.")}


def _operation(name: str, responses: dict[int, Any], *parameters: Any, **facts: Any) -> dict[str, Any]:
    missing = {404: OpenApiResponse(_ERROR, "No instance has this id.")} if _ID in parameters else {}
    return {
        "operation_id": f"flowx_instances_{name}",
        "tags": ["flowx"],
        "parameters": list(parameters),
        "responses": dict(sorted((responses | _ERRORS | missing).items())),
        **facts,
    }


def _change(name: str, body: type[requests.Body], responses: dict[int, Any], *parameters: Any) -> dict[str, Any]:
    return _operation(name, {202: _RECEIPT} | responses, _LOCATION, *parameters, request=body)


_KEY_TAKEN = {409: OpenApiResponse(_ERROR, "The key, or the tracked row, belongs to a different start.")}
_REFUSED = {409: OpenApiResponse(_ERROR, "The revision is `stale`, or the repair is `refused`. Nothing was done.")}
_SUMMARIES = _page("SummaryPage", shape("Summary", documents.Summary))
_WHOLE = shape("Instance", documents.Summary, reports.Detail)
_EVENTS = _page("EventPage", shape("Event", reports.Event))

_DESCRIPTIONS: dict[type[Endpoint], dict[str, dict[str, Any]]] = {
    instances.Instances: {
        "get": _operation("list", {200: _SUMMARIES}, requests.ListQuery, description="Instances, newest first."),
        "post": _change("start", requests.FlowxStart, _KEY_TAKEN | _TOO_LARGE, _KEY)
        | {"description": "Start a flow. A worker runs it."},
    },
    instances.Instance: {"get": _operation("retrieve", {200: _WHOLE}, _ID, requests.DetailQuery)},
    instances.Journal: {"get": _operation("journal", {200: _EVENTS}, _ID, requests.JournalQuery)},
    instances.Signal: {"post": _change("signal", requests.FlowxSignal, _ENDED | _TOO_LARGE, _ID, _KEY)},
    instances.Cancel: {"post": _change("cancel", requests.FlowxCancel, _ENDED, _ID)},
    **{
        view: {"post": _operation(name, {200: _RECEIPT} | _REFUSED, _ID, request=view.shape)}
        for name, view in REPAIRS.items()
    },
}
