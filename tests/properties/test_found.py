"""Each fault that the search has found, as a plain test."""

import pytest

from flowx_django import (
    Happened,
    NotHappened,
    RepairRefused,
    RetryLater,
    RetryPolicy,
    StepFailed,
    current_step,
    flow,
    repair,
    sleep,
    step,
)
from flowx_django.clock import DatabaseNow
from flowx_django.definitions import registry
from flowx_django.models import FlowInstance
from tests.properties.cases import Act, Case, Child, Event
from tests.properties.person import BY
from tests.properties.simulation import simulate


@pytest.fixture(autouse=True)
def _own_definitions():
    with registry.isolated():
        yield


def be_overtaken(flowx):
    """In a step: its lease runs out, and another worker does all that it can before this one goes on."""
    FlowInstance.objects.filter(pk=current_step().instance_id).update(due_at=DatabaseNow(-1))
    flowx.drain()


def fresh(instance):
    return FlowInstance.objects.get(pk=instance.pk)


def test_a_late_exception_does_not_prove_that_nothing_happened(flowx):
    @step
    def wire() -> None:
        be_overtaken(flowx)
        raise TimeoutError

    instance = flow(lambda: wire(), name="found.wire").start()
    flowx.finish()
    assert (fresh(instance).state, flowx.calls) == ("indeterminate", ["wire"])


@pytest.mark.parametrize("stop", [FlowInstance.cancel, repair.unwind])
def test_a_parent_is_not_stranded_when_it_is_stopped_as_its_child_ends(flowx, stop):
    @step
    def last() -> None:
        stop(fresh(parent), **BY)
        FlowInstance.objects.filter(pk=parent.pk).update(due_at=DatabaseNow(60))  # no worker is free for it yet

    child = flow(lambda: last(), name="found.child")
    parent = flow(lambda: child(), name="found.parent").start()
    flowx.finish()
    assert fresh(parent).has_ended


@pytest.fixture
def disputed(flowx):
    """A flow whose step fails in doubt, and then reports that it happened while its undo is still owed."""

    @step(effect="idempotent")
    def recall(result: str | None) -> None:
        pass

    @step(compensate_with=recall, compensate_in_doubt=True)
    def wire() -> str:
        be_overtaken(flowx)
        return "wire-1"

    flowx.stub(recall, RetryLater(after=60), times=1)
    return flow(lambda: wire(), name="found.wire")


def test_a_late_result_does_not_double_an_undo_that_is_still_owed(flowx, disputed):
    instance = disputed.start()
    flowx.drain()
    repair.resolve(fresh(instance), Happened(), **BY)
    flowx.finish()
    recalled = [attempt.arguments for attempt in flowx.attempts_of("recall") if not attempt.error]
    assert (fresh(instance).state, recalled) == ("compensated", [{"result": "wire-1"}])
    assert fresh(instance).recovery.status == "completed"


def test_late_results_of_an_idempotent_step_are_one_effect_with_one_undo(flowx):
    @step
    def pay_back(result: str | None) -> None:
        pass

    @step(effect="idempotent", retry=RetryPolicy(2, delay=0), compensate_with=pay_back, compensate_in_doubt=True)
    def collect() -> str:
        be_overtaken(flowx)
        return "ch_1"

    flowx.stub(pay_back, RetryLater(after=60), times=1)
    instance = flow(lambda: collect(), name="found.collect").start()
    flowx.drain()
    while fresh(instance).state == "indeterminate":
        repair.resolve(fresh(instance), Happened(), **BY)
    flowx.finish()
    assert [attempt.arguments for attempt in flowx.attempts_of(pay_back) if not attempt.error] == [{"result": "ch_1"}]


def test_a_person_hears_of_an_undo_that_lands_after_another_took_its_place():
    """Two frozen workers wake in the order in which they froze, which takes the simulation's threads."""
    frozen = (Event(0, "go_stale", 7, "before"), Event(0, "go_stale", 999, "before"))
    broken, story = simulate(Case((Act(undo="external", compensate_in_doubt=True),), frozen))
    assert not broken, story


def test_a_person_hears_of_a_second_late_success_when_the_first_completed_the_step():
    frozen = (Event(0, "go_stale", 13, "before"), Event(0, "go_stale", 999, "before"))
    broken, story = simulate(Case((Act(undo="idempotent", reconcile="answers"),), frozen))
    assert not broken, story


@pytest.mark.parametrize("second_attempt", ["work", "refuse"])
def test_a_verdict_that_the_first_attempt_bears_out_is_undone_whatever_the_second_reports(second_attempt):
    frozen = (Event(0, "go_stale", 9, "before"), Event(0, "go_stale", 12, "before"))
    child = Child((Act(undo="idempotent", reconcile="answers", script=("work", second_attempt)),))
    broken, story = simulate(Case((child,), frozen, fails_at_end=True))
    assert not broken, story


def test_a_person_is_asked_about_the_undo_of_a_stray_effect_before_they_could_record_that_effect():
    frozen = (Event(0, "go_stale", 10, "before"), Event(0, "go_stale", 11, "after"), Event(0, "go_stale", 14, "before"))
    act = Act(undo="external", script=("raise_after", "raise_after"), retries=True)
    broken, story = simulate(Case((act,), frozen, fails_at_end=True, order=2))
    assert not broken, story


def test_a_late_result_does_not_start_a_second_undo_flow_beside_the_first(flowx):
    @step(effect="idempotent", compensate_with=flow(lambda: sleep(60), name="found.return"))
    def collect() -> None:
        if current_step().attempt == 1:
            be_overtaken(flowx)

    @flow("found.collect")
    def order() -> None:
        collect()
        raise StepFailed

    instance = order.start()
    flowx.drain()
    with pytest.raises(RepairRefused, match=r"found\.return"):
        repair.resolve(fresh(instance), Happened(), **BY)
    flowx.finish()
    repair.resolve(fresh(instance), NotHappened(), **BY)
    flowx.finish()
    assert (fresh(instance).state, instance.children.count()) == ("compensated", 1)


def test_terminating_a_child_takes_its_dispute_from_its_parent(flowx, disputed):
    parent = flow(lambda: disputed(), name="found.parent").start()
    flowx.drain()
    assert fresh(parent).state == "indeterminate"
    repair.terminate(parent.children.get(), **BY)
    flowx.finish()
    assert fresh(parent).state == "failed"


def test_an_undo_gets_the_result_though_its_step_has_a_parameter_of_that_name(flowx):
    @step
    def withdraw(result: str) -> None:
        pass

    @step(compensate_with=withdraw)
    def publish(result: str = "a draw") -> str:
        return "post-1"

    @flow("found.publish")
    def announce() -> None:
        publish()
        raise StepFailed

    announce.run()
    assert flowx.attempts_of(withdraw)[0].arguments == {"result": "post-1"}
