"""flowx's exceptions as HTTP errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from rest_framework import status
from rest_framework.exceptions import APIException, ValidationError

from flowx_django.api.arguments import WrongArguments
from flowx_django.exceptions import InvalidArguments, PayloadTooLarge, UnstorableValue


class Conflict(APIException):
    status_code = status.HTTP_409_CONFLICT

    def __init__(self, message: object, code: str) -> None:
        super().__init__({"detail": str(message), "code": code}, code)


class TooLarge(APIException):
    status_code = status.HTTP_413_REQUEST_ENTITY_TOO_LARGE
    default_code = "too_large"


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """A value that the engine refuses inside is reported as this field's."""
    try:
        yield
    except WrongArguments as error:
        raise ValidationError({field: {name: [problem] for name, problem in error.problems.items()}}) from error
    except PayloadTooLarge as error:
        raise TooLarge(str(error)) from error
    except (InvalidArguments, UnstorableValue) as error:
        raise ValidationError({field: [str(error)]}) from error
