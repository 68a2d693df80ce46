"""Commits, as code under a test's own transaction should see them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.test.testcases import DatabaseOperationForbidden

from flowx_django.telemetry import logger

_real_exit, _real_on_commit = transaction.Atomic.__exit__, BaseDatabaseWrapper.on_commit


def run_hooks_at_commit(stack: ExitStack) -> None:
    """`on_commit` hooks run when the outermost block that isn't the test's own ends, or at once outside any."""
    earlier = {connection.alias: len(connection.run_on_commit) for connection in connections.all()}

    def commit(connection: Any) -> None:
        blocks = connection.atomic_blocks
        if not blocks or connection.needs_rollback or not all(block._from_testcase for block in blocks):
            return
        first = earlier[connection.alias]
        hooks, connection.run_on_commit[first:] = connection.run_on_commit[first:], []
        for _, hook, robust in hooks:
            try:
                hook()
            except Exception:
                if not robust:
                    raise
                logger.exception("A robust on_commit hook failed.")

    def leave(block: transaction.Atomic, *error: Any) -> None:
        _real_exit(block, *error)
        commit(transaction.get_connection(block.using))

    def on_commit(connection: BaseDatabaseWrapper, func: Callable[[], object], robust: bool = False) -> None:
        _real_on_commit(connection, func, robust)
        commit(connection)

    stack.enter_context(patch.object(transaction.Atomic, "__exit__", leave))
    stack.enter_context(patch.object(BaseDatabaseWrapper, "on_commit", on_commit))


@contextmanager
def rolled_back() -> Iterator[None]:
    """A transaction like a `TestCase`'s own, on each database that the test may use."""
    with ExitStack() as stack:
        for connection in connections.all():
            if connection.settings_dict["TEST"]["MIRROR"]:
                continue
            try:
                connection.cursor().close()
            except DatabaseOperationForbidden:
                continue
            block = transaction.atomic(connection.alias)
            block._from_testcase = True  # type: ignore[attr-defined]
            stack.enter_context(block)
            stack.callback(transaction.set_rollback, True, connection.alias)
        yield
