import contextlib
import os
import subprocess
import sys
from datetime import datetime, timedelta
from unittest.mock import Mock

import pytest
from django.db import transaction
from django.test import TestCase

from example_project.providers import ledger, payments
from example_project.shop.flows import charge, place_order, refund, reserve_stock, ship
from example_project.shop.models import Order, Product
from flowx_django import (
    Happened,
    InvalidArguments,
    RetryPolicy,
    SignalTimeout,
    StepFailed,
    UsageError,
    Window,
    clock,
    current_step,
    flow,
    now,
    once,
    sleep,
    step,
    streams,
    wait_for,
)
from flowx_django.models import FlowInstance, InboxMessage
from flowx_django.signals import flow_ended
from flowx_django.tasks.hints import celery_app, publisher
from flowx_django.testing import FlowTester, SimulatedCrash

both_kinds_of_test = pytest.mark.parametrize(
    "kind", [pytest.param("plain"), pytest.param("transactional", marks=pytest.mark.django_db(transaction=True))]
)


def state(instance):
    instance.refresh_from_db()
    return instance.state


def stock():
    return Product.objects.get().stock


def kinds(instance):
    return [entry.kind for entry in instance.journal]


class InAPlainTestCase(TestCase):
    def test_a_refused_step_unwinds_the_earlier_ones(self):
        flowx = self.enterContext(FlowTester())
        product = Product.objects.create(name="Lamp", stock=5)
        flowx.stub(ship, StepFailed("no carrier"))
        instance = place_order.start(Order.objects.create(product=product, total="40.00", address="1 High Street"))
        flowx.drain()
        assert state(instance) == "compensated"
        assert flowx.calls == ["reserve_stock", "charge", "ship", "refund", "release_stock"]
        assert stock() == 5


def test_the_plugin_loads_without_django():
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    subprocess.run([sys.executable, "-c", "import flowx_django.testing.plugin"], env=environment, check=True)


def test_nothing_is_published_or_run_eagerly(flowx, order, broker, monkeypatch):
    monkeypatch.setattr(publisher, "send", Mock())
    place_order.start(order)
    monkeypatch.setitem(celery_app().conf.changes, "task_always_eager", True)
    place_order.start(order)
    assert flowx.calls == []
    publisher.send.assert_not_called()


def test_drain_serves_every_queue(flowx, order):
    instance = place_order.options(queue="slow").start(order)
    flowx.drain()
    assert state(instance) == "completed"


@both_kinds_of_test
def test_timers_fire_in_order_each_at_its_own_time(flowx, kind):
    fired = []

    @step(effect="read_only")
    def remind(name: str) -> None:
        fired.append(name)

    @flow("kit.reminders")
    def reminders(name: str, days: int) -> int:
        began = now()
        for _ in range(3):
            sleep(timedelta(days=days))
            remind(name)
        return round((now() - began) / timedelta(days=1))

    short, long = reminders.start("short", 2), reminders.start("long", 5)
    flowx.advance(timedelta(days=6))
    assert fired == ["short", "short", "long", "short"]
    flowx.advance(days=8, hours=23)
    assert state(long) == "waiting"
    flowx.advance(3600)
    assert (short.result(), long.result()) == (6, 15)


def test_advance_closes_stream_windows_at_their_time(flowx):
    @flow("kit.tally", profile="streaming", trigger=Window("kit.clicks", timedelta(hours=1)))
    def tally(clicks: list[int], end: datetime) -> tuple[int, bool]:
        return sum(clicks), now() - end < timedelta(minutes=30)

    streams.publish("kit.clicks", 2)
    flowx.advance(days=1)
    assert FlowInstance.objects.get().result() == (2, True)


def test_leaving_restores_the_clock_and_the_steps(order):
    with FlowTester() as flowx:
        flowx.stub(ship, "stubbed")
        flowx.advance(days=3)
    assert clock.offset == timedelta()
    assert place_order.run(order).result() != "stubbed"


def test_finish_passes_retries_and_timeouts_but_not_an_endless_wait(flowx):
    @flow("kit.patient")
    def patient() -> None:
        try:
            wait_for("paid", timeout=timedelta(days=30))
        except SignalTimeout:
            wait_for("written_off")

    instance = patient.start()
    flowx.finish()
    assert (state(instance), instance.reason) == ("waiting", "Waiting for the signal 'written_off'.")


def test_finish_gives_up_on_a_flow_that_never_ends(flowx, monkeypatch):
    monkeypatch.setattr("flowx_django.testing.timers.MOST_TIMERS", 5)

    @flow("kit.endless")
    def endless() -> None:
        while True:
            sleep(60)

    endless.start()
    with pytest.raises(AssertionError, match="for ever"):
        flowx.finish()


def test_limited_stubs_take_turns_and_then_the_real_step_runs(flowx, order):
    flowx.stub(charge, raises=ConnectionError, times=2)
    flowx.stub("charge", TimeoutError("504"), times=1)
    instance = place_order.start(order)
    flowx.advance(seconds=1 + 2)
    assert state(instance) == "waiting"
    flowx.advance(seconds=4)
    assert state(instance) == "completed"
    errors = [type(attempt.error) for attempt in flowx.attempts_of(charge)]
    assert errors == [ConnectionError, ConnectionError, TimeoutError, type(None)]
    assert payments.balance(order.reference) == 40


async def _async_stub(order):
    return order.address


@pytest.mark.parametrize(
    "outcome",
    [
        "1 High Street",
        lambda: "1 High Street",
        lambda order: order.address,
        lambda mine: mine.address,
        lambda **given: given["order"].address,
        Mock(side_effect=lambda order: order.address),
        _async_stub,
    ],
)
def test_a_stub_is_a_value_or_any_function_that_fits(flowx, order, outcome):
    flowx.stub(ship, outcome)
    instance = place_order.run(order)
    assert instance.result() == "1 High Street"
    assert [entry.kind for entry in instance.journal if entry.name == "ship"] == ["called", "started", "succeeded"]


def test_an_undo_is_stubbed_like_a_step(flowx, order):
    flowx.stub(charge, returns="ch_1")
    flowx.stub(ship, StepFailed)
    flowx.stub(refund, StepFailed("disputed"))
    assert place_order.run(order).state == "compensation_failed"
    assert flowx.attempts_of(refund)[0].arguments == {"result": "ch_1"}


def test_an_assertion_in_a_stub_fails_the_test(flowx, order):
    def check(order):
        assert order.quantity == 99

    flowx.stub(ship, check)
    place_order.start(order)
    with pytest.raises(AssertionError, match="99"):
        flowx.drain()


def test_reconcile_can_be_stubbed(flowx):
    @step(reconcile=lambda: pytest.fail("the provider was asked"))
    def wire() -> str:
        return "sent"

    @flow("kit.wire")
    def pay() -> str:
        once("reference", lambda: 1)
        return wire()

    flowx.crash_after(wire)
    flowx.stub_reconcile(wire, Happened("found"))
    instance = pay.start()
    flowx.drain()
    assert (instance.result(), flowx.calls) == ("found", ["wire"])


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda flowx: flowx.stub("chrage"), "Did you mean 'charge'"),
        (lambda flowx: flowx.stub(place_order), "is a flow"),
        (lambda flowx: flowx.stub(print), "Expected a step"),
        (lambda flowx: flowx.stub(ship, "a", returns="b"), "takes one of"),
        (lambda flowx: flowx.stub(ship, raises="boom"), "takes an exception"),
        (lambda flowx: flowx.stub(ship, lambda a, b: None), r"is given \(order\)"),
        (lambda flowx: flowx.stub_reconcile(ship, Happened()), "no reconcile="),
        (lambda flowx: flowx.crash_after(ship, times=0), "1 or more"),
        (lambda flowx: flowx.advance(-1), "back in time"),
        (lambda flowx: flowx.advance("3 days"), "seconds or a timedelta"),
    ],
)
def test_misuse_is_explained(flowx, misuse, message):
    with pytest.raises(InvalidArguments, match=message):
        misuse(flowx)


def test_a_tester_must_be_entered():
    with pytest.raises(UsageError, match="with FlowTester"):
        FlowTester().stub(ship)


@both_kinds_of_test
def test_an_idempotent_step_is_repeated_with_its_key_after_a_crash(flowx, order, kind):
    flowx.crash_after(charge)
    instance = place_order.start(order)
    flowx.drain()
    assert state(instance) == "completed"
    assert flowx.calls == ["reserve_stock", "charge", "charge", "ship"]
    assert payments.balance(order.reference) == 40
    assert clock.offset == timedelta()


@both_kinds_of_test
def test_a_crashed_worker_reports_nothing(flowx, order, kind):
    flowx.crash_after(ship)
    instance = place_order.start(order)
    flowx.drain(recover=False)
    assert (state(instance), kinds(instance)[-1]) == ("running", "started")
    assert instance.lease_owner
    flowx.drain()
    assert state(instance) == "indeterminate"
    assert not InboxMessage.objects.exists()


@both_kinds_of_test
def test_a_crash_rolls_a_database_step_back(flowx, order, kind):
    flowx.crash_after(reserve_stock)
    with pytest.raises(SimulatedCrash):
        place_order.run(order)
    assert stock() == 5
    flowx.drain()
    assert stock() == 3


def test_a_crash_before_a_step_leaves_it_unentered(flowx, order):
    flowx.crash_before(ship)
    instance = place_order.start(order)
    flowx.drain()
    assert state(instance) == "indeterminate"
    assert [entry.kind for entry in ledger.entries()] == ["charge"]


def test_a_step_that_catches_everything_dies_with_the_flow_that_it_runs(flowx, order):
    @step
    def delegate(order: Order) -> None:
        with contextlib.suppress(BaseException):
            place_order.run(order)

    @flow("kit.outer")
    def outer(order: Order) -> None:
        delegate(order)

    flowx.crash_after(charge)
    instance = outer.start(order)
    flowx.drain()
    assert state(instance) == "indeterminate"


def test_a_crash_that_never_came_fails_the_test(db):
    with pytest.raises(AssertionError, match=r"crash_before\(refund\) never happened"), FlowTester() as flowx:
        flowx.crash_before(refund)


@both_kinds_of_test
def test_commit_hooks_run_as_after_a_real_commit(flowx, kind):
    seen = []

    @step(effect="database", retry=RetryPolicy(2, delay=0))
    def write() -> None:
        attempt = current_step().attempt
        transaction.on_commit(lambda: seen.append(f"hook {attempt}"))
        seen.append("written")
        if attempt == 1:
            raise ValueError

    @step
    def notify() -> None:
        transaction.on_commit(lambda: seen.append("at once"))
        seen.append("notified")

    @flow("kit.hooks")
    def hooks() -> None:
        write()
        notify()

    def ended(instance, **kwargs):
        seen.append(instance.state)

    flow_ended.connect(ended)
    try:
        hooks.run()
    finally:
        flow_ended.disconnect(ended)
    assert seen == ["written", "written", "hook 2", "at once", "notified", "completed"]
