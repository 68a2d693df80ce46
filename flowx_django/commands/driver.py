"""A command on the engine. It is driven once, by its caller; whoever takes it over only reads the commit facts."""

import copy
from collections.abc import Sequence
from functools import cache
from typing import Any

from flowx_django.codec.failures import clean
from flowx_django.commands.declarations import (
    CancellationToken,
    CommandContext,
    CommandOperation,
    CommandOperationFailure,
    FailureSource,
    OperationCancelled,
    Write,
)
from flowx_django.commands.operations import Supplies, step_of, supplying
from flowx_django.commands.scopes import Scopes
from flowx_django.commands.services import Services
from flowx_django.commands.writes import refusing_writes
from flowx_django.conf import config
from flowx_django.context import is_interruption
from flowx_django.definitions import registry
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.steps import Step
from flowx_django.engine.halts import Park, Stop
from flowx_django.engine.payloads import Stored
from flowx_django.engine.perform import perform
from flowx_django.engine.run import Run
from flowx_django.engine.unwind import close_open_calls, unwind
from flowx_django.exceptions import FlowError, StepLost
from flowx_django.ledger import CallSpec, CallType, Entry, Kind, Record, UndoSpec
from flowx_django.states import UNSURE, CommitDisposition, State
from flowx_django.store.database import Database
from flowx_django.store.errors import is_disconnect
from flowx_django.store.journal import Line
from flowx_django.store.writer import LeaseLost

Invocation = tuple[Step[..., None], CallSpec]


def invocation(operation: CommandOperation, payloads: type[Stored]) -> Invocation:
    cls: Any = type(operation)
    execute, compensate = step_of(cls, "execute"), step_of(cls, "compensate")
    assert execute is not None
    return execute, CallSpec(
        CallType.OPERATION,
        execute.name,
        payloads.pack_arguments(execute.signature, {"operation": operation}),
        effect=execute.effect,
        undo=UndoSpec(compensate.name) if compensate else None,
        label=cls.__qualname__,
        sensitive=execute.sensitive,
    )


class Driver:
    def __init__(
        self,
        context: CommandContext,
        services: Services,
        scopes: Scopes,
        invocations: Sequence[Invocation],
        writes: Sequence[Write],
    ) -> None:
        self.context, self.services, self.scopes = context, services, scopes
        self.invocations, self.writes = invocations, writes

    def flow(self, name: str) -> Flow[..., Any]:
        flow = copy.copy(recovery_flow(name))
        flow.driver = self.drive
        return flow

    def drive(self, run: Run) -> None:
        context = self.context
        if self.writes or self.scopes.participant:
            run.log(Entry(Kind.COMMIT, disposition=CommitDisposition.NOT_COMMITTED))
        self._execute(run)
        if context.is_success and self.writes:
            self._commit(run)
        self.scopes.complete(lambda disposition: self._record(run, disposition))
        disposition = run.ledger.disposition
        if context.is_success and disposition not in (CommitDisposition.COMMITTED, CommitDisposition.NO_COMMIT):
            context.failures.append(
                (FailureSource.SCOPE_COMPLETION, FlowError(f"The commit was reported as {disposition}."))
            )
        # If all that failed is a commit that may have landed, a person's verdict decides whether anything did.
        if context.failures and not (
            disposition in UNSURE and context.failures[0][0] is FailureSource.SCOPE_COMPLETION
        ):
            _fail(run, *context.failures[0])
        messages = tuple(clean(str(error)) for _, error in context.failures)
        _compensate(run, self.services, messages, CancellationToken(config().compensation_budget_seconds))

    def _execute(self, run: Run) -> None:
        context = self.context
        with supplying(Supplies(self.services, context.cancellation)) as given:
            for step, spec in self.invocations:
                if context.cancellation.cancelled:
                    context.failures.append(
                        (FailureSource.CANCELLATION, OperationCancelled("The command was cancelled."))
                    )
                    return
                run.log(Entry(Kind.CALLED, run.ledger.length, call=spec))
                record = run.ledger.records[run.ledger.length - 1]
                perform(run, record, record.forward, step)
                if failure := None if record.forward.succeeded else record.forward.error:
                    error = given.raised[-1] if given.raised else failure.exception()
                    cancelled = record.forward.interrupted or isinstance(error, OperationCancelled)
                    context.failures.append(
                        (FailureSource.CANCELLATION if cancelled else FailureSource.EXECUTION, error)
                    )
                    return

    def _commit(self, run: Run) -> None:
        def write() -> Line:
            message = "A command's writes commit with its journal, so they must go to the database that holds it."
            with refusing_writes(message, except_on=Database().alias):
                for each in self.writes:
                    each.function()
            return Entry(Kind.COMMIT, disposition=CommitDisposition.COMMITTED), ""

        run.journal.flush()
        try:
            run.ledger.apply(run.journal.in_transaction(None, write, chained=False))
        except Exception as error:
            if isinstance(error, LeaseLost) or (run.stores and is_interruption(error)):
                raise  # whoever takes over wins or loses the commit row's place in the journal, and so knows
            self.context.failures.append((FailureSource.SCOPE_COMPLETION, error))
            if is_disconnect(error) or is_interruption(error):
                self._record(run, CommitDisposition.UNKNOWN)

    def _record(self, run: Run, disposition: CommitDisposition) -> None:
        error = run.payloads.failure(self.context.failures[-1][1]) if self.context.failures else None
        run.log(Entry(Kind.COMMIT, disposition=disposition, error=error))
        run.journal.flush()


@cache
def recovery_flow(name: str) -> Flow[..., Any]:
    """Recovery needs the operations' classes, but not the command's."""
    flow: Flow[..., Any] = Flow(lambda: None, name=registry.COMMAND_PREFIX + name)
    flow.driver = _recover
    return flow


def _recover(run: Run) -> None:
    ledger = run.ledger
    if ledger.failure is None and ledger.disposition not in (*UNSURE, CommitDisposition.COMMITTED):
        _fail(run, FailureSource.INTERRUPTION, StepLost("The command was interrupted, and did not commit."))
    _compensate(run, Services(), (ledger.failure.message,) if ledger.failure else (), budget=None)


def _fail(run: Run, source: FailureSource, error: BaseException) -> None:
    run.log(Entry(Kind.UNWINDING, error=run.payloads.failure(error), name=source.value), "")


def _compensate(run: Run, services: Services, messages: tuple[str, ...], budget: CancellationToken | None) -> None:
    """The caller has one budget for all compensators. A worker, which keeps nobody waiting, gives each its own."""
    ledger = run.ledger
    if ledger.disposition in UNSURE:
        raise Stop(
            State.INDETERMINATE,
            f"Whether the command committed is {ledger.disposition}, so nothing has been compensated. "
            "Look at its store, then resolve it: happened if it committed, not happened if it didn't.",
        )
    if ledger.failure is None:
        return

    def before_each(record: Record) -> None:
        if budget and budget.cancelled:
            run.log(Entry(Kind.BUDGET_EXPIRED))
            raise Park("The caller's compensation budget ran out. A worker runs the rest.", due_now=True)
        given.token = budget or CancellationToken(config().compensation_budget_seconds)
        source = FailureSource(ledger.failure_source)
        completed = record.forward.succeeded
        given.failure = CommandOperationFailure(
            record.position, completed, not completed, source, ledger.disposition, messages
        )

    with supplying(Supplies(services, CancellationToken())) as given:
        close_open_calls(run)
        unwind(run, ledger.owed(), before_each)


registry.derivers[registry.COMMAND_PREFIX.rstrip(":")] = recovery_flow
