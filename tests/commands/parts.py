"""Operations and commands whose behaviour a test sets, at the top level so that recovery can import them."""

from dataclasses import dataclass
from typing import Any

from flowx_django import Profile
from flowx_django.commands import (
    CancellationToken,
    Command,
    CommandOperation,
    CommandOperationFailure,
    CommandOperations,
    CommandScope,
    run_command,
)


class Log(list):
    pass


LOG = Log()
HOOKS = {}  # by "do a" or "undo a": called with the token, and for an undo the failure


def open_log():
    return LOG


@dataclass(frozen=True)
class Final(CommandOperation):
    name: str

    def execute(self, log: Log, token: CancellationToken) -> None:
        log.append(f"do {self.name}")
        HOOKS.get(log[-1], lambda token: None)(token)


@dataclass(frozen=True)
class Op(Final):
    def compensate(self, log: Log, token: CancellationToken, failure: CommandOperationFailure) -> None:
        log.append(f"undo {self.name}")
        HOOKS.get(log[-1], lambda token, failure: None)(token, failure)


def ops(names):
    return CommandOperations(map(Op, names))


def raises(error):
    def hook(*args):
        raise error

    return hook


@dataclass(frozen=True)
class Returns(Command):
    value: Any

    def handle(self):
        return self.value() if callable(self.value) else self.value


class ReturnsInMemory(Returns):
    profile = Profile.EPHEMERAL


def run(*value, command=Returns, **options):
    return run_command(command(value), **options)


class Scope(CommandScope):
    is_commit_participant = False

    def __init__(self, on_complete=lambda: None):
        self.on_complete = on_complete

    def begin(self, context):
        LOG.append("begin")

    def complete(self, context):
        LOG.append("commit" if context.is_success else "roll back")
        self.on_complete()


class Participant(Scope):
    is_commit_participant = True

    def __init__(self, disposition, on_complete=lambda: None):
        super().__init__(on_complete)
        self.disposition = disposition

    def commit_disposition(self, context):
        return self.disposition
