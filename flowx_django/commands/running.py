"""`run_command`: from authorization to the result."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import InterfaceError, OperationalError

from flowx_django import client, propagation, telemetry
from flowx_django.codec.classes import class_path
from flowx_django.commands import planning
from flowx_django.commands.declarations import CancellationToken, Command, CommandContext, CommandScope, FailureSource
from flowx_django.commands.driver import Driver, invocation
from flowx_django.commands.operations import NESTED, Supplies, supplies
from flowx_django.commands.results import DENIALS, REJECTIONS, CommandResult
from flowx_django.commands.scopes import Scopes
from flowx_django.commands.services import Services
from flowx_django.context import forbid_in_body
from flowx_django.definitions.calls import Options
from flowx_django.engine.memory import MemoryJournal
from flowx_django.engine.payloads import Kept, Stored
from flowx_django.engine.rows import new_row
from flowx_django.exceptions import InvalidArguments, JournalUnavailable, StepLost, UsageError
from flowx_django.ids import ordered_id
from flowx_django.ledger import Ledger
from flowx_django.ledger.recovery import Recovery, summarize
from flowx_django.states import CommitDisposition, Profile, RecoveryStatus
from flowx_django.store import claims
from flowx_django.store.database import Database
from flowx_django.store.lease import Lease
from flowx_django.worker.execution import execute

SETTLE_SECONDS = 5  # how long a caller waits to learn what became of a commit that was cut off


def run_command(
    command: Command,
    *,
    user: Any = None,
    cancellation: CancellationToken | None = None,
    scopes: Iterable[CommandScope | Callable[[], CommandScope]] = (),
) -> CommandResult:
    """A failure is returned, not raised. `scopes` come after those that the command's class declares."""
    context, services = _context(command, user, cancellation), Services()
    if outer := supplies.get():
        outer.nested = True
        context.failures.append((FailureSource.PLANNING, UsageError(NESTED)))
        return _result(context)
    forbid_in_body("runs a command")
    client.refuse_in_transaction("run_command()")
    opened, plan, recovery = Scopes(context), planning.Plan(), None
    journaled = command.profile != Profile.EPHEMERAL
    try:
        try:
            opened.begin([*command.scopes, *scopes])
            planning.screen(context, services)
            plan = planning.decide(context, services)
            if plan.writes:
                opened.refuse_second_participant()
            planning.preflight(plan, Supplies(services, context.cancellation))
            invocations = [invocation(operation, Stored if journaled else Kept) for operation in plan.operations]
        except Exception as error:
            context.failures.append((FailureSource.PLANNING, error))
        context.failures += [(FailureSource.RESPONSE_HANDLING, error) for error in plan.rejections]
        if context.is_success and (plan.operations or plan.writes or opened.participant):
            recovery = _drive(Driver(context, services, opened, invocations, plan.writes), journaled)
    except BaseException as error:
        context.failures.append((FailureSource.INTERRUPTION, error))
        raise
    finally:
        opened.complete()
    return _result(context, plan.responses[0] if plan.responses else None, recovery if plan.operations else None)


async def arun_command(command: Command, **options: Any) -> CommandResult:
    """If the awaiting task is cancelled, as when a client disconnects, no further operation starts."""
    token = options["cancellation"] = options.get("cancellation") or CancellationToken()
    try:
        return await sync_to_async(run_command)(command, **options)
    except BaseException:
        token.cancel()
        raise


def validate_command(command: Command, *, user: Any = None) -> CommandResult:
    """Authorize and validate, and run nothing else."""
    context = _context(command, user, None)
    try:
        planning.screen(context, Services())
    except Exception as error:
        context.failures.append((FailureSource.PLANNING, error))
    return _result(context)


def _context(command: Command, user: Any, cancellation: CancellationToken | None) -> CommandContext:
    if not isinstance(command, Command):
        raise InvalidArguments(f"Expected an instance of a Command subclass, not {command!r}.")
    return CommandContext(command, user, UUID(ordered_id()), cancellation or CancellationToken())


def _drive(driver: Driver, journaled: bool) -> Recovery:
    context, traced = driver.context, telemetry.enabled()
    command = type(context.command)
    flow = driver.flow(class_path(command).replace(":", "."))
    row = new_row(flow, {}, Options(queue=command.queue), Stored)
    row.id, row.owner = context.correlation_id.hex, command.owner
    if not journaled:
        journal = MemoryJournal(row, flow, traced)
        journal.advance()
        return summarize(journal.run.ledger)
    row.context = propagation.capture(flow.name, row.id, traced)
    lease = claims.lease_new(Database(), row)
    assert lease is not None
    ledger = lease.load()
    try:
        execute(lease, flow)
        if not lease.released:
            ledger = _settle(context, lease)
        elif context.is_success and not ledger.ended:
            stopped = StepLost(f"The command stopped before its commit. {lease.released['reason']}")
            context.failures.append((FailureSource.INTERRUPTION, stopped))
    except (OperationalError, InterfaceError, JournalUnavailable):
        fate = "What became of it is settled once the database is back." if lease.created else "Nothing was done."
        context.failures.append(
            (FailureSource.INTERRUPTION, JournalUnavailable(f"The command lost its database. {fate}"))
        )
        if lease.created:
            unknown = {"status": RecoveryStatus.INDETERMINATE, "commit_disposition": CommitDisposition.UNKNOWN}
            return dataclasses.replace(summarize(ledger), **unknown)  # type: ignore[arg-type]
    return summarize(ledger)


def _settle(context: CommandContext, lease: Lease) -> Ledger:
    """The caller lost its lease or its connection. Recover the command here, and report what that finds."""
    ledger = client.follow(lease.db, lease.row.id, lease.row.queue, SETTLE_SECONDS).ledger()
    if not (ledger.ended or ledger.failure or ledger.stop):
        raise JournalUnavailable
    if context.is_success and (ledger.failure or not ledger.ended):
        error = ledger.failure.exception() if ledger.failure else StepLost("Whether the command committed is unknown.")
        context.failures.append((FailureSource.INTERRUPTION, error))
    return ledger


def _result(context: CommandContext, response: Any = None, recovery: Recovery | None = None) -> CommandResult:
    if context.is_success:
        return CommandResult(context.correlation_id, response, recovery=recovery)
    source, error = context.failures[0]
    if source is FailureSource.PLANNING and not isinstance(error, DENIALS + REJECTIONS):
        fields = telemetry.log_fields(context.correlation_id, type(context.command).__qualname__)
        telemetry.logger.warning(
            "%s raised %s before any operation.", fields["flowx_flow"], type(error).__name__, extra=fields
        )
    return CommandResult(context.correlation_id, None, tuple(error for _, error in context.failures), source, recovery)
