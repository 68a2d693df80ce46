import asyncio
import contextlib

import pytest
from django.db import IntegrityError, transaction

from flowx_django import (
    Happened,
    NotHappened,
    RepairRefused,
    RetryLater,
    RetryPolicy,
    StepFailed,
    current_step,
    flow,
    gather,
    repair,
    step,
)
from flowx_django.ledger import Ledger
from flowx_django.models import FlowInstance
from tests.engine.driving import OPERATOR, drain, raising, settle, undoable
from tests.testapp.models import Ticket


def after_reserving(calls, last):
    reserve = undoable("reserve", calls)
    return flow("saga")(lambda: [reserve(), last()][1])


def timing_out(calls, **options):
    def charge():
        calls.append("charge")
        raise TimeoutError("504")

    return step(charge, **options)


@pytest.mark.parametrize(
    ("options", "state", "attempts"),
    [
        ({"effect": "database"}, "compensated", 1),
        ({"effect": "read_only"}, "compensated", 1),
        ({"effect": "read_only", "retry": RetryPolicy(4)}, "compensated", 4),
        ({"effect": "idempotent"}, "indeterminate", 3),
        ({"effect": "idempotent", "retry": RetryPolicy(5)}, "indeterminate", 5),
        ({"effect": "idempotent", "retry": RetryPolicy(5), "fails_on": TimeoutError}, "compensated", 1),
        ({}, "indeterminate", 1),
        ({"fails_on": Exception}, "compensated", 1),
    ],
)
def test_the_effect_decides_what_an_exception_means(calls, options, state, attempts):
    instance = after_reserving(calls, timing_out(calls, **options)).start()
    assert settle(instance) == state
    assert calls == ["reserve", *["charge"] * attempts, *(["undo reserve"] if state == "compensated" else [])]


def test_a_doubt_names_the_exception_and_both_fixes(calls):
    instance = after_reserving(calls, timing_out(calls)).run()
    assert all(word in instance.reason for word in ("TimeoutError: 504", "fails_on=", "reconcile="))
    assert list(FlowInstance.objects.indeterminate()) == [instance]
    assert instance.recovery.status == "indeterminate"


def test_a_refusal_does_not_clear_an_earlier_doubt(calls):
    @step(effect="idempotent")
    def charge():
        raise TimeoutError if current_step().attempt == 1 else StepFailed

    assert (settle(after_reserving(calls, charge).start()), calls) == ("indeterminate", ["reserve"])


def test_a_retry_waits_for_its_delay_and_keeps_its_key(calls):
    @step(effect="idempotent")
    def refund(result, failure):
        calls.append((current_step().idempotency_key, current_step().compensating_for, result, failure.message))

    @step(effect="idempotent", retry=RetryPolicy(2, delay=60), compensate_with=refund)
    def charge():
        calls.append(current_step().idempotency_key)
        return 1 / (current_step().attempt - 1)

    fail = raising(StepFailed("no carrier"))
    instance = flow("saga")(lambda: [charge(), fail()]).run()
    assert (drain(instance, after=55), len(calls)) == ("waiting", 1)
    assert drain(instance, after=20) == "compensated"
    first, second, (undo_key, *rest) = calls
    assert first == second != undo_key
    assert rest == ["charge", 1.0, "no carrier"]


def test_retry_later_costs_no_attempt_even_of_an_external_step():
    @step
    def poll():
        if current_step().attempt < 8:
            raise RetryLater(after=30)
        return "ready"

    instance = flow("saga")(lambda: poll()).start()
    settle(instance)
    assert instance.result() == "ready"


@pytest.mark.parametrize(
    ("answers", "state", "charges"),
    [
        ([Happened("ch_1")], "completed", 1),
        ([NotHappened(), Happened("ch_2")], "completed", 2),
        ([NotHappened()] * 9, "compensated", 3),
        ([None], "indeterminate", 1),
        ([OSError(), Happened("ch_1")], "completed", 1),
        ([OSError()] * 9, "indeterminate", 1),
    ],
)
def test_reconcile_asks_the_provider_with_the_forward_key(calls, answers, state, charges):
    keys, answers = set(), iter(answers)

    def ask(amount):
        keys.add((current_step().idempotency_key, amount))
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    @step(reconcile=ask)
    def charge(amount=40):
        keys.add((current_step().idempotency_key, amount))
        calls.append("charge")
        raise TimeoutError

    assert settle(after_reserving(calls, charge).start()) == state
    assert (calls.count("charge"), len(keys)) == (charges, 1)


def test_compensate_in_doubt_undoes_the_step_even_if_the_body_goes_on(calls):
    refund = step(lambda result: calls.append(f"refund {result}"), name="refund")
    charge = timing_out(calls, compensate_with=refund, compensate_in_doubt=True)

    @flow
    def saga():
        try:
            charge()
        except TimeoutError:
            return "paid another way"

    instance = saga.run()
    assert (instance.result(), calls) == ("paid another way", ["charge", "refund None"])
    assert instance.recovery.status == "completed"


def test_a_verdict_that_is_submitted_twice_does_not_settle_the_next_doubt(calls):
    instance = after_reserving(calls, timing_out(calls)).run()
    stale = FlowInstance.objects.get()
    repair.resolve(instance, NotHappened(), **OPERATOR)
    assert (drain(instance), calls.count("charge")) == ("indeterminate", 2)
    with pytest.raises(RepairRefused, match="changed"):
        repair.resolve(stale, NotHappened(), **OPERATOR)
    repair.resolve(instance, Happened("ch_2"), **OPERATOR)
    drain()
    assert instance.result() == "ch_2"


@pytest.mark.parametrize("stop", [lambda it: it.cancel(), lambda it: repair.unwind(it, **OPERATOR)])
def test_nothing_is_undone_until_a_doubt_is_settled(calls, stop):
    refund = step(lambda: calls.append("refund"), name="refund")

    @step(effect="idempotent", compensate_with=refund)
    def charge():
        calls.append("charge")
        1 / (current_step().attempt - 1)

    reserve = undoable("reserve", calls)
    instance = flow("saga")(lambda: [reserve(), charge(), reserve(2)]).run()
    stop(instance)
    drain()
    assert calls == ["reserve", "charge"]
    assert settle(instance) in ("cancelled", "compensated")
    assert calls == ["reserve", "charge", "charge", "refund", "undo reserve"]


@pytest.mark.parametrize("mend", [repair.retry, repair.mark_compensated])
def test_a_failed_undo_lets_the_rest_run_and_keeps_the_original_failure(calls, mend):
    broken = [True]

    @step(effect="database")
    def release():
        calls.append("release")
        assert not broken

    hold = step(lambda: None, name="hold", compensate_with=release)
    fail = raising(StepFailed("no carrier"))
    instance = after_reserving(calls, lambda: [hold(), fail()]).start()
    assert settle(instance) == "compensation_failed"
    assert (calls, instance.failure.message) == (["reserve", *["release"] * 5, "undo reserve"], "no carrier")
    recovery = instance.recovery
    assert (recovery.status, recovery.started_count, recovery.completed_count) == ("incomplete", 3, 2)
    assert (recovery.compensated_count, recovery.failed_compensation_count, recovery.uncompensated_count) == (1, 1, 1)
    assert list(FlowInstance.objects.stuck()) == [instance]
    broken.clear()
    mend(instance, **OPERATOR)
    assert list(FlowInstance.objects.compensating()) == [instance]
    assert (drain(instance), calls.count("undo reserve")) == ("compensated", 1)
    assert calls.count("release") == (6 if mend is repair.retry else 5)


def test_an_undo_in_doubt_holds_the_rest(calls):
    hold = step(lambda: None, name="hold", compensate_with=timing_out(calls))
    fail = raising(StepFailed())
    instance = after_reserving(calls, lambda: [hold(), fail()]).run()
    assert (instance.state, calls) == ("indeterminate", ["reserve", "charge"])
    repair.resolve(instance, Happened(), **OPERATOR)
    assert (drain(instance), calls[2:]) == ("compensated", ["undo reserve"])


def swallow_an_error():
    Ticket.objects.create(code="a")
    try:  # noqa: SIM105
        Ticket.objects.create(code="a")
    except IntegrityError:
        pass


def write_then_raise():
    Ticket.objects.create()
    raise ValueError


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("work", [write_then_raise, swallow_an_error, lambda: Ticket.objects.create(follows_id=999).pk])
def test_a_database_step_that_does_not_commit_has_failed(calls, work):
    instance = after_reserving(calls, step(work, name="write", effect="database")).run()
    assert (instance.state, Ticket.objects.count()) == ("compensated", 0)


@pytest.mark.django_db(transaction=True)
def test_a_hook_that_raises_after_the_commit_does_not_fail_the_step(calls):
    @step(effect="database")
    def write():
        Ticket.objects.create()
        transaction.on_commit(lambda: 1 / 0)

    assert (after_reserving(calls, write).run().state, Ticket.objects.count()) == ("completed", 1)


def test_a_start_in_a_database_step_is_independent_and_happens_once():
    other = flow("other")(lambda: 1)

    @step(effect="database", retry=RetryPolicy(2, delay=0))
    def fan_out():
        other.start()
        1 / (current_step().attempt - 1)

    assert flow("saga")(lambda: fan_out()).run().state == "completed"
    assert [each.parent for each in FlowInstance.objects.filter(flow_name="other")] == [None]


def test_the_journal_limit_blocks_steps_but_not_undos(calls, settings):
    settings.FLOWX = {"MAX_JOURNAL_ENTRIES": 9}
    reserve = undoable("reserve", calls)
    instance = flow("saga")(lambda: [reserve(n) for n in range(9)]).run()
    assert (instance.state, len(calls)) == ("blocked", 3)
    repair.unwind(instance, **OPERATOR)
    assert (drain(instance), len(calls)) == ("compensated", 6)


def test_secrets_reach_the_steps_but_no_reason_or_log(calls, caplog):
    fetch = step(lambda: "tok_live_12345", name="fetch_token")

    @step(sensitive="card")
    def pay(card, credential):
        raise StepFailed(f"{card} and {credential} were refused")

    child = flow("child")(lambda credential: pay("4242424242424242", credential))
    caplog.set_level("INFO")
    instance = flow("saga")(lambda: child(fetch())).run()
    shown = caplog.text + " ".join(FlowInstance.objects.values_list("reason", flat=True))
    assert (instance.state, "were refused" in instance.reason) == ("failed", True)
    assert "4242" * 4 not in shown
    assert "tok_live" not in shown
    assert instance.children.get().failure.message == "4242424242424242 and tok_live_12345 were refused"


def test_a_crash_that_repeats_after_a_result_is_bounded(calls):
    reserve = undoable("reserve", calls)

    @flow
    def saga():
        reserve()
        raise MemoryError

    instance = saga.start()
    for _ in range(12):
        with contextlib.suppress(MemoryError):
            drain()
    assert (drain(instance), calls) == ("blocked", ["reserve"])


def test_a_step_that_keeps_being_interrupted_fails_like_any_other(calls):
    assert settle(after_reserving(calls, raising(MemoryError(), effect="database")).start()) == "compensated"


def test_an_interruption_just_after_a_database_steps_commit_does_not_repeat_it(monkeypatch):
    @step(effect="database")
    def write():
        Ticket.objects.create()
        monkeypatch.setattr(Ledger, "apply", lambda *args: monkeypatch.undo() or interrupt())

    interrupt = raising(MemoryError()).function
    instance = flow("saga")(lambda: write()).start()
    with pytest.raises(MemoryError):
        drain()
    assert (settle(instance), Ticket.objects.count()) == ("completed", 1)


def test_variadic_undos_and_reconciles_get_the_arguments_by_name(calls):
    refund = step(lambda **given: calls.append(given), name="refund")

    @step(compensate_with=refund, compensate_in_doubt=True, reconcile=lambda **given: calls.append(given))
    def charge(amount, currency="EUR", **options):
        raise TimeoutError

    flow("saga")(lambda: charge(40, capture=True)).run()
    assert calls == [{"amount": 40, "currency": "EUR", "capture": True}] * 2


def test_a_secret_stays_hidden_in_a_childs_list():
    @step
    def send(items):
        raise StepFailed(f"bad {items}")

    flow("saga")(lambda password: gather(send.bind([password]))).run("hunter2hunter2")
    assert "hunter2" not in str(list(FlowInstance.objects.values_list("reason")))


@pytest.mark.parametrize(
    ("later", "seconds"),
    [({"after": "30"}, 30), ({"after": None}, 1), ({"after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 1), ({"after": 30}, 30)],
)
def test_retry_later_takes_a_header_as_it_came(later, seconds):
    assert RetryLater(**later).after.total_seconds() == seconds


def test_a_doubt_says_why_its_remedies_did_not_work(calls):
    instance = after_reserving(calls, timing_out(calls, reconcile=lambda: True, compensate_in_doubt=True)).run()
    assert all(words in instance.reason for words in ("It returned bool", "compensate_with="))


def test_a_deadline_waits_for_a_doubt_to_be_settled(calls):
    @step(effect="idempotent", retry=RetryPolicy(2, delay=100))
    def charge():
        calls.append("charge")
        1 / (current_step().attempt - 1)

    reserve = undoable("reserve", calls)
    instance = flow("saga", deadline=10)(lambda: [reserve(), charge(), reserve(2)]).run()
    instance.signal("noise")
    assert (drain(instance, after=20), calls) == ("waiting", ["reserve", "charge"])
    assert (settle(instance), calls[2:]) == ("cancelled", ["charge", "undo reserve"])


def test_an_async_step_is_awaited_even_behind_a_decorator_and_may_be_cancelled():
    async def fetch(cancelled):
        if cancelled:
            raise asyncio.CancelledError
        return "fetched"

    wrapped = step(lambda cancelled: fetch(cancelled), name="fetch", effect="read_only")
    saga = flow("saga")(lambda cancelled: wrapped(cancelled))
    assert (saga.run(False).result(), saga.run(True).state) == ("fetched", "failed")


def test_a_step_whose_undo_is_bypassed_is_logged(calls, caplog):
    inner = undoable("inner", calls)
    outer = step(lambda: inner(), name="outer")
    flow("saga")(lambda: outer()).run()
    assert "'outer' calls step 'inner'" in caplog.text
