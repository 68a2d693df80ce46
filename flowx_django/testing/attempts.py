"""What the steps' functions were seen to do, which is more than a crashed worker's journal knows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from flowx_django.context import StepContext
from flowx_django.definitions.steps import Step
from flowx_django.definitions.verdicts import Happened, NotHappened
from flowx_django.exceptions import RetryLater


@dataclass
class Attempt:
    step: Step[..., Any]
    arguments: dict[str, Any]
    context: StepContext
    result: Any = None
    error: BaseException | None = None

    @property
    def name(self) -> str:
        return short_name(self.step)


def short_name(step: Step[..., Any]) -> str:
    """The step's name or, for a command's operation, its class and method, as in "HoldSeat.execute"."""
    method, _, path = step.name.partition(":")
    return f"{path.rpartition('.')[2]}.{method}" if step.single_attempt else step.name


def verdict(attempts: Iterable[Attempt], idempotency_key: str | None) -> Happened | NotHappened | None:
    """What the provider would say of a call. None if it raised something that proves nothing."""
    made = [attempt for attempt in attempts if attempt.context.idempotency_key == idempotency_key]
    for attempt in made:
        if attempt.error is None:
            return Happened(attempt.result)
    refused = all(isinstance(attempt.error, (RetryLater, attempt.step.fails_on)) for attempt in made)
    return NotHappened() if refused else None
