"""What the endpoints share. Only authentication, throttling and the exception handler come from the project."""

from typing import Any
from uuid import UUID

from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from rest_framework import status
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from flowx_django.api import documents
from flowx_django.api.errors import blaming
from flowx_django.api.permissions import PAYLOADS, VIEW, HasFlowPermission, may
from flowx_django.api.requests import StrictJSONParser
from flowx_django.definitions.inputs import as_name
from flowx_django.models import FlowInstance

IDEMPOTENCY_KEY = "Idempotency-Key"


class Endpoint(APIView):
    permission_classes = [HasFlowPermission]
    parser_classes = [StrictJSONParser]
    renderer_classes = [JSONRenderer]
    versioning_class = None

    post_permission: str | None = None

    def permission_for(self, request: Request) -> str:
        return self.post_permission if self.post_permission and request.method == "POST" else VIEW

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        # What is shown depends on who asks, and a cache doesn't tell one token from another.
        add_never_cache_headers(response)
        return super().finalize_response(request, response, *args, **kwargs)

    @property
    def shows_payloads(self) -> bool:
        return may(self.request, PAYLOADS)

    @property
    def author(self) -> str:
        user = self.request.user
        return user.get_username() if hasattr(user, "get_username") else str(user)

    def instance(self) -> FlowInstance:
        try:
            found: FlowInstance = FlowInstance.objects.get(pk=UUID(self.kwargs["id"]))
        except (ValueError, FlowInstance.DoesNotExist):
            raise NotFound("No instance has this id.") from None
        return found

    def query(self, shape: type[Serializer[Any]]) -> dict[str, Any]:
        return _validated(shape(data=self.request.query_params))

    def body(self, shape: type[Serializer[Any]]) -> dict[str, Any]:
        return _validated(shape(data=self.request.data))

    def idempotency_key(self, body: dict[str, Any]) -> str | None:
        header = self.request.headers.get(IDEMPOTENCY_KEY)
        if header is None:
            with blaming("key"):
                return as_name(body["key"], "A key") if "key" in body else None
        # Some clients send it as a quoted string.
        with blaming(IDEMPOTENCY_KEY):
            key = as_name(header.strip().strip('"'), "A key")
        if body.get("key", key) != key:
            raise ValidationError({"key": [f"It differs from the {IDEMPOTENCY_KEY} header. Give one of them."]})
        return key

    def paged(self, results: list[documents.Document], parameter: str, position: str | int | None) -> Response:
        link = replace_query_param(self.request.build_absolute_uri(), parameter, position) if position else None
        return Response({"next": link, "results": results})

    def accepted(self, instance: FlowInstance) -> Response:
        match = self.request.resolver_match
        assert match is not None
        path = reverse(f"{match.namespace}:instance-detail", kwargs=self.kwargs | {"id": instance.id})
        headers = {"Location": self.request.build_absolute_uri(path)}
        return Response(documents.receipt(instance), status.HTTP_202_ACCEPTED, headers=headers)


def _validated(serializer: Serializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
