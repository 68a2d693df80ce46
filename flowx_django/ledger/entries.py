"""The facts that a journal holds. Their JSON form is a stored format: add to it, never rename."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

import msgspec
from msgspec import Raw

from flowx_django.codec.failures import Failure
from flowx_django.states import CommitDisposition, Effect, State

ROOT = 0  # the scope that is the flow itself; `begin_saga` blocks count from 1
NOTHING = Raw()


class Kind(StrEnum):
    # About one call or, with `undo`, about its undo.
    CALLED = "called"
    STARTED = "started"
    SUCCEEDED = "succeeded"
    ATTEMPT_FAILED = "attempt_failed"  # certainly without effect
    UNKNOWN = "unknown"
    DEFERRED = "deferred"  # RetryLater
    WITHDRAWN = "withdrawn"  # the attempt doesn't count: it never ran, or the database turned it away
    UNANSWERED = "unanswered"  # `reconcile` couldn't tell
    NOT_HAPPENED = "not_happened"
    FAILED = "failed"
    LATE_RESULT = "late_result"
    MARKED_COMPENSATED = "marked_compensated"

    # About the instance.
    PATCHED = "patched"
    CANCEL_REQUESTED = "cancel_requested"
    CANCEL_FORWARDED = "cancel_forwarded"
    UNWINDING = "unwinding"
    BUDGET_EXPIRED = "budget_expired"
    COMMIT = "commit"
    DISPUTED = "disputed"
    DISPUTE_SETTLED = "dispute_settled"
    TAKEN_OVER = "taken_over"
    STOPPED = "stopped"
    RETRIED = "retried"
    PAUSED = "paused"
    RESUMED = "resumed"
    TERMINATED = "terminated"
    ENDED = "ended"


class CallType(StrEnum):
    STEP = "step"
    OPERATION = "operation"  # a command's; its undo is owed from its start
    FLOW = "flow"
    BRANCH = "branch"  # a step of a gather, which runs as a child
    ONCE = "once"
    VALUE = "value"
    SLEEP = "sleep"
    WAIT = "wait"
    ON_UNWIND = "on_unwind"
    COMPLETE = "complete"
    UNWIND = "unwind"


CHILD_CALLS = frozenset({CallType.FLOW, CallType.BRANCH})


class UndoSpec(msgspec.Struct, omit_defaults=True):
    name: str
    is_flow: bool = False
    # With `bound`, all of its arguments. Otherwise those that the forward call left to its defaults.
    args: dict[str, Raw] = {}
    bound: bool = False
    sensitive: tuple[str, ...] = ()


class CallSpec(msgspec.Struct, omit_defaults=True):
    type: CallType
    name: str
    args: dict[str, Raw] = {}
    scope: int = ROOT
    effect: Effect | None = None
    undo: UndoSpec | None = None
    label: str = ""
    sensitive: tuple[str, ...] = ()
    until: datetime | None = None
    heir: int | None = None  # the scope that a `complete()` hands its undos to; none drops them


class Entry(msgspec.Struct, omit_defaults=True):
    kind: Kind
    position: int | None = None
    undo: bool = False
    attempt: int = 0
    value: Raw = NOTHING
    call: CallSpec | None = None
    error: Failure | None = None
    until: datetime | None = None  # when to try again
    effect: Effect | None = None  # of an undo's attempt
    declared: bool = False  # the failure is a refusal, so there is no retry
    free: bool = False  # the attempt isn't counted against the retry policy
    owes: bool = False  # a child that ended, or a step that failed in doubt, has something to undo
    interrupted: bool = False  # this failure delivers the cancel
    verdict: bool = False  # decided by `reconcile` or a person, not reported by the attempt
    agrees: bool | None = None  # a late result is the one that a verdict recorded; none if they can't be compared
    child: str | None = None
    state: State | None = None
    disposition: CommitDisposition | None = None
    name: str = ""  # a signal's, a patch's or a dispute's
    note: str = ""
    by: str | None = None  # the person who made this repair


_dump = msgspec.json.Encoder().encode
_load = msgspec.json.Decoder(list[Entry]).decode


def dump_entry(entry: Entry) -> str:
    return _dump(entry).decode()


def load_entries(texts: Iterable[str]) -> list[Entry]:
    return _load(f"[{','.join(texts)}]")
