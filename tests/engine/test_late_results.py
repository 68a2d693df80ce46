"""A worker stands still in a step, is taken over, and then finishes it."""

import pytest

from flowx_django import Happened, NotHappened, StepFailed, current_step, flow, repair, reports, sleep, step
from flowx_django.models import FlowInstance
from tests.engine.driving import OPERATOR, drain, raising, settle, take_over
from tests.testapp.models import Ticket


def refunding(calls):
    return step(lambda result: calls.append(f"refund {result}"), name="refund")


def stalling(calls, meanwhile=None, ends=None, **options):
    def charge():
        number = current_step().attempt
        if number == 1:
            take_over()
            if meanwhile:
                meanwhile(FlowInstance.objects.get(pk=current_step().instance_id))
                drain()
            if ends:
                raise ends
        calls.append(f"charge {number}")
        return f"ch_{number}"

    return step(charge, compensate_with=refunding(calls), **options)


def test_a_late_success_settles_the_doubt(calls):
    charge = stalling(calls, meanwhile=lambda instance: calls.append(instance.state))
    instance = flow("saga")(lambda: charge()).start()
    drain()
    assert (instance.result(), calls) == ("ch_1", ["indeterminate", "charge 1"])


@pytest.mark.parametrize(("ends", "state"), [(StepFailed(), "failed"), (TimeoutError(), "indeterminate")])
def test_a_late_exception_settles_it_only_if_declared(calls, ends, state):
    charge = stalling(calls, ends=ends)
    assert (settle(flow("saga")(lambda: charge()).start()), calls) == (state, [])


def test_a_late_result_that_agrees_changes_nothing(calls):
    charge = stalling(calls, effect="idempotent")
    instance = flow("saga")(lambda: charge()).start()
    assert (drain(instance), instance.result()) == ("completed", "ch_2")


def test_a_late_success_after_its_undo_is_never_left_compensated(calls):
    charge = stalling(calls, compensate_in_doubt=True)
    instance = flow("saga")(lambda: charge()).start()
    assert (drain(instance), calls) == ("indeterminate", ["refund None", "charge 1"])
    repair.resolve(instance, Happened(), **OPERATOR)
    assert (drain(instance), calls[2:]) == ("compensated", ["refund ch_1"])


def test_an_idempotent_step_that_lands_after_the_unwind_is_disputed(calls):
    charge, fail = stalling(calls, effect="idempotent"), raising(StepFailed())
    instance = flow("saga")(lambda: [charge(), fail()]).start()
    assert (drain(instance), calls) == ("indeterminate", ["charge 2", "refund ch_2", "charge 1"])
    repair.resolve(instance, NotHappened(), **OPERATOR)
    assert (instance.state, len(calls)) == ("compensated", 3)


def test_a_duplicate_reopens_an_ended_instance_and_its_ancestors(calls):
    charge = stalling(calls, reconcile=lambda: NotHappened())
    child = flow("child")(lambda: charge())
    parent = flow("parent")(lambda: child()).start()
    assert drain(parent) == "indeterminate"
    held = parent.held_by()
    assert (held.state, "twice" in held.reason) == ("indeterminate", True)
    repair.resolve(held, Happened(), **OPERATOR)
    drain()
    assert (parent.result(), calls) == ("ch_2", ["charge 2", "charge 1", "refund ch_1"])


@pytest.mark.parametrize(("recorded", "undone"), [("ch_1", []), ("ch_2", ["refund ch_1"])])
def test_a_late_effect_that_a_verdict_already_recorded_is_not_undone(calls, recorded, undone):
    def rule(instance):
        repair.resolve(instance, NotHappened(), **OPERATOR)
        drain(instance)
        repair.resolve(instance, Happened(recorded), **OPERATOR)

    @step(compensate_with=refunding(calls))
    def charge() -> str:
        if current_step().attempt == 2:
            raise TimeoutError
        take_over()
        rule(FlowInstance.objects.get())
        drain()
        return "ch_1"

    instance = flow("saga")(lambda: charge()).start()
    assert (drain(instance), "perhaps twice" in instance.reason) == ("indeterminate", True)
    assert reports.detail(instance).question.undoes is bool(undone)
    repair.resolve(instance, Happened(), **OPERATOR)
    assert (drain(instance), instance.result(), calls) == ("completed", recorded, undone)


@pytest.mark.parametrize("answer", [Happened(), NotHappened()], ids=["stands", "gone"])
@pytest.mark.parametrize("answered_first", [True, False])
def test_an_answer_about_a_second_effect_leaves_the_recorded_one_owed(calls, answer, answered_first):
    def rule(verdict):
        repair.resolve(FlowInstance.objects.get(), verdict, **OPERATOR)
        drain()

    @step(compensate_with=refunding(calls))
    def charge() -> str:
        attempt = current_step().attempt
        take_over()
        rule(NotHappened() if attempt == 1 else Happened("ch_1"))
        if attempt == 1 and answered_first:
            rule(answer)
        return f"ch_{attempt}"

    fail = raising(StepFailed())
    instance = flow("saga")(lambda: [charge(), sleep(100), fail()]).start()
    drain()
    if not answered_first:
        rule(answer)
    assert (drain(instance), "attempt 1 " in instance.reason) == ("indeterminate", True)
    repair.mark_compensated(instance, **OPERATOR)
    assert (drain(instance, after=101), calls) == ("compensated", ["refund ch_1"])


def test_a_late_result_never_changes_what_the_body_saw(calls):
    charge = stalling(calls, compensate_in_doubt=True)

    @flow
    def saga():
        try:
            return charge()
        except Exception:
            sleep(1_000)
            return "failed"

    instance = saga.start()
    assert drain(instance) == "indeterminate"
    repair.mark_compensated(instance, **OPERATOR)
    drain(after=1_001)
    assert instance.result() == "failed"


def test_a_late_refusal_contradicts_a_verdict(calls):
    charge = stalling(calls, meanwhile=lambda it: repair.resolve(it, Happened("ch_1"), **OPERATOR), ends=StepFailed())
    assert drain(flow("saga")(lambda: charge()).start()) == "indeterminate"


def test_a_pause_keeps_the_result_of_the_step_that_was_running(calls):
    @step
    def charge():
        repair.pause(FlowInstance.objects.get(), **OPERATOR)
        calls.append("charge")
        return "ch_1"

    write = step(lambda: Ticket.objects.create().pk, name="write", effect="database")
    instance = flow("saga")(lambda: [charge(), write()][0]).start()
    assert (drain(instance), Ticket.objects.count()) == ("paused", 0)
    repair.resume(instance, **OPERATOR)
    drain()
    assert (instance.result(), calls, Ticket.objects.count()) == ("ch_1", ["charge"], 1)


def test_an_undo_that_lands_after_it_was_done_by_hand_is_disputed():
    @step
    def refund():
        take_over()
        repair.mark_compensated(FlowInstance.objects.get(), **OPERATOR)
        drain()

    charge, fail = step(lambda: None, name="charge", compensate_with=refund), raising(StepFailed())
    instance = flow("saga")(lambda: [charge(), fail()]).start()
    assert (drain(instance), "twice" in instance.reason) == ("indeterminate", True)


def test_terminating_during_a_step_is_reported_as_a_doubt():
    charge = step(lambda: repair.terminate(FlowInstance.objects.get(), **OPERATOR), name="charge")
    instance = flow("saga")(lambda: charge()).start()
    assert (drain(instance), instance.recovery.status) == ("terminated", "indeterminate")


def test_an_undo_gets_the_true_result_when_a_person_recorded_another(calls):
    charge = stalling(calls, meanwhile=lambda it: repair.resolve(it, Happened("typo"), **OPERATOR))
    fail = raising(StepFailed())
    instance = flow("saga")(lambda: [charge(), sleep(100), fail()]).start()
    assert drain(instance) == "indeterminate"
    repair.resolve(instance, Happened(), **OPERATOR)
    assert (drain(instance, after=101), calls) == ("compensated", ["charge 1", "refund ch_1"])
