"""Letting go of an instance: the state that it comes to rest in, and whom that concerns."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw

from flowx_django import signals
from flowx_django.codec.failures import Failure
from flowx_django.models import FlowInstance
from flowx_django.states import ENDED, State
from flowx_django.store import family, locks
from flowx_django.store.database import Database, Statement, parse_time
from flowx_django.store.instances import Row

_ALERTS = {
    State.BLOCKED: signals.flow_blocked,
    State.INDETERMINATE: signals.flow_indeterminate,
    State.COMPENSATION_FAILED: signals.flow_compensation_failed,
} | dict.fromkeys(ENDED, signals.flow_ended)


@dataclass(slots=True)
class Rest:
    state: State
    reason: str = ""
    due_at: datetime | None = None
    due_now: bool = False
    returned: Raw | None = None
    failure: Failure | None = None
    owes_undo: bool = False
    needs_code: bool = True
    reports: bool = False  # the parent has been waiting for this
    unwound: bool = False  # at the parent's request
    is_news: bool = False  # it has just reached this state
    write_status: Callable[[], object] | None = None  # of the tracked row, in the same transaction

    def columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {"state": self.state.value, "reason": self.reason}
        if self.returned is not None:
            columns["returned"] = bytes(self.returned).decode()
        if self.failure is not None:
            columns["error"] = msgspec.json.encode(self.failure).decode()
        if not self.needs_code:
            columns["needs_code"] = False
        if self.state in ENDED:
            columns |= {"owes_undo": self.owes_undo, "holds_lock": False}
        if self.reports:
            columns |= {"awaited": False, "turn": None}
        return columns


def release_statements(db: Database, row: Row, rest: Rest, sequence: int) -> list[Statement]:
    now, columns, ended = db.now(), rest.columns(), rest.state in ENDED
    # If anything woke the instance since it was claimed, it stays due.
    due, due_params = (
        (now, [])
        if rest.due_now
        else (f"CASE WHEN wakes <> %s THEN {now} ELSE %s END", [row.wakes, db.stamp(rest.due_at)])
    )
    update = (
        f"UPDATE flowx_instance SET {' = %s, '.join(columns)} = %s, due_at = {due}, sequence = %s, "
        f"lease_owner = NULL, claims = 0, step_name = '', step_since = NULL, updated_at = {now}"
        f"{f', ended_at = COALESCE(ended_at, {now})' if ended else ''} "
        "WHERE id = %s AND lease_token = %s AND claims > 0 "
        f"RETURNING 'released', CAST(due_at AS text), CAST({now} AS text)",
        [*columns.values(), *due_params, sequence, row.id, row.lease_token],
    )
    before: list[Statement] = []
    after: list[Statement] = []
    if row.parent_id and (ended or rest.state is State.COMPENSATION_FAILED):
        before = family.lock_parent_statements(db, row.parent_id)
        if rest.reports:
            after = family.relay_statements(db, row, rest.state, rest.unwound)
        after.append(family.wake_parent_statement(db, row.parent_id))
    if row.lock and ended:
        after.append(locks.wake_next_statement(db, row.lock))
    return [*before, update, *after]


def released_columns(rest: Rest, due_at: str | None, now: str, sequence: int) -> dict[str, Any]:
    """What a release has left in the row."""
    moment = parse_time(now)
    return rest.columns() | {
        "due_at": due_at and parse_time(due_at),
        "sequence": sequence,
        "lease_owner": None,
        "claims": 0,
        "updated_at": moment,
        "ended_at": moment if rest.state in ENDED else None,
    }


def alert(db: Database, instance_id: str, state: State) -> None:
    signal = _ALERTS.get(state)
    if signal is not None and signal.has_listeners(FlowInstance):
        db.after_commit(lambda: signal.send_robust(FlowInstance, instance=FlowInstance.objects.get(pk=instance_id)))
