"""What a database error says about the write that met it."""

from django.core.exceptions import ImproperlyConfigured
from django.db import (
    DatabaseError,
    IntegrityError,
    InterfaceError,
    OperationalError,
    transaction,
)

# Serialization failure, deadlock, lock not available.
_CONTENTION = frozenset({"40001", "40P01", "55P03"})
_UNDEFINED_TABLE = "42P01"
_QUERY_CANCELLED = "57014"
_TRANSACTION_ABORTED = "25P02"


def _sqlstate(error: BaseException) -> str | None:
    return getattr(error.__cause__, "sqlstate", None) or getattr(error.__cause__, "pgcode", None)


def is_contention(error: BaseException) -> bool:
    """The database turned the statement away because of another transaction. Nothing was written."""
    if not isinstance(error, DatabaseError):
        return False
    return _sqlstate(error) in _CONTENTION or getattr(error.__cause__, "sqlite_errorname", "").startswith(
        ("SQLITE_BUSY", "SQLITE_LOCKED")
    )


def is_disconnect(error: BaseException) -> bool:
    """The connection failed, or the server ended it, so a commit that was under way may or may not have landed."""
    if not isinstance(error, DatabaseError | InterfaceError) or type(error.__cause__).__module__ == "sqlite3":
        return False
    state = _sqlstate(error)
    if state is None:
        return isinstance(error, OperationalError | InterfaceError) and error.__cause__ is not None
    return state.startswith(("08", "57P")) or state == "25P03"


def is_users_constraint(error: BaseException) -> bool:
    """PostgreSQL names the table, which tells a deferred constraint at COMMIT from the fence."""
    table = getattr(getattr(error.__cause__, "diag", None), "table_name", None)
    return isinstance(error, IntegrityError) and table not in (None, "flowx_journal", "flowx_instance")


def is_statement_timeout(error: BaseException) -> bool:
    return _sqlstate(error) == _QUERY_CANCELLED


def is_spoilt_transaction(error: BaseException) -> bool:
    return isinstance(error, transaction.TransactionManagementError) or _sqlstate(error) == _TRANSACTION_ABORTED


def is_missing_table(error: BaseException) -> bool:
    if isinstance(error, ImproperlyConfigured):
        return "settings.DATABASES" in str(error)
    return isinstance(error, DatabaseError) and (_sqlstate(error) == _UNDEFINED_TABLE or "no such table" in str(error))
