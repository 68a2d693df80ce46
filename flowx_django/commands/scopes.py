"""A command's custom scopes: beginning them, completing them, and asking the participant what it committed."""

from collections.abc import Callable, Iterable

from flowx_django.commands.declarations import CommandContext, CommandScope, FailureSource
from flowx_django.exceptions import DefinitionError
from flowx_django.states import CommitDisposition

_ONE_PARTICIPANT = "A command can have one commit participant, but {} would each commit. That isn't atomic."


class Scopes:
    def __init__(self, context: CommandContext) -> None:
        self.context = context
        self.participant: CommandScope | None = None
        self._open: list[CommandScope] = []

    def begin(self, declared: Iterable[CommandScope | Callable[[], CommandScope]]) -> None:
        scopes = [scope() if callable(scope) else scope for scope in declared]
        for scope in scopes:
            if not (
                isinstance(scope, CommandScope) and isinstance(getattr(scope, "is_commit_participant", None), bool)
            ):
                raise DefinitionError(
                    f"The scope {type(scope).__qualname__} doesn't say whether it commits. Subclass CommandScope, "
                    "and set is_commit_participant to True or False."
                )
        participants = [scope for scope in scopes if scope.is_commit_participant]
        if len(participants) > 1:
            raise DefinitionError(_ONE_PARTICIPANT.format(" and ".join(type(s).__qualname__ for s in participants)))
        self.participant = participants[0] if participants else None
        for scope in scopes:
            self._open.append(scope)
            scope.begin(self.context)

    def refuse_second_participant(self) -> None:
        if self.participant:
            raise DefinitionError(
                _ONE_PARTICIPANT.format(f"{type(self.participant).__qualname__} and its Save or Write")
            )

    def complete(self, record: Callable[[CommitDisposition], None] = lambda disposition: None) -> None:
        """In the order declared, each once. `record` hears of the participant's commit before and after it."""
        while self._open:
            scope, committing = self._open[0], self.context.is_success
            if scope is self.participant and committing:
                record(CommitDisposition.UNKNOWN)
            del self._open[0]
            try:
                scope.complete(self.context)
            except Exception as error:
                self.context.failures.append((FailureSource.SCOPE_COMPLETION, error))
            if scope is self.participant:
                record(self._ask(scope))

    def _ask(self, participant: CommandScope) -> CommitDisposition:
        try:
            return CommitDisposition(participant.commit_disposition(self.context))
        except Exception as error:
            self.context.failures.append((FailureSource.SCOPE_COMPLETION, error))
            return CommitDisposition.UNKNOWN
