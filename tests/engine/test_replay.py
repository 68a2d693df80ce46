import contextlib

import pytest
from celery import shared_task

from flowx_django import RetryLater, StepFailed, begin_saga, flow, new_id, now, once, patched, repair, sleep, step
from flowx_django.definitions import registry
from flowx_django.engine.rehearsal import rehearse
from flowx_django.models import FlowInstance, JournalEntry
from tests.engine.driving import OPERATOR, drain, raising, undoable
from tests.testapp.models import Ticket


def deploy(body, **options):
    registry.flows.pop("saga", None)
    return flow("saga", **options)(body)


def test_recorded_values_are_the_same_on_replay(calls):
    @flow
    def saga():
        calls.append((now(), new_id(), once("ticket", lambda: Ticket.objects.create()).pk))
        sleep(1)

    assert drain(saga.run(), after=2) == "completed"
    assert (len(calls), len(set(calls)), Ticket.objects.count()) == (2, 1, 1)


@pytest.mark.parametrize(
    ("changed", "names"),
    [
        (lambda a, b: [b(), a(1), sleep(1)], "has step 'a', but the code calls step 'b'"),
        (lambda a, b: [a(2), b(), sleep(1)], "another value for 'n'"),
        (lambda a, b: [a(1)], "has step 'b', but the code returns"),
        (lambda a, b: [a(1), 1 / 0], "but the code raises ZeroDivisionError"),
    ],
)
def test_a_deploy_that_disagrees_blocks_until_it_is_reverted(calls, changed, names):
    a, b = undoable("a", calls), undoable("b", calls)

    def original():
        return [a(1), b(), sleep(1)]

    instance = deploy(original).run()
    assert rehearse(instance) == []
    deploy(lambda: changed(a, b))
    assert names in rehearse(instance)[0]
    assert (drain(instance, after=2), calls) == ("blocked", ["a 1", "b"])
    assert names in instance.reason
    deploy(original)
    repair.retry(instance, **OPERATOR)
    assert (drain(instance), calls) == ("completed", ["a 1", "b"])


def test_patched_is_false_only_for_instances_that_had_passed(calls):
    a = undoable("a", calls)
    old = deploy(lambda: [a(), sleep(1)]).run()
    new = deploy(lambda: [patched("extra") and a(0), a(), sleep(1), patched("extra"), patched("later")][3:]).run()
    drain(after=2)
    assert (old.result(), new.result()) == ([False, True], [True, True])


def test_versions_run_side_by_side_and_a_start_takes_the_highest():
    first = flow("saga")(lambda: [sleep(1), "one"][1])
    old = first.run()
    flow("saga", version=2)(lambda: "two")
    new = first.start()
    drain(after=2)
    assert (old.result(), new.result(), new.version) == ("one", "two", 2)


def test_an_unknown_flow_is_left_for_a_worker_that_knows_it():
    unknown = [deploy(lambda: 1).start() for _ in range(3)]
    known = flow("other")(lambda: 2).start()
    del registry.flows["saga"]
    assert drain(known) == "completed"
    assert [drain(instance) for instance in unknown] == ["pending"] * 3
    drain(after=301)
    assert FlowInstance.objects.stuck().count() == 3
    deploy(lambda: 1)
    assert [drain(instance) for instance in unknown] == ["completed"] * 3


def test_a_flow_whose_code_is_gone_unwinds_from_its_journal(calls):
    a = undoable("a", calls)
    instance = deploy(lambda: [a(1), a(2), sleep(1)]).run()
    del registry.flows["saga"]
    drain(instance, after=2)
    repair.unwind(instance, **OPERATOR)
    assert (drain(instance), calls[2:]) == ("compensated", ["undo a 2", "undo a 1"])


def test_an_undo_whose_code_is_gone_stays_owed(calls):
    a, fail = undoable("a", calls), raising(StepFailed())
    instance = deploy(lambda: [a(), sleep(1), fail()]).run()
    undo = registry.steps.pop("undo_a")
    assert rehearse(instance) == ["The undo 'undo_a' of 'a' is missing."]
    assert drain(instance, after=2) == "compensation_failed"
    step(undo.function, name="release", aliases="undo_a")
    repair.retry(instance, **OPERATOR)
    assert (drain(instance), calls) == ("compensated", ["a", "undo a"])


def test_unreadable_instances_are_shown_and_do_not_hold_up_the_rest():
    saga = deploy(lambda: sleep(1))
    broken = [saga.run() for _ in range(100)]
    JournalEntry.objects.filter(instance__in=broken[:50]).update(data="{")
    FlowInstance.objects.filter(pk__in=[instance.pk for instance in broken[50:]]).update(arguments="?")
    for _ in range(150):
        saga.run()
    drain(after=2)
    assert (FlowInstance.objects.filter(state="completed").count(), FlowInstance.objects.stuck().count()) == (150, 100)
    for instance in broken[0], broken[-1]:
        instance.refresh_from_db()
        repair.terminate(instance, **OPERATOR)
        assert instance.state == "terminated"


@shared_task
def some_task(): ...


@pytest.mark.parametrize("act", [lambda: Ticket.objects.count(), lambda: some_task.apply()])
def test_io_in_a_body_blocks_it_whatever_it_catches(calls, act):
    a = undoable("a", calls)

    @flow
    def saga():
        a(1)
        with contextlib.suppress(BaseException):
            act()
        a(2)

    instance = saga.run()
    assert (instance.state, calls) == ("blocked", ["a 1"])
    assert "test_replay.py:" in instance.reason
    assert "once()" in instance.reason


def test_parking_runs_no_finally_and_no_scope_exit(calls):
    a, cleanup = undoable("a", calls), undoable("cleanup", calls)

    @flow
    def saga():
        try:
            with begin_saga() as scope:
                a()
                with contextlib.suppress(BaseException):
                    sleep(1)
                scope.complete()
        finally:
            cleanup()

    instance = saga.run()
    assert (instance.state, instance.lease_owner, calls) == ("waiting", None, ["a"])
    assert (drain(instance, after=2), calls) == ("completed", ["a", "cleanup"])


def test_ordinary_wake_ups_are_not_counted_as_crashes():
    instance = deploy(lambda: [sleep(1) for _ in range(500)]).run()
    for _ in range(500):
        drain(after=1.1)
    assert drain(instance) == "completed"


def test_a_step_under_way_is_not_called_with_arguments_that_no_longer_fit(calls):
    def poll(**given):
        calls.append(given)
        raise RetryLater(after=10)

    before = step(lambda order: poll(order=order), name="poll")
    instance = deploy(lambda: before(1)).run()
    del registry.steps["poll"]
    after = step(lambda order, region: poll(order=order, region=region), name="poll")
    deploy(lambda: after(1, "eu"))
    assert (drain(instance, after=11), calls) == ("blocked", [{"order": 1}])
    assert "region" in instance.reason
