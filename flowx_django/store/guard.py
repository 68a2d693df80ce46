"""The guard that keeps queries out of a journaled flow's body."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connections

from flowx_django.context import forbid_in_body


def _guard(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    forbid_in_body("makes a database query")
    return execute(sql, params, many, context)


@contextmanager
def guarding_bodies() -> Iterator[None]:
    guarded = connections.all()
    for connection in guarded:
        connection.execute_wrappers.append(_guard)
    try:
        yield
    finally:
        for connection in guarded:
            connection.execute_wrappers.remove(_guard)
