"""Ways for a run to stop early. They pass through the user's `except Exception`."""

from datetime import datetime

from flowx_django.states import State


class Halt(BaseException):
    pass


class Park(Halt):
    """Wait for something, with nothing held. `due_at` is when to look again even if nothing comes."""

    def __init__(self, reason: str, due_at: datetime | None = None, due_now: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.due_at, self.due_now = reason, due_at, due_now


class Stop(Halt):
    """Wait for a person."""

    def __init__(self, state: State, reason: str) -> None:
        super().__init__(reason)
        self.state, self.reason = state, reason


class Block(Stop):
    def __init__(self, reason: str) -> None:
        super().__init__(State.BLOCKED, reason)


class Unwind(Halt):
    """Leave the body whatever it catches: the ledger already says why the flow is unwinding."""


class Abort(Halt):
    """Carries an error of the engine or its database past the body, which must not take it for a step's."""

    def __init__(self, error: Exception) -> None:
        self.error = error
