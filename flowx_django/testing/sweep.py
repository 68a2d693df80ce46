"""`crash_everywhere`: one clean run finds the crash points, then each gets a run of its own."""

import inspect
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TYPE_CHECKING

from flowx_django import clock, repair
from flowx_django.exceptions import StepFailed, UsageError
from flowx_django.models import FlowInstance
from flowx_django.states import Profile, State
from flowx_django.store.lease import Lease
from flowx_django.testing.attempts import Attempt, verdict
from flowx_django.testing.report import calls_text, journal_text
from flowx_django.testing.seams import Point, SimulatedCrash
from flowx_django.testing.targets import Scenario

if TYPE_CHECKING:
    from flowx_django.testing.tester import FlowTester

# Between points. Due work is taken oldest first, so no ties means the same order on every run.
TICK = timedelta(milliseconds=1)


class CrashTestFailed(AssertionError):
    """Its message has the crash point, the calls and the journals."""


@dataclass(frozen=True)
class Place:
    """A point as it is known from run to run, where instances have other ids."""

    instance: str
    point: str
    occurrence: int

    def __str__(self) -> str:
        return f"{self.point}{f' (time {self.occurrence})' if self.occurrence > 1 else ''} in {self.instance}"


@dataclass(frozen=True)
class Outcome:
    """One run of a sweep."""

    crash: str | None  # none in a clean run
    refusing: str | None  # the step that `fail_steps` made fail
    state: str | None  # none if the crash came before any instance was stored
    calls: list[str]
    needed_person: bool


class _Trial:
    """Follows one run from point to point, and says when it has come to its crash."""

    def __init__(self, crash: Place | None, refusing: str | None) -> None:
        self.crash, self.refusing = crash, refusing
        self.passed: list[Place] = []
        self.instances: dict[str, str] = {}  # names by id, in order of appearance
        self.attempts: list[Attempt] = []
        self.watching = True
        self._counts: Counter[Place] = Counter()
        self._names: Counter[str] = Counter()

    def crashes_at(self, point: Point) -> bool:
        if point.lease is None or not self.watching:
            return False
        clock.offset += TICK
        first = Place(self._name(point.lease), str(point), 1)
        self._counts[first] += 1
        self.passed.append(replace(first, occurrence=self._counts[first]))
        return self.passed[-1] == self.crash

    def title(self) -> str:
        refusal = f", with {self.refusing!r} refusing" if self.refusing else ""
        return f"Crash {self.crash}{refusal}" if self.crash else f"With no crash{refusal}"

    def _name(self, lease: Lease) -> str:
        row = lease.row
        if row.id not in self.instances:
            parent = self.instances.get(str(row.parent_id))
            name = f"{parent} > {row.flow_name} at {row.position}" if parent else row.flow_name
            self._names[name] += 1
            self.instances[row.id] = name if self._names[name] == 1 else f"{name} #{self._names[name]}"
        return self.instances[row.id]


@dataclass
class Sweep:
    tester: "FlowTester"
    scenario: Scenario
    settle: Callable[[], None]
    invariant: Callable[..., object] | None
    reset: Callable[[], object] | None
    resolve: bool

    def run(self, fail_steps: bool) -> list[Outcome]:
        clean, outcomes = self._sweep(None)
        forward = [attempt.step.name for attempt in clean.attempts if not attempt.context.compensating_for]
        for name in dict.fromkeys(forward) if fail_steps else ():
            outcomes += self._sweep(name)[1]
        return outcomes

    def _sweep(self, refusing: str | None) -> tuple[_Trial, list[Outcome]]:
        clean = _Trial(None, refusing)
        outcomes = [self._try(clean)]
        if not clean.passed:
            raise UsageError(
                "crash_everywhere() found no journaled flow or command to crash. A function that it is given must "
                f"start or run one, and nothing is recovered under the profile {Profile.EPHEMERAL.value!r}."
            )
        return clean, outcomes + [self._try(_Trial(place, refusing)) for place in clean.passed]

    def _try(self, trial: _Trial) -> Outcome:
        if self.reset:
            self.reset()
        with self.tester._trial(trial.crashes_at) as trial.attempts:
            if trial.refusing:
                self.tester._stubs.pop(trial.refusing, None)
                self.tester.stub(trial.refusing, StepFailed("Refused by crash_everywhere()."))
            returned = None
            with suppress(SimulatedCrash):
                returned = self.scenario.begin()
            self.settle()
            needed_person = False
            while self.resolve and self._answer_doubts(trial):
                needed_person = True
                self.settle()
            trial.watching = False
            subject = _subject(trial, returned)
            self._judge(trial, subject)
            return Outcome(
                crash=str(trial.crash) if trial.crash else None,
                refusing=trial.refusing,
                state=subject.state if subject else None,
                calls=self.tester.calls,
                needed_person=needed_person,
            )

    def _answer_doubts(self, trial: _Trial) -> bool:
        for instance in _instances(trial):
            asked = repair.question(instance, instance.ledger())
            if asked is None or asked.subject not in (repair.Subject.STEP, repair.Subject.UNDO):
                continue
            if answer := verdict(trial.attempts, asked.idempotency_key):
                repair.resolve(instance, answer, by="crash_everywhere", reason="The test saw what the step did.")
                return True
        return False

    def _judge(self, trial: _Trial, subject: FlowInstance | None) -> None:
        for instance in _instances(trial):
            if instance.state == State.BLOCKED:
                raise _failure(
                    trial,
                    f"{instance.flow_name} is blocked. A body must make the same calls each time that it is run: "
                    "take random values, the time and anything else that changes from once(), now() or new_id().",
                )
        if trial.crash and trial.crash not in trial.passed:
            raise _failure(
                trial,
                "This run never came to that point, though the clean run did. Either a body isn't deterministic, or "
                "something outside the database is carried from run to run, which reset= should clear.",
            )
        if self.invariant is None or (subject is None and self.scenario.acts_only_in_flow):
            return
        try:
            held = self.invariant(*([subject] if inspect.signature(self.invariant).parameters else []))
        except Exception as error:
            carried = "" if self.reset else " If an earlier run left this behind in a fake or a mock, give reset=."
            raise _failure(trial, f"The invariant raised {error!r}.{carried if trial.crash else ''}") from error
        if held is not None and not held:
            raise _failure(trial, f"The invariant returned {held!r}.")


def _instances(trial: _Trial) -> list[FlowInstance]:
    return list(FlowInstance.objects.filter(pk__in=trial.instances).order_by("created_at", "id"))


def _subject(trial: _Trial, returned: object) -> FlowInstance | None:
    """The instance that the scenario returned or, failing that, the first that it ran."""
    if isinstance(returned, FlowInstance):
        returned.refresh_from_db()
        return returned
    first: FlowInstance | None = FlowInstance.objects.filter(pk__in=list(trial.instances)[:1]).first()
    return first


def _failure(trial: _Trial, problem: str) -> CrashTestFailed:
    parts = [f"{trial.title()}.\n{problem}", calls_text(trial.attempts), *map(journal_text, _instances(trial))]
    return CrashTestFailed("\n\n".join(parts))
