"""The two answers that settle a doubt, from a `reconcile` function or from a person."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Happened:
    """The effect took place, and the step would have returned `result`."""

    result: Any = None


@dataclass(frozen=True)
class NotHappened:
    """The effect did not take place, and no longer can."""
