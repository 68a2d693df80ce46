import contextlib

import pytest

from flowx_django import (
    Cancelled,
    FlowCancelled,
    FlowFailed,
    RetryLater,
    StepFailed,
    begin_saga,
    flow,
    gather,
    repair,
    sleep,
    step,
    wait_for,
)
from flowx_django.engine.replay import Replay
from flowx_django.models import FlowInstance
from tests.engine.driving import OPERATOR, drain, raising, undoable


@pytest.fixture
def a(calls):
    return undoable("a", calls)


@pytest.fixture
def fail():
    return raising(StepFailed("no"))


def undone(calls):
    return [call.removeprefix("undo a ") for call in calls if call.startswith("undo a")]


def test_a_scope_unwinds_before_the_except_outside_it(calls, a, fail):
    other = step(lambda n, result: calls.append(f"other {n} {result}"), name="other")
    note = step(lambda text: calls.append(text), name="note")

    @flow
    def saga():
        a(0)
        try:
            with begin_saga() as scope:
                a(1)
                scope.run(a.bind(2), compensate_with=other, label="second")
                scope.on_unwind(note.bind("no forward step"))
                fail()
        except StepFailed:
            note("caught")

    instance = saga.run()
    assert (instance.state, calls[3:]) == ("completed", ["no forward step", "other 2 2", "undo a 1", "caught"])
    assert [outcome.name for outcome in instance.recovery.outcomes][:3] == ["a", "a", "second"]


def test_leaving_without_complete_unwinds(calls, a):
    @flow
    def saga():
        with begin_saga():
            return a(1)

    assert (saga.run().result(), undone(calls)) == (1, ["1"])


@pytest.mark.parametrize(("outer_completes", "expected"), [(False, ["2", "1", "0"]), (True, ["3", "0"])])
def test_complete_hands_undos_outward_until_the_point_of_no_return(calls, a, fail, outer_completes, expected):
    @flow
    def saga():
        a(0)
        with begin_saga() as outer:
            a(1)
            with begin_saga() as inner:
                a(2)
                inner.complete()
            if outer_completes:
                outer.complete()
                a(3)
            fail()

    assert (saga.run().state, undone(calls)) == ("compensated", expected)


def test_a_failed_undo_stops_the_instance_before_the_except_acts(calls, a, fail):
    @flow
    def saga():
        try:
            with begin_saga() as scope:
                a(1)
                scope.run(a.bind(2), compensate_with=fail)
                raise ValueError("original")
        except ValueError:
            a(3)

    instance = saga.run()
    assert (instance.state, instance.failure.message) == ("compensation_failed", "original")
    assert calls == ["a 1", "a 2", "undo a 1"]
    repair.mark_compensated(instance, **OPERATOR)
    assert (drain(instance), calls[3:]) == ("completed", ["a 3"])


def test_an_undo_can_be_a_flow_that_waits_for_days(calls, a, fail):
    @flow
    def take_back(n, result, failure):
        sleep(3 * 86_400)
        return a(f"back {n} {result} {failure.message}")

    @flow
    def saga():
        with begin_saga() as scope:
            a(1)
            scope.run(a.bind(2), compensate_with=take_back)
            fail()

    instance = saga.run()
    assert (drain(instance, after=2 * 86_400), undone(calls)) == ("compensating", [])
    assert (drain(instance, after=86_401), calls[2:]) == ("compensated", ["a back 2 2 no", "undo a 1"])


def test_finished_descendants_are_undone_in_their_own_journals(calls, a, fail):
    @flow
    def nest(depth):
        with begin_saga() as scope:
            a(depth)
            if depth < 30:
                nest(depth + 1)
            scope.complete()

    instance = flow("saga")(lambda: [nest(1), fail()]).run()
    assert (instance.state, undone(calls)) == ("compensated", [str(n) for n in range(30, 0, -1)])
    assert {child.recovery.status for child in instance.descendants.all()} == {"completed"}
    assert {child.state for child in instance.descendants.all()} == {"compensated"}


def test_a_childs_end_reaches_its_parent_as_an_exception(a, fail):
    failing, waiting = flow("failing")(lambda: [a(1), fail()]), flow("waiting")(lambda: wait_for("never"))

    @flow
    def saga():
        with pytest.raises(FlowFailed) as raised:
            failing()
        with pytest.raises(FlowCancelled):
            waiting()
        return type(raised.value.__cause__).__name__

    instance = saga.run()
    instance.held_by().cancel()
    drain()
    assert instance.result() == "StepFailed"


@pytest.mark.parametrize("mend_on", ["parent", "child"])
def test_a_childs_failed_undo_lets_the_parents_others_run(calls, a, fail, mend_on):
    hold = step(lambda: None, name="hold", compensate_with=raising(StepFailed(), name="release"))
    child = flow("child")(lambda: hold())
    instance = flow("saga")(lambda: [a(1), child(), fail()]).run()
    assert (instance.state, undone(calls)) == ("compensation_failed", ["1"])
    assert str(instance.held_by().id) in instance.reason
    repair.mark_compensated(instance if mend_on == "parent" else instance.held_by(), **OPERATOR)
    assert (drain(instance), instance.children.get().state, undone(calls)) == ("compensated", "compensated", ["1"])


def test_a_parent_waits_for_a_child_that_needs_a_person(calls, a, fail):
    doubt = raising(TimeoutError(), name="doubt")
    instance = flow("saga")(lambda: [a(1), gather(doubt.bind(), fail.bind())]).run()
    assert (instance.state, instance.held_by().state, undone(calls)) == ("waiting", "indeterminate", [])
    repair.terminate(instance.held_by(), **OPERATOR)
    assert (drain(instance), undone(calls)) == ("compensated", ["1"])


def test_terminate_ends_unfinished_children_and_undoes_nothing(calls, a):
    child = flow("child")(lambda: [a(2), wait_for("never")])
    instance = flow("saga")(lambda: [a(1), child()]).run()
    repair.terminate(instance, **OPERATOR)
    drain()
    assert (set(FlowInstance.objects.values_list("state", flat=True)), undone(calls)) == ({"terminated"}, [])


def test_gather_returns_results_in_argument_order(a):
    slow = flow("slow")(lambda: [sleep(2), "slow"][1])
    instance = flow("saga")(lambda: [gather(), gather(a.bind(1)), gather(slow.bind(), a.bind(2))]).run()
    drain(after=3)
    assert instance.result() == [[], [1], ["slow", 2]]


def test_gather_waits_for_those_in_flight_and_undoes_each_success(calls, a, fail):
    slow = flow("slow")(lambda: [sleep(2), a(3)])
    instance = flow("saga")(lambda: gather(a.bind(1), fail.bind(), slow.bind())).run()
    assert (instance.state, undone(calls)) == ("waiting", [])
    assert (drain(instance, after=3), undone(calls), instance.failure.type) == ("compensated", ["3", "1"], "StepFailed")


def test_gather_can_return_exceptions(a, fail):
    instance = flow("saga")(
        lambda: [repr(each) for each in gather(fail.bind(), a.bind(1), limit=1, return_exceptions=True)]
    )
    assert instance.run().result() == ["StepFailed('no')", "1"]


def test_a_limit_holds_branches_back_and_a_failure_drops_them(calls, a):
    @flow
    def branch(n):
        a(n)
        assert wait_for("go").payload

    instance = flow("saga")(lambda: gather(*map(branch.bind, range(6)), limit=2)).run()
    branches = list(instance.children.order_by("position"))
    assert sorted(calls) == ["a 0", "a 1"]
    branches[5].signal("go", True)
    branches[0].signal("go", True)
    drain()
    assert calls[2:] == ["a 2"]
    branches[1].signal("go", False)
    drain()
    branches[2].signal("go", True)
    assert (drain(instance), calls[3:]) == ("compensated", ["undo a 1", "undo a 2", "undo a 0"])


@pytest.mark.parametrize("limit", [None, 7])
def test_a_wide_gather_replays_its_parent_a_fixed_number_of_times(calls, a, fail, limit, monkeypatch):
    @flow
    def saga():
        with contextlib.suppress(StepFailed), begin_saga():
            gather(*map(a.bind, range(600)), limit=limit)
            fail()

    plays, play = [], Replay.play
    monkeypatch.setattr(Replay, "play", lambda self: plays.append(self.flow.name) or play(self))
    assert saga.run().state == "completed"
    assert (plays.count("saga"), undone(calls)) == (3, [str(n) for n in reversed(range(600))])


def test_a_cancel_reaches_running_children_before_the_parent_hears_of_it(calls, a):
    child = flow("child")(lambda n: [a(n), wait_for("never")])

    @flow
    def saga():
        a(0)
        try:
            gather(child.bind(1), child.bind(2), limit=1, return_exceptions=True)
        except Cancelled:
            a("handler")
            raise

    instance = saga.run()
    instance.cancel()
    assert drain(instance) == "cancelled"
    assert calls == ["a 0", "a 1", "undo a 1", "a handler", "undo a handler", "undo a 0"]


def test_terminate_calls_off_the_rest_of_a_gathers_unwind(calls, fail):
    @step(effect="idempotent")
    def refund(n):
        calls.append(n)
        raise RetryLater(after=60)

    charge = step(lambda n: n, name="charge", compensate_with=refund)
    instance = flow("saga")(lambda: [gather(*map(charge.bind, range(3))), fail()]).run()
    repair.terminate(instance, **OPERATOR)
    assert (drain(instance, after=100), calls) == ("terminated", [2])


def test_a_descendant_is_refused_the_lock_that_its_ancestor_holds():
    grandchild = flow("grandchild")(lambda: 1)
    child = flow("child")(lambda: grandchild.options(lock="account")())
    instance = flow("saga")(lambda: child()).options(lock="account").run()
    assert (instance.state, "ancestor" in instance.reason) == ("failed", True)


def test_a_gather_that_was_blocked_midway_keeps_every_undo(calls, fail, settings):
    undo = step(lambda n: calls.append(n), name="undo")
    child = flow("child", compensate_with=undo)(lambda n: n)
    settings.FLOWX = {"MAX_JOURNAL_ENTRIES": 2}
    instance = flow("saga")(lambda: [gather(*map(child.bind, range(4))), fail()]).run()
    settings.FLOWX = {}
    repair.retry(instance, **OPERATOR)
    assert (drain(instance), calls) == ("compensated", [3, 2, 1, 0])
