"""The database's clock, as SQL. No machine's own clock decides when anything is due."""

from datetime import timedelta
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import DateTimeField, Expression

offset = timedelta()  # moved only by the test kit


def now_sql(vendor: str, seconds: float = 0) -> str:
    seconds += offset.total_seconds()
    if vendor == "postgresql":
        return f"(statement_timestamp() + interval '{seconds:f} seconds')" if seconds else "statement_timestamp()"
    # Six decimals, as Django writes them: SQLite compares times as text.
    return f"strftime('%%Y-%%m-%%d %%H:%%M:%%f000', 'now', '{seconds:+f} seconds')"


class DatabaseNow(Expression):
    """The same clock for the ORM, `seconds` ahead."""

    def __init__(self, seconds: float = 0) -> None:
        super().__init__(output_field=DateTimeField())
        self.seconds = seconds

    def as_sql(self, compiler: Any, connection: BaseDatabaseWrapper) -> tuple[str, tuple[()]]:
        return now_sql(connection.vendor, self.seconds), ()
