"""What the caller of a command gets back."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core import exceptions as django
from rest_framework import exceptions as drf

from flowx_django.commands.declarations import FailureSource
from flowx_django.ledger.recovery import Outcome, Recovery

DENIALS = (django.PermissionDenied, drf.PermissionDenied, drf.NotAuthenticated)
REJECTIONS = (django.ValidationError, drf.ValidationError)


@dataclass(frozen=True)
class CommandResult:
    """`recovery` and `exceptions` are for the server's eyes. `recovery` is `None` if no operation took part."""

    correlation_id: UUID
    response: Any = None
    exceptions: tuple[BaseException, ...] = ()
    source: FailureSource | None = None
    recovery: Recovery | None = None

    def __bool__(self) -> bool:
        return self.is_success

    @property
    def is_success(self) -> bool:
        return not self.exceptions

    @property
    def is_authorized(self) -> bool:
        return not any(isinstance(error, DENIALS) for error in self.exceptions)

    @property
    def is_valid(self) -> bool:
        return not any(isinstance(error, REJECTIONS) for error in self.exceptions)

    @property
    def errors(self) -> list[str]:
        return [message for error in self.exceptions for message in _messages(error)]

    @property
    def operation_outcomes(self) -> tuple[Outcome, ...]:
        return self.recovery.outcomes if self.recovery else ()


def _messages(error: BaseException) -> list[str]:
    return error.messages if isinstance(error, django.ValidationError) else [str(error) or type(error).__name__]
