import contextlib
from datetime import timedelta

import pytest

from flowx_django import (
    FlowFailed,
    Profile,
    RetryPolicy,
    StepFailed,
    UsageError,
    begin_saga,
    clock,
    flow,
    gather,
    now,
    sleep,
    step,
)
from flowx_django.models import FlowInstance
from tests.engine.driving import drain, raising, undoable

both = pytest.mark.parametrize("profile", [Profile.EPHEMERAL, Profile.DURABLE])


@both
@pytest.mark.parametrize("options", [{"fails_on": OSError}, {"effect": "read_only", "retry": RetryPolicy(2, delay=0)}])
def test_both_profiles_unwind_on_a_failure(calls, profile, options):
    a, fail = undoable("a", calls), raising(OSError("down"), **options)
    instance = flow("saga", profile=profile)(lambda: [a(1), a(2), fail()]).run()
    assert (instance.state, calls[2:], instance.recovery.status) == (
        "compensated",
        ["undo a 2", "undo a 1"],
        "completed",
    )
    with pytest.raises(FlowFailed, match="down"):
        instance.result()


@both
def test_both_profiles_unwind_on_a_deadline(calls, profile, monkeypatch):
    @step
    def slow():
        if profile is Profile.EPHEMERAL:
            monkeypatch.setattr(clock, "offset", timedelta(seconds=61))

    a = undoable("a", calls)
    wait = (lambda: None) if profile is Profile.EPHEMERAL else (lambda: sleep(1_000))
    instance = flow("saga", profile=profile, deadline=60)(lambda: [a(1), slow(), wait(), a(2)]).run()
    assert (drain(instance, after=61), calls) == ("cancelled", ["a 1", "undo a 1"])


@pytest.mark.parametrize(("profile", "undone"), [(Profile.EPHEMERAL, []), (Profile.DURABLE, ["undo a 1"])])
def test_only_the_durable_profile_unwinds_after_its_process_dies(calls, profile, undone):
    deaths = [SystemExit()]

    @step(effect="read_only")
    def die_then_fail():
        raise deaths.pop() if deaths else StepFailed

    a = undoable("a", calls)
    saga = flow("saga", profile=profile)(lambda: [a(1), die_then_fail()])
    with pytest.raises(SystemExit):
        saga.run()
    drain()
    assert calls[1:] == undone


def test_an_ephemeral_flow_makes_no_query_and_stores_no_value(calls, django_assert_num_queries):
    a, fail, thing = undoable("a", calls), raising(StepFailed()), object()
    child = flow("child", profile="ephemeral")(lambda: gather(a.bind(2), a.bind(3)))

    @flow(profile="ephemeral")
    def saga(given):
        with contextlib.suppress(StepFailed), begin_saga():
            now()
            child()
            fail()
        return given

    with django_assert_num_queries(0):
        instance = saga.run(thing)
        instance.refresh_from_db()
        assert (instance.result() is thing, instance.journal[-1].kind) == (True, "ended")
    assert calls == ["a 2", "a 3", "undo a 3", "undo a 2"]


def test_an_ephemeral_doubt_unwinds_the_earlier_steps_and_is_reported(calls):
    a, doubt = undoable("a", calls), raising(TimeoutError())

    @flow(profile="ephemeral")
    def saga():
        a(1)
        try:
            doubt()
        except TimeoutError:
            a(2)

    recovery = saga.run().recovery
    assert calls == ["a 1", "undo a 1"]
    assert (recovery.status, [outcome.in_doubt for outcome in recovery.outcomes]) == ("indeterminate", [False, True])


def test_an_ephemeral_flow_cannot_be_started_or_wait():
    durable = flow("durable")(lambda: 1)
    saga = flow("saga", profile="ephemeral")(lambda act: act())
    with pytest.raises(UsageError, match=r"run\(\)"):
        saga.start(None)
    for act in (lambda: sleep(1), durable):
        with pytest.raises(FlowFailed, match="E1017"):
            saga.run(act).result()


def test_a_child_of_a_journaled_flow_is_journaled():
    child = flow("child", profile="ephemeral")(lambda: 1)
    assert flow("saga")(lambda: child()).run().result() == 1
    assert FlowInstance.objects.get(flow_name="child").profile == "durable"
