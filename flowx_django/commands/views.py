"""A Django REST framework view that runs a command."""

from typing import Any, ClassVar

from django.core.exceptions import ImproperlyConfigured
from django.db import connections, transaction
from rest_framework import exceptions, status
from rest_framework.fields import get_error_detail
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from flowx_django.codec.inputs import from_json
from flowx_django.commands import Command, CommandResult, CommitDisposition, FailureSource, run_command
from flowx_django.commands.results import DENIALS, REJECTIONS
from flowx_django.exceptions import InvalidArguments, StepFailed

_NOT_COMMITTED = (CommitDisposition.NO_COMMIT, CommitDisposition.NOT_COMMITTED)


class CommandView(GenericAPIView):  # type: ignore[type-arg]
    """POST builds `command_class` from the body, by its annotations or through `serializer_class`, and runs it."""

    command_class: ClassVar[type[Command] | None] = None
    permission_classes: Any = (IsAuthenticated,)
    success_status: int = status.HTTP_200_OK

    @classmethod
    def as_view(cls, **initkwargs: Any) -> Any:
        # A command commits by itself, and no transaction may be open during its operations.
        view = super().as_view(**initkwargs)
        for alias in connections:
            view = transaction.non_atomic_requests(alias)(view)
        return view

    def get_command(self) -> Command:
        """The URL's keyword arguments are fields too, and the body can't override them."""
        if self.command_class is None:
            raise ImproperlyConfigured(f"{type(self).__name__} needs a command_class, or its own get_command().")
        if self.serializer_class:
            serializer = self.get_serializer(data=self.request.data)
            serializer.is_valid(raise_exception=True)
            return self.command_class(**serializer.validated_data | self.kwargs)
        data = self.request.data
        if not isinstance(data, dict):
            raise exceptions.ValidationError(["The body must be an object."])
        try:
            command: Command = from_json(dict(data.items()) | self.kwargs, self.command_class, "body", strict=False)
        except InvalidArguments as error:
            raise exceptions.ValidationError([str(error)]) from None
        return command

    def post(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        try:
            command = self.get_command()
        except exceptions.ValidationError as error:
            return Response({"errors": error.detail, "correlation_id": None}, status.HTTP_400_BAD_REQUEST)
        result = run_command(command, user=request.user)
        response = (
            Response(result.response, self.success_status) if result.is_success else self.failure_response(result)
        )
        response["X-Correlation-ID"] = str(result.correlation_id)
        return response

    def failure_response(self, result: CommandResult) -> Response:
        """Only messages that were written for a client are sent: denials, rejections and `StepFailed`."""
        error = result.exceptions[0]
        undecided = result.source is FailureSource.INTERRUPTION or (
            result.recovery is not None and result.recovery.commit_disposition not in _NOT_COMMITTED
        )
        errors: Any = [str(error)] if isinstance(error, StepFailed) else ["The request could not be completed."]
        code: int = status.HTTP_409_CONFLICT
        if undecided:
            code, errors = status.HTTP_500_INTERNAL_SERVER_ERROR, ["The request failed, and may have taken effect."]
        elif isinstance(error, DENIALS):
            code, errors = status.HTTP_403_FORBIDDEN, [str(error) or "You may not do this."]
        elif isinstance(error, REJECTIONS):
            code = status.HTTP_400_BAD_REQUEST
            errors = error.detail if isinstance(error, exceptions.ValidationError) else get_error_detail(error)
        elif result.source is FailureSource.PLANNING and not isinstance(error, StepFailed):
            raise error  # a bug, a 404 or an APIException: the project's own handling applies
        return Response({"errors": errors, "correlation_id": result.correlation_id}, code)
