"""Everything that flowx raises, and what steps raise to speak to it."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured

if TYPE_CHECKING:
    from flowx_django.codec.failures import Failure


class FlowError(Exception):
    """The base of flowx's own errors."""


class StepFailed(Exception):
    """Raised by a step: it was refused, and nothing happened. The step is neither retried nor undone."""


class RetryLater(Exception):
    """Raised by a step: nothing happened, try again after this long. It costs no attempt."""

    def __init__(self, *args: object, after: float | str | timedelta | datetime | None = None) -> None:
        """`after` may be a `Retry-After` header's seconds as they came, or missing. By default it is a second."""
        super().__init__(*args)
        given = args[0] if after is None and args and isinstance(args[0], int | float | timedelta) else after
        if isinstance(given, datetime):
            given = given - datetime.now(given.tzinfo)
        try:
            self.after = given if isinstance(given, timedelta) else timedelta(seconds=float(given))  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            self.after = timedelta(seconds=1)  # an error here would turn "nothing happened" into a doubt


class Cancelled(BaseException):
    """Raised in a flow's body, once, after `cancel()`."""


class DeadlineExceeded(Cancelled):
    """Raised in a flow's body, once, after its `deadline=`."""


class SignalTimeout(FlowError, TimeoutError):
    """No signal arrived within `wait_for`'s timeout."""


class StepLost(FlowError):
    """The worker died, or lost its lease, during the step's last attempt."""


class StepTimeout(StepLost, TimeoutError):
    """The step's last attempt outlasted its `timeout=`."""


class _Unsuccessful(FlowError):
    def __init__(self, message: str = "", *, instance_id: UUID | None = None, failure: "Failure | None" = None) -> None:
        super().__init__(message)
        self.instance_id = instance_id
        self.failure = failure


class FlowFailed(_Unsuccessful):
    """The instance ended with an exception, which is this one's `__cause__`."""


class FlowCancelled(_Unsuccessful):
    """The instance was cancelled, passed its deadline, or was terminated."""


class FlowNotFinished(FlowError, TimeoutError):
    """The instance has no result yet."""


class FlowEnded(FlowError):
    """The instance has ended, so it takes no more signals."""


class KeyConflict(FlowError):
    """The key, or the tracked row, already belongs to a different start."""


class RepairRefused(FlowError):
    """The repair doesn't apply, or the instance has changed since the caller read it. Nothing was done."""


class UsageError(FlowError, RuntimeError):
    """A call was made in a place where it can't keep its promise."""


class InvalidArguments(FlowError, TypeError, ValueError):
    """Arguments or options don't fit what they were given to."""


class UnknownFlow(FlowError, LookupError):
    """No flow of that name is defined in this process."""


class UnstorableValue(FlowError, TypeError, ValueError):
    """A value would not come back from the journal as it went in."""


class PayloadTooLarge(UnstorableValue):
    """A value is larger than `FLOWX["MAX_PAYLOAD_BYTES"]`."""


class UnreadableValue(FlowError, ValueError):
    """A stored value no longer fits the code that reads it."""


class RowNotLoaded(FlowError, AttributeError):
    """A body read a field of a model instance, which it holds only as a reference."""


class DefinitionError(FlowError, ImproperlyConfigured):
    """A step, flow or command is declared in a way that can't work."""


class DurabilityNotConfigured(FlowError, ImproperlyConfigured):
    """A durable flow was started where its journal's tables don't exist."""

    code = "flow.durability_not_configured"


class JournalUnavailable(FlowError):
    """The journal's database could not be reached. What was journaled is recovered once it is back."""
