import itertools
import uuid
from datetime import timedelta

import pytest

from example_project.providers import ledger, payments
from example_project.shop.flows import charge, place_order, ship
from example_project.shop.models import Product
from flowx_django import (
    InvalidArguments,
    StepFailed,
    UsageError,
    clock,
    current_step,
    flow,
    gather,
    new_id,
    sleep,
    step,
    wait_for,
)
from flowx_django.models import FlowInstance
from flowx_django.testing import CrashTestFailed


@pytest.fixture
def new_provider(settings, tmp_path):
    numbers = itertools.count()
    return lambda: setattr(settings, "PROVIDER_LEDGER", str(tmp_path / f"{next(numbers)}.sqlite3"))


def all_or_nothing(order):
    def invariant(instance):
        parcels = sum(entry.kind not in ("charge", "refund") for entry in ledger.entries())
        found = (Product.objects.get().stock, payments.balance(order.reference), parcels)
        assert found == ((3, 40, 1) if instance.state == "completed" else (5, 0, 0))

    return invariant


@pytest.mark.parametrize(
    "kind", [pytest.param("plain"), pytest.param("transactional", marks=pytest.mark.django_db(transaction=True))]
)
def test_the_shop_survives_every_crash_and_the_database_is_left_alone(flowx, order, new_provider, kind):
    outcomes = flowx.crash_everywhere(place_order, order, invariant=all_or_nothing(order), reset=new_provider)
    assert {outcome.state for outcome in outcomes} == {"completed"}
    crashes = [outcome.crash for outcome in outcomes]
    for when, name in itertools.product(("before", "after"), ("reserve_stock", "charge", "ship")):
        assert f"{when} step {name!r} in order.place" in crashes
    assert "after writing [succeeded ship, ended] in order.place" in crashes
    assert sum(outcome.needed_person for outcome in outcomes) == 4
    assert (FlowInstance.objects.count(), Product.objects.get().stock, flowx.calls) == (0, 5, [])


def test_fail_steps_sweeps_every_unwind(flowx, order, new_provider):
    outcomes = flowx.crash_everywhere(
        place_order.bind(order), invariant=all_or_nothing(order), reset=new_provider, fail_steps=True
    )
    assert {(outcome.refusing, outcome.state) for outcome in outcomes} == {
        (None, "completed"),
        ("reserve_stock", "failed"),
        ("charge", "compensated"),
        ("ship", "compensated"),
    }
    assert "after undo 'refund' in order.place" in [outcome.crash for outcome in outcomes]


def test_stubs_start_afresh_in_each_run(flowx, order, new_provider):
    flowx.stub(charge, ConnectionError, times=1)
    flowx.stub(ship, StepFailed)
    outcomes = flowx.crash_everywhere(place_order, order, invariant=all_or_nothing(order), reset=new_provider)
    assert all(outcome.calls.count("charge") >= 2 for outcome in outcomes)
    assert clock.offset == timedelta()


def test_without_resolve_the_invariant_sees_the_doubt(flowx, order):
    outcomes = flowx.crash_everywhere(place_order, order, resolve=False)
    assert {outcome.state for outcome in outcomes} == {"completed", "indeterminate"}


def test_a_step_wrongly_marked_idempotent_is_caught(flowx):
    sent = []

    @step(effect="idempotent")
    def wire() -> None:
        sent.append(40)

    @flow("kit.pay")
    def pay() -> None:
        wire()

    with pytest.raises(CrashTestFailed) as caught:
        flowx.crash_everywhere(pay, invariant=lambda: sent == [40], reset=sent.clear)
    message = str(caught.value)
    assert message.startswith("Crash after step 'wire' in kit.pay.")
    assert "'wire' ran 2 times with one idempotency key" in message
    assert "taken_over" in message


@pytest.mark.parametrize("source", [uuid.uuid4, new_id])
def test_a_body_that_is_not_deterministic_is_caught(flowx, source):
    @step(effect="read_only")
    def look_up(reference: uuid.UUID) -> None:
        pass

    @flow("kit.random")
    def random() -> None:
        look_up(source())

    if source is new_id:
        assert {outcome.state for outcome in flowx.crash_everywhere(random)} == {"completed"}
    else:
        with pytest.raises(CrashTestFailed, match=r"(?s)kit.random is blocked.*another value for 'reference'"):
            flowx.crash_everywhere(random)


def test_a_run_that_takes_another_path_is_not_passed_over(flowx):
    first, second = (step(effect="read_only", name=name)(lambda: None) for name in ("first", "second"))
    runs = itertools.count()

    @flow("kit.fickle")
    def fickle() -> None:
        second() if next(runs) else first()

    with pytest.raises(CrashTestFailed, match="never came to that point"):
        flowx.crash_everywhere(fickle)


def test_children_gathers_and_waits_are_crashed_too(flowx):
    held = set()

    @step(effect="idempotent")
    def free(result: str) -> None:
        held.discard(result)

    @step(effect="idempotent", compensate_with=free)
    def hold() -> str:
        held.add(current_step().idempotency_key)
        return current_step().idempotency_key

    @flow("kit.leg")
    def leg() -> None:
        sleep(timedelta(days=1))
        hold()

    @flow("kit.trip")
    def trip() -> None:
        gather(leg.bind(), hold.bind(), hold.bind(), limit=2)
        raise StepFailed(wait_for("declined").payload)

    outcomes = flowx.crash_everywhere(
        trip, signals={"declined": "no"}, invariant=lambda instance: instance.state == "compensated" and not held
    )
    assert "after undo 'free' in kit.trip > kit.leg at 0" in [outcome.crash for outcome in outcomes]


def test_a_function_may_die_before_its_flow_is_stored(flowx, order):
    seen = []
    flowx.crash_everywhere(lambda: place_order.run(order), invariant=lambda found: seen.append(found and found.state))
    assert seen[:3] == ["completed", None, "completed"]


def test_within_bounds_a_flow_that_never_ends(flowx):
    @flow("kit.endless")
    def endless() -> None:
        while True:
            sleep(timedelta(days=1))

    assert {outcome.state for outcome in flowx.crash_everywhere(endless, within=timedelta(hours=36))} == {"waiting"}


def test_nothing_to_crash_is_an_error(flowx, order):
    with pytest.raises(UsageError, match="no journaled flow"):
        flowx.crash_everywhere(lambda: None)
    with pytest.raises(InvalidArguments, match="takes a flow and its arguments"):
        flowx.crash_everywhere(place_order.start(order))
