"""The words that instances, steps and summaries are described with. All are stored as their string values."""

from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    WAITING = "waiting"
    COMPENSATING = "compensating"

    BLOCKED = "blocked"
    INDETERMINATE = "indeterminate"
    COMPENSATION_FAILED = "compensation_failed"
    PAUSED = "paused"

    COMPLETED = "completed"
    FAILED = "failed"
    COMPENSATED = "compensated"
    CANCELLED = "cancelled"
    TERMINATED = "terminated"


MOVING = frozenset({State.PENDING, State.RUNNING, State.WAITING, State.COMPENSATING})
NEEDS_PERSON = frozenset({State.BLOCKED, State.INDETERMINATE, State.COMPENSATION_FAILED, State.PAUSED})
ENDED = frozenset(State) - MOVING - NEEDS_PERSON


class Profile(StrEnum):
    DURABLE = "durable"
    EPHEMERAL = "ephemeral"
    STREAMING = "streaming"


class Effect(StrEnum):
    DATABASE = "database"
    READ_ONLY = "read_only"
    IDEMPOTENT = "idempotent"
    EXTERNAL = "external"


# The effects that can happen without the journal learning of it.
OUTSIDE = frozenset({Effect.IDEMPOTENT, Effect.EXTERNAL})


class RecoveryStatus(StrEnum):
    NOT_NEEDED = "not_needed"
    COMPLETED = "completed"
    INCOMPLETE = "incomplete"
    SUPPRESSED = "suppressed"
    INDETERMINATE = "indeterminate"


class CommitDisposition(StrEnum):
    NO_COMMIT = "no_commit"
    NOT_COMMITTED = "not_committed"
    COMMITTED = "committed"
    UNKNOWN = "unknown"
    MIXED = "mixed"


UNSURE = frozenset({CommitDisposition.UNKNOWN, CommitDisposition.MIXED})


class Compensation(StrEnum):
    NOT_NEEDED = "not_needed"
    PENDING = "pending"
    COMPLETED = "completed"
    FAILED = "failed"
    NOT_AVAILABLE = "not_available"
    BUDGET_EXPIRED = "budget_expired"
    SUPPRESSED = "suppressed"
