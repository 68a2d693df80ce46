"""Refusing database writes where a command's commit facts wouldn't cover them."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import connections

from flowx_django.exceptions import UsageError

_COMMENTS = r"(?:\s|--[^\n]*\n|/\*.*?\*/|\()*"
_CHANGE = r"insert\s+(?:or\s+\w+\s+)?into|update\s+\S+\s+set|delete\s+from|merge\s+into"
_WRITE = re.compile(
    rf"(?:^|;){_COMMENTS}(?:(?:insert|update|delete|merge|replace|truncate|create|alter|drop|call|copy|do)\b|with\b.*\b(?:{_CHANGE})\b)",
    re.IGNORECASE | re.DOTALL,
)


@contextmanager
def refusing_writes(message: str, except_on: str | None = None) -> Iterator[None]:
    """The refusal stands even if the code inside swallows it."""
    refused: list[UsageError] = []

    def guard(execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: Any) -> Any:
        if _WRITE.search(str(sql)):
            refused.append(UsageError(message))
            raise refused[0]
        return execute(sql, params, many, context)

    with ExitStack() as stack:
        for connection in connections.all():
            if connection.alias != except_on:
                stack.enter_context(connection.execute_wrapper(guard))
        yield
    if refused:
        raise refused[0]
