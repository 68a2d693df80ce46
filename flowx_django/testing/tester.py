"""`FlowTester`: this process as the only worker, with the clock, the steps and its own death in the test's hands."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any, Self
from unittest.mock import patch

from flowx_django import clock
from flowx_django.context import current_step
from flowx_django.definitions import registry
from flowx_django.definitions.inputs import Duration, as_duration
from flowx_django.definitions.steps import Step
from flowx_django.exceptions import InvalidArguments, UsageError
from flowx_django.store.database import Database
from flowx_django.testing import commits, stubs, timers
from flowx_django.testing.attempts import Attempt
from flowx_django.testing.seams import Point, Seams, SimulatedCrash, When, real_invoke
from flowx_django.testing.stubs import UNSET, Stub
from flowx_django.testing.sweep import Outcome, Sweep
from flowx_django.testing.targets import scenario_of, step_of
from flowx_django.worker.loop import Shift
from flowx_django.worker.scan import scan


class FlowTester:
    """A context manager. A step is given as itself or by name, and a command's operation as its class or method."""

    def __init__(self) -> None:
        self.attempts: list[Attempt] = []
        self._stubs: dict[str, list[Stub]] = {}
        self._stubbed: Counter[str] = Counter()
        self._crashes: Counter[tuple[When, str]] = Counter()
        self._crashes_at: Callable[[Point], bool] = self._was_asked_for
        self._failed_assertions: list[AssertionError] = []
        self._seams = Seams(self._reach, self._invoke)
        self._stack: ExitStack | None = None

    def __enter__(self) -> Self:
        if self._stack is not None:
            raise UsageError("This FlowTester is in use already. The `flowx` fixture needs no `with`.")
        with ExitStack() as stack:
            self._seams.install(stack)
            commits.run_hooks_at_commit(stack)
            stack.enter_context(timers.movable_clock())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, cls: type[BaseException] | None, *error: object) -> None:
        self._require_open().close()
        self._stack = None
        if cls is None:
            self._raise_failed_assertion()
            for when, name in +self._crashes:
                raise AssertionError(f"crash_{when}({name}) never happened, because that step wasn't reached.")

    @property
    def calls(self) -> list[str]:
        """The names of the steps and undos that were entered, in order, once for each attempt."""
        return [attempt.name for attempt in self.attempts]

    def attempts_of(self, step: object) -> list[Attempt]:
        name = step_of(step).name
        return [attempt for attempt in self.attempts if attempt.step.name == name]

    def drain(self, *, recover: bool = True) -> None:
        """Run everything that is due, on every queue. Without `recover`, stop at a crash."""
        self._require_open()
        while True:
            self._seams.expire_leases()
            try:
                if not Shift().work(sorted(scan(Database(), grace=0))):
                    break
            except SimulatedCrash:
                if not recover:
                    break
        self._raise_failed_assertion()

    def advance(self, delta: Duration = 0, **units: float) -> None:
        """Let time pass, as in `advance(days=3)`. Each timer on the way fires at its own time."""
        span = as_duration(delta, "advance()'s delta") + timedelta(**units)
        if span < timedelta():
            raise InvalidArguments(f"advance() can't go back in time, as {span} would.")
        timers.advance(span, self.drain)

    def finish(self) -> None:
        """Let time pass until every instance has ended, or waits for a signal or a person."""
        timers.exhaust(self.drain)

    def stub(
        self, step: object, outcome: Any = UNSET, *, returns: Any = UNSET, raises: Any = UNSET, times: int | None = None
    ) -> None:
        """Replace a step's or an undo's function with a value, an exception or a function, `times` times or always."""
        self._require_open()
        found = step_of(step)
        answer = stubs.answer_for(found.signature, outcome, returns, raises)
        self._stubs.setdefault(found.name, []).append(Stub(answer, None if times is None else _count(times)))

    def stub_reconcile(self, step: object, outcome: Any) -> None:
        """Replace a step's `reconcile` function with a verdict, an exception or a function."""
        found = step_of(step)
        if found.reconcile is None:
            raise InvalidArguments(f"Step {found.name!r} has no reconcile= to stub.")
        answer = stubs.answer_for(found.reconcile, outcome)
        self._require_open().enter_context(patch.object(found.reconcile, "call", answer))

    def crash_before(self, step: object, *, times: int = 1) -> None:
        """Die when the attempt has been recorded and the step not yet entered."""
        self._arm("before", step, times)

    def crash_after(self, step: object, *, times: int = 1) -> None:
        """Die when the step has had its effect and the outcome not yet been recorded."""
        self._arm("after", step, times)

    def crash_everywhere(
        self,
        subject: object,
        /,
        *args: Any,
        invariant: Callable[..., object] | None = None,
        reset: Callable[[], object] | None = None,
        signals: Mapping[str, object] | None = None,
        fail_steps: bool = False,
        resolve: bool = True,
        within: Duration | None = None,
        **kwargs: Any,
    ) -> list[Outcome]:
        """Run a flow, a command or a function once for each crash point, recover it, and call `invariant`.

        Each run begins from the present database, and is rolled back. `reset` does the same for anything outside it.
        `fail_steps` repeats it all with each step refusing in turn. `resolve` answers the doubts that a crash
        leaves, as a person would. `within` limits the time that passes, for a flow that never ends.
        """
        self._require_open()
        settle = self.finish if within is None else lambda: self.advance(within)
        scenario = scenario_of(subject, args, kwargs, signals or {})
        return Sweep(self, scenario, settle, invariant, reset, resolve).run(fail_steps)

    @contextmanager
    def _trial(self, crashes_at: Callable[[Point], bool]) -> Iterator[list[Attempt]]:
        """One run of a sweep, which leaves the database, the clock and this tester as it found them."""
        stand_ins: dict[str, Any] = {
            "attempts": [],
            "_stubs": {name: list(given) for name, given in self._stubs.items()},
            "_stubbed": self._stubbed.copy(),
            "_crashes_at": crashes_at,
        }
        with commits.rolled_back(), patch.object(clock, "offset", clock.offset), patch.multiple(self, **stand_ins):
            yield self.attempts

    def _require_open(self) -> ExitStack:
        if self._stack is None:
            raise UsageError(
                "A FlowTester works only inside `with FlowTester() as flowx:`, or after "
                "`self.enterContext(FlowTester())` in setUp()."
            )
        return self._stack

    def _arm(self, when: When, step: object, times: int) -> None:
        self._require_open()
        self._crashes[when, step_of(step).name] += _count(times)

    def _was_asked_for(self, point: Point) -> bool:
        if point.step is None or not self._crashes[point.when, point.step.name]:
            return False
        self._crashes[point.when, point.step.name] -= 1
        return True

    def _reach(self, point: Point) -> None:
        if self._crashes_at(point):
            raise self._seams.crash(point)

    def _invoke(self, step: Step[..., Any], arguments: dict[str, Any]) -> Any:
        if registry.find_step(step.name) is not step:  # a once() or set_status()
            return real_invoke(step, arguments)
        attempt = Attempt(step, arguments, current_step())
        self.attempts.append(attempt)
        stub = stubs.pick(self._stubs.get(step.name, []), self._stubbed[step.name])
        self._stubbed[step.name] += bool(stub and stub.times)
        try:
            attempt.result = stub.answer(arguments) if stub else real_invoke(step, arguments)
        except BaseException as error:
            attempt.error = error
            if stub and isinstance(error, AssertionError):
                self._failed_assertions.append(error)
            raise
        return attempt.result

    def _raise_failed_assertion(self) -> None:
        """The engine took it for the step's failure, but it is the test's."""
        failed, self._failed_assertions = self._failed_assertions, []
        if failed:
            raise failed[0]


def _count(times: int) -> int:
    if type(times) is not int or times < 1:
        raise InvalidArguments(f"times= must be a whole number, 1 or more, not {times!r}.")
    return times
