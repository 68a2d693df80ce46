"""What users subclass, return and receive."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar
from uuid import UUID

from flowx_django.exceptions import FlowError, InvalidArguments
from flowx_django.states import CommitDisposition, Profile

if TYPE_CHECKING:
    from django.db.models import Model


class Command:
    """Define `handle()` and, if needed, `authorize(user)`, `validate()` and `provide()`, which run before it."""

    __slots__ = ()
    profile: ClassVar[Profile] = Profile.DURABLE
    owner: ClassVar[str] = ""
    queue: ClassVar[str | None] = None  # where its recovery runs
    scopes: ClassVar[Sequence[Callable[[], "CommandScope"]]] = ()


class CommandOperation:
    """Define `execute()` and, if it can be reversed, `compensate()`. Inputs are fields; services are parameters."""

    __slots__ = ()
    sensitive: ClassVar[Sequence[str]] = ()


@dataclass(frozen=True, init=False)
class CommandOperations:
    """Operations to perform in order. Takes them one by one, or as one iterable."""

    operations: tuple[CommandOperation, ...]

    def __init__(self, *operations: CommandOperation | Iterable[CommandOperation]) -> None:
        only = operations[0] if len(operations) == 1 else None
        members = tuple(only) if isinstance(only, Iterable) and not isinstance(only, CommandOperation) else operations
        for member in members:
            if not isinstance(member, CommandOperation):
                raise InvalidArguments(
                    f"CommandOperations takes only CommandOperation instances, not {type(member).__name__}."
                )
        object.__setattr__(self, "operations", members)

    def __iter__(self) -> Iterator[CommandOperation]:
        return iter(self.operations)

    def __len__(self) -> int:
        return len(self.operations)


@dataclass(frozen=True)
class Write:
    """Call `function` in the command's commit."""

    function: Callable[[], object]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InvalidArguments("Write takes a function, as in Write(lambda: row.delete()), not its result.")


class Save(Write):
    """Save `instance` in the command's commit. `options` go to `save()`."""

    def __init__(self, instance: "Model", **options: Any) -> None:
        if not callable(getattr(instance, "save", None)):
            raise InvalidArguments(
                f"Save takes one model instance, not {type(instance).__name__}. For more, use Write."
            )
        super().__init__(lambda: instance.save(**options))
        self.instance = instance


class OperationCancelled(FlowError):
    """A cancellation token was found to be cancelled."""


class CancellationToken:
    """Cooperative: nothing is interrupted, and long work should look at `cancelled`."""

    def __init__(self, timeout: float | None = None) -> None:
        self._event = threading.Event()
        self._expires = None if timeout is None else time.monotonic() + timeout

    def cancel(self) -> None:
        self._event.set()

    @property
    def remaining(self) -> float | None:
        """Seconds left, for a client's own timeout. None if there is no limit."""
        return None if self._expires is None else max(self._expires - time.monotonic(), 0)

    @property
    def cancelled(self) -> bool:
        return self._event.is_set() or self.remaining == 0

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise OperationCancelled("The command was cancelled.")


class FailureSource(StrEnum):
    PLANNING = "planning"
    RESPONSE_HANDLING = "response_handling"
    EXECUTION = "execution"
    CANCELLATION = "cancellation"
    SCOPE_COMPLETION = "scope_completion"
    INTERRUPTION = "interruption"  # the process died, or lost its database


@dataclass(frozen=True)
class CommandOperationFailure:
    """Why `compensate()` is being called. An invocation that didn't complete may still have had its effect."""

    invocation_index: int
    invocation_completed: bool
    is_failing_invocation: bool
    source: FailureSource
    commit_disposition: CommitDisposition
    exception_messages: tuple[str, ...]


@dataclass
class CommandContext:
    """One run of a command, as its scopes see it."""

    command: Command
    user: Any
    correlation_id: UUID
    cancellation: CancellationToken
    failures: list[tuple[FailureSource, BaseException]] = field(default_factory=list, repr=False)

    @property
    def is_success(self) -> bool:
        return not self.failures


class CommandScope:
    """Something that begins before a command and completes after its operations, such as another store's transaction.

    A subclass must set `is_commit_participant`: true if it commits business changes, false as a promise that it
    doesn't. A participant also reports what became of them.
    """

    is_commit_participant: ClassVar[bool]

    def begin(self, context: CommandContext) -> None:
        """Must commit nothing."""

    def complete(self, context: CommandContext) -> None:
        """Commit if `context.is_success`, and roll back if not. It is called even if `begin()` raised."""

    def commit_disposition(self, context: CommandContext) -> CommitDisposition:
        """Asked after `complete()`, even if that raised."""
        return CommitDisposition.UNKNOWN
