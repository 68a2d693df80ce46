from datetime import timedelta

import pytest
from django.db import transaction

from flowx_django import (
    Cancelled,
    DeadlineExceeded,
    FlowCancelled,
    FlowEnded,
    InvalidArguments,
    SignalTimeout,
    begin_saga,
    flow,
    now,
    sleep,
    step,
    wait_for,
)
from flowx_django.models import FlowInstance
from flowx_django.store.lease import Lease
from tests.engine.driving import drain, undoable


def test_timers_fire_on_time_and_not_when_woken_early():
    instance = (
        flow("saga")(lambda: [sleep(timedelta(hours=1)), sleep(now() + timedelta(hours=1))]).options(delay=100).start()
    )
    for wait, state in [(90, "pending"), (20, "waiting"), (3_601, "waiting"), (3_590, "waiting")]:
        instance.signal("noise")
        assert drain(instance, after=wait) == state
    assert drain(instance, after=11) == "completed"


def test_signals_are_kept_in_order_and_deduplicated():
    @flow(signals=["paid", "refused", "other"])
    def saga():
        return [(got.name, got.payload) for got in (wait_for("paid", "refused") for _ in range(3))]

    instance = saga.start()
    instance.signal("other")
    instance.signal("refused", (1,), key="a")
    instance.signal("refused", "again", key="a")
    instance.signal("paid", 2)
    assert drain(instance) == "waiting"
    instance.signal("paid", 3, key="b")
    drain()
    assert instance.result() == [("refused", (1,)), ("paid", 2), ("paid", 3)]
    assert [message.name for message in instance.inbox.filter(consumed=False)] == ["other"]
    instance.signal("paid", 3, key="b")
    with pytest.raises(FlowEnded):
        instance.signal("paid")
    with pytest.raises(InvalidArguments, match="'payed'"):
        instance.signal("payed")


@pytest.mark.parametrize(("sent_after", "result"), [(9, "in time"), (11, "timed out")])
def test_a_signal_wins_if_it_came_before_the_timeout_however_late_the_worker(sent_after, result, monkeypatch):
    @flow
    def saga():
        try:
            return wait_for("paid", timeout=10).payload
        except SignalTimeout:
            sleep(1)
            return "timed out"

    instance = saga.run()
    monkeypatch.setattr("flowx_django.clock.offset", timedelta(seconds=sent_after))
    instance.signal("paid", "in time")
    drain(after=100)
    drain(after=2)
    assert instance.result() == result


def test_a_signal_or_cancel_that_is_rolled_back_was_never_sent():
    instance = flow("saga")(lambda: wait_for("go").name).run()
    with transaction.atomic():
        instance.signal("go")
        instance.cancel()
        transaction.set_rollback(True)
    assert drain(instance) == "waiting"


def test_the_scan_delivers_a_signal_whose_sender_died_after_its_commit():
    instance = flow("saga")(lambda: wait_for("go").name).run()
    with transaction.atomic():  # under the test's transaction, its commit hook never runs
        instance.signal("go")
    assert drain(instance) == "completed"


@pytest.mark.parametrize(
    ("wake", "state"),
    [(lambda it: it.signal("go"), "completed"), (lambda it: it.cancel(), "cancelled")],
)
def test_a_wake_up_that_lands_while_the_instance_is_parking_is_not_lost(wake, state, monkeypatch):
    def wake_then_release(lease, rest):
        monkeypatch.undo()
        wake(instance)
        lease.release(rest)

    instance = flow("saga")(lambda: wait_for("go").name).start()
    monkeypatch.setattr(Lease, "release", wake_then_release)
    assert drain(instance) == state


def test_a_child_that_ends_while_its_parent_is_parking_wakes_it(monkeypatch):
    def end_child_then_release(lease, rest):
        monkeypatch.undo()
        instance.children.get().signal("go")
        drain()
        lease.release(rest)

    child = flow("child")(lambda: wait_for("go").name)
    instance = flow("saga")(lambda: child()).run()
    instance.signal("noise")
    monkeypatch.setattr(Lease, "release", end_child_then_release)
    assert drain(instance) == "completed"


def test_a_second_cancel_during_the_refund_changes_nothing(calls):
    @step
    def refund():
        calls.append("refund")
        FlowInstance.objects.get().cancel()

    a, charge = undoable("a", calls), step(lambda: None, name="charge", compensate_with=refund)
    instance = flow("saga")(lambda: [a(), charge(), wait_for("never")]).run()
    instance.cancel()
    assert (drain(instance), calls) == ("cancelled", ["a", "refund", "undo a"])


@pytest.mark.parametrize("effect", ["external", "database"])
@pytest.mark.parametrize("in_scope", [False, True])
def test_a_cancel_during_a_step_stops_the_next_boundary(calls, effect, in_scope):
    a = undoable("a", calls, effect)
    cancel = step(lambda: FlowInstance.objects.get().cancel(), name="cancel", effect=effect)

    @flow
    def saga():
        with begin_saga() as scope:
            a(1)
            cancel()
            if in_scope:
                a(2)
            scope.complete()

    instance = saga.run()
    assert (instance.state, calls) == ("cancelled", ["a 1", "undo a 1"])
    with pytest.raises(FlowCancelled):
        instance.result()
    assert instance.cancel() is False


def test_a_cancel_before_the_start_runs_nothing(calls):
    instance = flow("saga")(lambda: calls.append("body")).start()
    assert instance.cancel()
    assert (drain(instance), calls) == ("cancelled", [])


def test_a_caught_cancel_is_raised_once_and_at_the_same_place_on_replay(calls):
    a = undoable("a", calls)

    @flow
    def saga():
        a(1)
        try:
            wait_for("never")
        except Cancelled:
            sleep(5)
            return a(2)

    instance = saga.run()
    instance.cancel()
    drain()
    instance.cancel()
    drain(after=6)
    assert (instance.result(), calls) == (2, ["a 1", "a 2"])


def test_a_deadline_reaches_children_and_undos_ignore_it(calls):
    a = undoable("a", calls)
    slow_undo = flow("slow_undo")(lambda: [sleep(100), a("undone slowly")])
    child = flow("child")(lambda: [a(2), sleep(1_000)])

    @flow(deadline=60)
    def saga():
        with begin_saga() as scope:
            scope.run(a.bind(1), compensate_with=slow_undo)
            child()

    instance = saga.run()
    assert drain(instance, after=59) == "waiting"
    assert drain(instance, after=2) == "compensating"
    instance.cancel()
    assert (drain(instance, after=101), calls[2:]) == ("cancelled", ["undo a 2", "a undone slowly"])
    assert instance.failure.is_a(DeadlineExceeded)


def test_a_lock_is_held_through_waits_and_the_unwind_in_start_order(calls):
    a = undoable("a", calls)
    slow_undo = flow("slow_undo")(lambda: sleep(10))

    @flow
    def saga(n):
        with begin_saga() as scope:
            scope.run(a.bind(n), compensate_with=slow_undo)
            wait_for("go")
            scope.complete()

    first, second, third, fourth = (saga.options(lock="account:9").start(n) for n in range(4))
    saga.options(lock="account:10").options(key="free").start("free")
    assert (drain(third), calls) == ("pending", ["a 0", "a free"])
    assert (third.held_by(), str(first.id) in third.reason) == (first, True)
    second.cancel()
    first.cancel()
    assert (drain(first), drain(second), len(calls)) == ("compensating", "cancelled", 2)
    assert (drain(fourth, after=11), calls[2:]) == ("pending", ["a 2"])
    third.signal("go")
    assert (drain(fourth), calls[3:]) == ("waiting", ["a 3"])
