"""How often, and how far apart, a step is attempted."""

import random
from dataclasses import dataclass
from datetime import timedelta

from flowx_django.definitions.inputs import Duration, as_duration
from flowx_django.exceptions import InvalidArguments

JITTER = 0.2


@dataclass(frozen=True)
class RetryPolicy:
    """`attempts` counts the first. Delays grow by `factor` up to `max_delay`, and up to a fifth is added at random."""

    attempts: int = 3
    delay: Duration = 1
    factor: float = 2
    max_delay: Duration | None = None  # by default an hour, or `delay` if that is longer

    def __post_init__(self) -> None:
        if type(self.attempts) is not int or self.attempts < 1:
            raise InvalidArguments(f"RetryPolicy's attempts must be a whole number, 1 or more, not {self.attempts!r}.")
        if not self.factor >= 1:
            raise InvalidArguments(f"RetryPolicy's factor must be 1 or more, not {self.factor!r}.")
        if min(self._bounds()) < 0:
            raise InvalidArguments("RetryPolicy's delay and max_delay can't be negative.")

    def delay_after(self, failures: int) -> timedelta:
        first, longest = self._bounds()
        grown = first * min(self.factor, 1e3) ** min(max(failures - 1, 0), 100)
        return timedelta(seconds=min(grown * (1 + JITTER * random.random()), longest))

    def _bounds(self) -> tuple[float, float]:
        first = as_duration(self.delay, "RetryPolicy's delay").total_seconds()
        if self.max_delay is None:
            return first, max(first, 3600)
        return first, as_duration(self.max_delay, "RetryPolicy's max_delay").total_seconds()
