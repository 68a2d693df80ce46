"""Keeping a lease, and giving it up. Each statement is fenced by the claim's token, on the row's own columns."""

import time
from datetime import timedelta

from flowx_django.conf import config
from flowx_django.states import State
from flowx_django.store.database import WRITE_LOCK, Database, Statement
from flowx_django.store.instances import Row

_MINE = "id = %s AND lease_token = %s AND claims > 0"


class Pulse:
    """What a lease's own thread and the heartbeat tell each other. Times are `time.monotonic()`."""

    step = ""
    deadline: float | None = None  # of the running attempt
    surrendered = False  # because that deadline passed
    in_transaction = False
    stopped = False
    failed = 0.0  # when a renewal last did

    def __init__(self) -> None:
        self.renewed = self.since = time.monotonic()

    def enter(self, step: str, timeout: timedelta | None) -> None:
        self.step, self.since = step, time.monotonic()
        self.deadline = self.since + timeout.total_seconds() if timeout else None

    def overdue(self) -> bool:
        deadline = self.deadline
        return deadline is not None and time.monotonic() > deadline

    def needs_renewal(self) -> bool:
        return self.surrendered or time.monotonic() - self.renewed > config().lease_seconds * 2 / 3


def renew(db: Database, row: Row, pulse: Pulse, sequence: int, skip_locked: bool) -> bool:
    began = time.monotonic()
    where = f"id = (SELECT id FROM flowx_instance WHERE id = %s{db.skip_locked}) AND {_MINE}" if skip_locked else _MINE
    renewed = db.query(
        f"UPDATE flowx_instance SET lease_owner = %s, due_at = {db.now(config().lease_seconds)}, sequence = %s, "
        f"step_name = %s, step_since = {db.now(pulse.since - began)} WHERE {where} RETURNING 1",
        [row.lease_owner, sequence, pulse.step, *[row.id] * (1 + skip_locked), row.lease_token],
    )
    if renewed:
        pulse.renewed, pulse.surrendered = began, False
    return bool(renewed)


def give_up(db: Database, row: Row) -> None:
    """Due at once. `claims` stays, so the next holder knows that it is taking over."""
    sql = f"UPDATE flowx_instance SET lease_owner = NULL, due_at = {db.now()} WHERE {_MINE}"
    db.query(sql, [row.id, row.lease_token])


def hold_off(db: Database, row: Row, reason: str) -> None:
    """Let the lease run out. With a reason on it, the instance shows as stuck meanwhile."""
    db.query(f"UPDATE flowx_instance SET reason = %s WHERE {_MINE}", [reason, row.id, row.lease_token])


def put_back(db: Database, row: Row, state: str, reason: str) -> None:
    """Undo a claim, leaving the instance due since the same time."""
    db.query(
        "UPDATE flowx_instance SET lease_owner = NULL, due_at = was_due_at, claims = claims - 1, state = %s, "
        f"reason = %s WHERE {_MINE}",
        [state, reason, row.id, row.lease_token],
    )
    db.announce(row.queue)


def show_statement(row: Row, state: State) -> Statement:
    return f"UPDATE flowx_instance SET state = %s, reason = '' WHERE {_MINE}", [state.value, row.id, row.lease_token]


def transaction_prelude(db: Database, timeout: timedelta | None) -> list[Statement]:
    """The first statements of a "database" step's transaction."""
    if not db.postgres:
        return [WRITE_LOCK]  # now, because a transaction that reads first is refused it without waiting
    if db.connection.in_atomic_block:
        return []  # under a test's transaction, the limits would outlive the step
    seconds = timeout.total_seconds() if timeout else max(config().stuck_seconds, 20 * config().lease_seconds)
    limits = {"lock_timeout": min(seconds, config().lease_seconds), "idle_in_transaction_session_timeout": seconds}
    return db.local_timeouts(**limits, **({"statement_timeout": seconds} if timeout else {}))
