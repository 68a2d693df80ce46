"""What can tie a flow to something else: a row that it tracks, or a stream that starts it."""

from datetime import timedelta
from enum import Enum
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Field, Model

from flowx_django.definitions.inputs import Duration, as_duration, as_name, as_positive_duration
from flowx_django.exceptions import DefinitionError, InvalidArguments


class Tracks:
    """Ties a flow to the row that is its first argument, and to that row's status field."""

    def __init__(self, field: Any, *, failed: object = None, cancelled: object = None, autostart: bool = False) -> None:
        found = getattr(field, "field", field)
        if not isinstance(found, Field) or not hasattr(found, "model"):
            raise DefinitionError(f"Tracks takes a model's field, as in Tracks(Order.status); got {field!r}.")
        self.field: Field[Any, Any] = found
        self.model: type[Model] = found.model
        self.autostart = autostart
        self.failed = None if failed is None else self.clean(failed)
        self.cancelled = self.failed if cancelled is None else self.clean(cancelled)

    def clean(self, status: object) -> Any:
        """The status as the field stores it."""
        plain = status.value if isinstance(status, Enum) else status
        try:
            return self.field.clean(plain, None)
        except ValidationError as error:
            raise InvalidArguments(f"{plain!r} is not a status for {self.field}: {' '.join(error.messages)}") from None


class Window:
    """Starts a streaming flow for each key of `stream`, once for every `size` of time, `grace` after it is over."""

    def __init__(self, stream: str, size: Duration, *, grace: Duration = 0) -> None:
        self.stream = as_name(stream, "A stream's name")
        self.size = as_positive_duration(size, "A window's size") or timedelta()
        self.grace = as_duration(grace, "A window's grace")
        if self.grace < timedelta():
            raise InvalidArguments(f"A window's grace can't be negative, got {grace!r}.")
