"""Commands: decide, perform operations on other systems, commit, and compensate if the commit didn't happen."""

from flowx_django.commands.declarations import (
    CancellationToken,
    Command,
    CommandContext,
    CommandOperation,
    CommandOperationFailure,
    CommandOperations,
    CommandScope,
    FailureSource,
    OperationCancelled,
    Save,
    Write,
)
from flowx_django.commands.results import CommandResult
from flowx_django.commands.running import arun_command, run_command, validate_command
from flowx_django.states import CommitDisposition, Compensation, RecoveryStatus

__all__ = [
    "CancellationToken",
    "Command",
    "CommandContext",
    "CommandOperation",
    "CommandOperationFailure",
    "CommandOperations",
    "CommandResult",
    "CommandScope",
    "CommitDisposition",
    "Compensation",
    "FailureSource",
    "OperationCancelled",
    "RecoveryStatus",
    "Save",
    "Write",
    "arun_command",
    "run_command",
    "validate_command",
]
