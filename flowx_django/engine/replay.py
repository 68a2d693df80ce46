"""Running a flow's body against its journal. This is the engine as the body's functions see it."""

import inspect
import uuid
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from msgspec import Raw

from flowx_django.codec.failures import Failure
from flowx_django.context import frame, is_interruption
from flowx_django.definitions.calls import Call, Definition, Undo
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.steps import Step
from flowx_django.engine import children, cursor, waits
from flowx_django.engine.arguments import undo_spec
from flowx_django.engine.halts import Abort, Block, Halt
from flowx_django.engine.mail import read_mail
from flowx_django.engine.outcomes import exception_of
from flowx_django.engine.perform import perform
from flowx_django.engine.run import Run
from flowx_django.engine.unwind import unwind, unwind_urgent
from flowx_django.exceptions import Cancelled, InvalidArguments, StepFailed, UnreadableValue, UsageError
from flowx_django.ledger import ROOT, CallSpec, CallType, Entry, Kind, Record
from flowx_django.ledger.entries import NOTHING
from flowx_django.states import Effect, State
from flowx_django.store.tracked import write_status

T = TypeVar("T")
_STEP, _CALLED = CallType.STEP, Kind.CALLED


class Replay:
    halt: BaseException | None = None  # once set, every later call raises it again and journals nothing
    deciding = True  # the user's code is running, not the engine's
    position = 0
    scopes_opened = 0
    _raised: tuple[BaseException, Failure] | None = None

    def __init__(self, run: Run, flow: Flow[..., Any]) -> None:
        self.run = run
        self.flow = flow
        self.records = run.ledger.records
        self.scopes = [ROOT]
        self._patches: dict[str, bool] = {}

    def play(self) -> Any:
        """The body's value, or `NOTHING` if it raised, which the ledger then says."""
        run, flow = self.run, self.flow
        try:
            self.arguments = run.payloads.unpack_arguments(flow.signature, run.row.arguments, False)
            flow.signature.require(self.arguments)
            if unknown := self.arguments.keys() - flow.signature.parameters.keys():
                raise InvalidArguments(f"It no longer has the parameter {min(unknown)!r}.")
        except (UnreadableValue, InvalidArguments) as error:
            raise Block(run.redact(f"The stored arguments don't fit the flow. {error}")) from error
        value, raised = NOTHING, None
        token = frame.set(self)
        try:
            value = (
                self.call(Call(flow.only_step, self.arguments))
                if flow.only_step
                else flow.signature.call(self.arguments)
            )
        except (Exception, Cancelled) as error:
            raised = error
        finally:
            frame.reset(token)
        if self.halt is not None:
            raise self.halt
        if raised is not None and self._interrupts(raised):
            raise raised
        if self.position < run.ledger.length:
            instead = f"raises {run.describe(self._failure(raised))}" if raised else "returns"
            raise cursor.diverged(self.records[self.position], instead)
        if raised is not None:
            run.log(Entry(Kind.UNWINDING, error=self._failure(raised)))
        return value

    def call(self, call: Call[Any], scope: int | None = None, undo: Undo | None = None, label: str = "") -> Any:
        target = call.target
        if isinstance(target, Step):
            record = self._reach(self._spec(call, _STEP, scope, undo, label), target)
            if not record.forward.done:
                self._engine(self._perform, record, target)
        else:
            record = self._reach(self._spec(call, CallType.FLOW, scope, undo, label), target)
            if not record.forward.done:
                self._engine(self._run_children, [(record, call)], None, False)
        return self._outcome(record, target.signature.annotations["return"])

    def gather(self, calls: Sequence[Call[Any]], limit: int | None, return_exceptions: bool) -> list[Any]:
        specs = [
            self._spec(call, CallType.BRANCH if isinstance(call.target, Step) else CallType.FLOW) for call in calls
        ]
        branches = [(self._reach(spec, call.target), call) for spec, call in zip(specs, calls, strict=True)]
        self._engine(self._run_children, branches, limit, return_exceptions)
        failed = [record for record, _ in branches if not record.forward.succeeded]
        # A cancel comes first, and a branch that was only stopped because of another's failure comes last.
        failed.sort(key=lambda record: (not record.forward.interrupted, record.forward.child_state is State.CANCELLED))
        if failed and (failed[0].forward.interrupted or not return_exceptions):
            self._outcome(failed[0], Any)
        return [
            self._outcome(record, call.target.signature.annotations["return"])
            if record.forward.succeeded
            else exception_of(record)
            for record, call in branches
        ]

    def once(self, name: str, function: Callable[[], Any]) -> Any:
        record = self._reach(CallSpec(CallType.ONCE, name, scope=self.scopes[-1], effect=Effect.DATABASE))
        if record.forward.done and "return" not in getattr(function, "__annotations__", ()):
            return self._outcome(record, Any)
        step: Step[..., Any] = Step(
            function if inspect.isfunction(function) else lambda: function(), name=name, effect=Effect.DATABASE
        )
        if not record.forward.done:
            self._engine(self._perform, record, step)
        return self._outcome(record, step.signature.annotations["return"])

    def set_status(self, status: object) -> None:
        tracks = self.flow.tracks
        if tracks is None:
            raise UsageError(
                f"set_status() needs a tracked row: declare flow {self.flow.name!r} with tracks=Tracks(...)."
            )
        cleaned = tracks.clean(status)
        self.once(f"set_status {cleaned}"[:200], partial(write_status, tracks.field, self.run.row, cleaned))

    def now(self) -> datetime:
        moment: datetime = self._value("now", self.run.journal.now)
        return moment

    def new_id(self) -> uuid.UUID:
        made: uuid.UUID = self._value("new_id", uuid.uuid4)
        return made

    def sleep(self, until: timedelta | datetime) -> None:
        record = self._reach_wait(CallType.SLEEP, "sleep", until)
        if not record.forward.done:
            self._engine(waits.sleep, self.run, record)
        self._outcome(record, Any)

    def wait_for(self, names: Sequence[str], timeout: timedelta | datetime | None) -> tuple[str, Any]:
        accepted = self.flow.signals
        if accepted is not None and (refused := [name for name in names if name not in accepted]):
            raise self._halt(
                Block(f"The flow waits for {refused[0]!r}, which isn't in its signals=. Add it, then retry.")
            )
        record = self._reach_wait(CallType.WAIT, ", ".join(sorted(names))[:200], timeout)
        if not record.forward.done:
            self._engine(waits.wait, self.run, record, names)
        payload = self._outcome(record, Any)
        return record.forward.signal, payload

    def patched(self, change: str) -> bool:
        if self.halt is not None:
            raise self.halt
        ledger = self.run.ledger
        if change not in self._patches:
            if change not in ledger.patches and self.position >= ledger.length:
                self.run.log(Entry(Kind.PATCHED, name=change))
            self._patches[change] = change in ledger.patches
        return self._patches[change]

    def open_scope(self) -> int:
        self.scopes_opened += 1
        self.scopes.append(self.scopes_opened)
        return self.scopes_opened

    def on_unwind(self, scope: int, undo: Call[Any], label: str) -> None:
        spec = CallSpec(
            CallType.ON_UNWIND, undo.target.name, scope=scope, undo=undo_spec(self.run, undo, None), label=label
        )
        self._reach(spec, undo.target)

    def complete_scope(self, scope: int) -> None:
        if scope != self.scopes[-1]:
            raise UsageError("saga.complete() was called inside another saga's block. Complete the inner one first.")
        enclosing = self.scopes[-2]
        final = enclosing == ROOT and self.run.row.parent_id is None
        # The point of no return is a boundary: a cancel that came during the last step still undoes the saga.
        interrupted = final and self._is_new() and self._engine(self._look_for_cancel)
        record = self._reach(
            CallSpec(CallType.COMPLETE, "", scope=scope, heir=None if final else enclosing), interrupted=interrupted
        )
        self._outcome(record, Any)
        self.scopes.pop()

    def leave_scope(self, scope: int, error: BaseException | None) -> None:
        self.scopes.remove(scope)
        if error is not None and (not isinstance(error, Exception | Cancelled) or self._interrupts(error)):
            self._halt(error)  # the process is going down, which is no reason to undo anything
        cause = (
            self._failure(error or StepFailed("The saga's block was left without complete()."))
            if self._is_new()
            else None
        )
        self._reach(CallSpec(CallType.UNWIND, "", scope=scope), error=cause)
        self._engine(unwind, self.run, self.run.ledger.owed(scope))

    def forbid(self, action: str) -> None:
        if self.deciding and self.run.stores:
            file = getattr(getattr(self.flow.function, "__code__", None), "co_filename", None)
            raise self._halt(
                Block(
                    f"The flow's body {action} at {cursor.users_line(file)}, which a replay would do again, perhaps "
                    "with another outcome. Move it into a step or a once(), then retry."
                )
            )

    def _spec(
        self, call: Call[Any], type: CallType, scope: int | None = None, undo: Undo | None = None, label: str = ""
    ) -> CallSpec:
        target: Any = call.target
        run, signature = self.run, target.signature
        if len(call.arguments) < len(signature.parameters):
            signature.require(call.arguments)
        # A branch keeps its own undo, in its own journal.
        undo = undo or (None if type is CallType.BRANCH else target.compensate_with)
        return CallSpec(
            type,
            target.name,
            run.payloads.pack_arguments(signature, call.arguments),
            self.scopes[-1] if scope is None else scope,
            target.effect if type is _STEP else None,
            undo_spec(run, undo, call) if undo is not None and (type is not _STEP or self._is_new()) else None,
            label,
            target.sensitive,
        )

    def _interrupts(self, error: BaseException) -> bool:
        """Now, that is. One that a step once failed with is only that step's failure."""
        return is_interruption(error) and not (self._raised and self._raised[0] is error)

    def _is_new(self) -> bool:
        return self.halt is None and self.position >= self.run.ledger.length

    def _reach(self, spec: CallSpec, target: Definition[..., Any] | None = None, **facts: Any) -> Record:
        """The record at the body's next position, which is journaled now if the body hasn't been here before."""
        if self.halt is not None:
            raise self.halt
        position, run = self.position, self.run
        try:
            if position < run.ledger.length:
                cursor.require_match(self.records[position], spec, target)
            else:
                if spec.type is not CallType.UNWIND:
                    run.require_room()
                run.log(Entry(_CALLED, position, call=spec, **facts), spec.name)
        except Halt as halt:
            raise self._halt(halt) from None
        self.position += 1
        return self.records[position]

    def _reach_wait(self, type: CallType, name: str, until: timedelta | datetime | None) -> Record:
        if not self.run.stores:
            raise UsageError(f"(flowx.E1017) The ephemeral flow {self.flow.name!r} can't wait. Make it durable.")
        if isinstance(until, timedelta):
            until = self._engine(self.run.journal.now) + until if self._is_new() else None
        return self._reach(CallSpec(type, name, scope=self.scopes[-1], until=until))

    def _value(self, name: str, make: Callable[[], object]) -> Any:
        value = self.run.payloads.pack(self._engine(make), Any, name) if self._is_new() else NOTHING
        return self._outcome(self._reach(CallSpec(CallType.VALUE, name, scope=self.scopes[-1]), value=value), Any)

    def _engine(self, work: Callable[..., T], *args: Any) -> T:
        """Whatever stops the engine's own code stops the body for good."""
        if self.halt is not None:
            raise self.halt
        self.deciding = False
        try:
            return work(*args)
        except Exception as error:
            raise self._halt(Abort(error)) from None
        except BaseException as halt:
            self._halt(halt)
            raise
        finally:
            self.deciding = True

    def _halt(self, halt: BaseException) -> BaseException:
        self.halt = self.halt or halt
        return self.halt

    def _perform(self, record: Record, step: Step[..., Any]) -> None:
        progress = record.forward
        if progress.effect is not step.effect:
            raise cursor.diverged(
                record, f"has changed its effect from {progress.effect} to {step.effect} while it was under way"
            )
        perform(self.run, record, progress, step)
        if self.run.ledger.urgent:
            unwind_urgent(self.run)

    def _run_children(self, branches: list[tuple[Record, Call[Any]]], limit: int | None, keep_going: bool) -> None:
        run = self.run
        if fresh := [(record, call) for record, call in branches if not (record.forward.done or record.forward.child)]:
            if run.journal.news:
                read_mail(run)
            if run.interruption():
                for record, _ in fresh:
                    run.log(Entry(Kind.FAILED, record.position, interrupted=True))
            else:
                children.start(run, fresh, False, limit, keep_going)
        children.join(run, [record for record, _ in branches], undo=False)

    def _look_for_cancel(self) -> bool:
        self.run.journal.flush()
        if self.run.journal.news:
            read_mail(self.run)
        return self.run.interruption() is not None

    def _outcome(self, record: Record, annotation: Any) -> Any:
        progress = record.forward
        if not progress.succeeded:
            error = exception_of(record)
            if progress.error and progress.error.is_a(error.__class__):
                self._raised = error, progress.error
            raise error
        if progress.unstorable:
            advice = "The step is not repeated, and its undo is still owed. Resolve it with its result, or unwind."
            raise self._halt(Block(f"{self.run.redact(progress.unstorable.message)} {advice}"))
        value: Raw = progress.value
        try:
            return None if value is NOTHING else self.run.payloads.unpack(value, annotation)
        except UnreadableValue as error:
            raise self._halt(
                Block(self.run.redact(f"The result of {record.call.name!r} can't be read. {error}"))
            ) from None

    def _failure(self, error: BaseException) -> Failure:
        """A step's exception that the body let through keeps the step's name and traceback."""
        if self._raised and self._raised[0] is error:
            return self._raised[1]
        return self.run.payloads.failure(error)
