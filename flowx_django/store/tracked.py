"""The rows that flows track."""

from typing import Any

from django.db import router
from django.db.models import Field

from flowx_django.store.instances import Row


def write_status(field: "Field[Any, Any]", row: Row, status: object) -> None:
    """Only that column, so that nothing which someone else has saved meanwhile is overwritten."""
    model = field.model
    model._base_manager.using(router.db_for_write(model)).filter(pk=row.tracked_pk).update(**{field.name: status})
