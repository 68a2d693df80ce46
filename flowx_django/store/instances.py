"""Instance rows, as the engine holds them, and creating them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import msgspec
from msgspec import Raw

from flowx_django.exceptions import DurabilityNotConfigured
from flowx_django.models import FlowInstance
from flowx_django.states import State
from flowx_django.store.database import Database, Statement, parse_time
from flowx_django.store.errors import is_missing_table

CHUNK = 500  # rows in one INSERT, within SQLite's limit on parameters
RETURNING_CREATED = " RETURNING 'created', CAST(created_at AS text)"

_dump = msgspec.json.Encoder().encode
_load_arguments = msgspec.json.Decoder(dict[str, Raw]).decode


class Row(msgspec.Struct):
    """A new row's times may be spans, which count from the database's now."""

    id: str
    flow_name: str
    version: int
    profile: str
    arguments: dict[str, Raw]
    state: str = State.PENDING.value
    key: str | None = None
    owner: str = ""
    queue: str = ""
    context: str | None = None
    sensitive: str = ""
    start_at: Any = None
    deadline_at: Any = None
    lease_token: str | None = None
    lease_owner: str | None = None
    claims: int = 0
    wakes: int = 0
    sequence: int = 0
    parent_id: str | None = None
    root_id: str | None = None
    position: int | None = None
    awaited: bool = False
    turn: int | None = None
    relay: str | None = None
    lock: str | None = None
    holds_lock: bool = False
    tracked_model: str | None = None
    tracked_pk: str | None = None
    due_at: Any = None
    created_at: Any = None

    def arguments_text(self) -> str:
        return _dump(self.arguments).decode()


_FIELDS = Row.__struct_fields__
_REQUIRED = ("id", "flow_name", "version", "profile", "arguments", "state")
_DEFAULTS = dict(zip(_FIELDS[-len(Row.__struct_defaults__) :], Row.__struct_defaults__, strict=True))
_OPTIONAL = [(name, default) for name, default in _DEFAULTS.items() if name not in _REQUIRED]
_TIMES = ("start_at", "deadline_at", "due_at", "created_at")
_IDS = ("id", "parent_id", "root_id")
COLUMNS = ", ".join(f"CAST({name} AS text)" if name in _TIMES + _IDS else name for name in _FIELDS)


def read_row(values: Sequence[Any]) -> Row:
    """A row that was selected as `COLUMNS`. Its arguments are left as text for `parse_arguments`, which may fail."""
    row = Row(*values[: len(_FIELDS)])
    for name in _TIMES:
        if text := getattr(row, name):
            setattr(row, name, parse_time(text))
    for name in _IDS:
        if text := getattr(row, name):
            setattr(row, name, text.replace("-", ""))
    return row


def parse_arguments(row: Row) -> None:
    if isinstance(row.arguments, str):
        row.arguments = _load_arguments(row.arguments)


def insert_statements(db: Database, rows: Sequence[Row], tail: str = "") -> list[Statement]:
    given = {name for row in rows for name, default in _OPTIONAL if getattr(row, name) != default}
    optional = [name for name, _ in _OPTIONAL if name in given]
    columns, now = (*_REQUIRED, *optional), db.now()
    statements: list[Statement] = []
    for start in range(0, len(rows), CHUNK):
        tuples, params = [], []
        for row in rows[start : start + CHUNK]:
            slots = []
            for name in columns:
                value = row.arguments_text() if name == "arguments" else getattr(row, name)
                if type(value) is timedelta:
                    slots.append(db.now(value.total_seconds()))
                else:
                    slots.append("%s")
                    params.append(db.stamp(value) if isinstance(value, datetime) else value)
            tuples.append(f"({', '.join(slots)}, {now}, {now})")
        sql = f"INSERT INTO flowx_instance ({', '.join(columns)}, created_at, updated_at) VALUES {', '.join(tuples)}"
        statements.append((sql + tail, params))
    return statements


def create(db: Database, row: Row) -> bool:
    """False if its id, its key or its tracked row is taken."""
    (statement,) = insert_statements(db, [row], " ON CONFLICT DO NOTHING" + RETURNING_CREATED)
    try:
        created = db.query(*statement)
    except Exception as error:
        require_tables(db, error)
        raise
    if created:
        settle_times(row, parse_time(created[0][1]))
    return bool(created)


def settle_times(row: Row, created_at: datetime) -> None:
    row.created_at = created_at
    for name in _TIMES:
        if type(span := getattr(row, name)) is timedelta:
            setattr(row, name, created_at + span)


def require_tables(db: Database, error: BaseException) -> None:
    if is_missing_table(error):
        raise DurabilityNotConfigured(
            f"{DurabilityNotConfigured.code}: a durable flow needs its journal, but the database {db.alias!r} has no "
            "flowx tables. Run `manage.py migrate`, or declare the flow with profile=Profile.EPHEMERAL."
        ) from error


def find_by_key(names: Sequence[str], key: str) -> FlowInstance | None:
    found: FlowInstance | None = (
        FlowInstance.objects.filter(flow_name__in=names, key=key).order_by("created_at").first()
    )
    return found


def find_tracking(row: Row) -> FlowInstance | None:
    """The unfinished instance that tracks the same row."""
    found: FlowInstance | None = FlowInstance.objects.filter(
        tracked_model=row.tracked_model, tracked_pk=row.tracked_pk, ended_at=None
    ).first()
    return found


def read_state(db: Database, instance_id: str) -> State | None:
    found = db.query("SELECT state FROM flowx_instance WHERE id = %s", [instance_id])
    return State(found[0][0]) if found else None


_MODEL_DEFAULTS = {field.attname: field.get_default() for field in FlowInstance._meta.concrete_fields}


def as_model(alias: str | None, row: Row, **changes: Any) -> FlowInstance:
    """The model for a row that was just written, which saves reading it back."""
    values = _MODEL_DEFAULTS | msgspec.structs.asdict(row) | {"updated_at": row.created_at} | changes
    if "arguments" not in changes:
        values["arguments"] = row.arguments_text()
    for name in _IDS:
        values[name] = values[name] and UUID(values[name])
    instance = FlowInstance(*values.values())  # type: ignore[misc]
    instance._state.adding, instance._state.db = alias is None, alias
    return instance
