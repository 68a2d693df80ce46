"""What a body, or a caller of `result()`, is told about a call that didn't succeed."""

from uuid import UUID

from flowx_django.codec.failures import Failure
from flowx_django.exceptions import FlowCancelled, FlowFailed
from flowx_django.ledger import CallType, Record
from flowx_django.states import State


def flow_error(name: str, instance_id: UUID, state: State, failure: Failure | None) -> FlowFailed | FlowCancelled:
    cls = FlowCancelled if state in (State.CANCELLED, State.TERMINATED) else FlowFailed
    why = failure and (failure.redacted or failure)
    error = cls(f"Flow {name!r} ended as {state}: {why}", instance_id=instance_id, failure=failure)
    error.__cause__ = failure.exception() if failure else None
    return error


def exception_of(record: Record) -> BaseException:
    """Built from the journal even on the first run, so that every replay sees the same."""
    progress = record.forward
    assert progress.error is not None
    state = None if progress.interrupted else progress.child_state
    if state and (record.call.type is CallType.FLOW or state in (State.CANCELLED, State.TERMINATED)):
        return flow_error(record.call.name, UUID(progress.child), state, progress.error)
    return progress.error.exception()
