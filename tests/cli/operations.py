"""Flows that reach each state an operator meets, for the tests of the command line and the API."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest

from example_project.shop.models import Order, Product
from flowx_django import Profile, RetryPolicy, StepFailed, flow, gather, step, wait_for
from flowx_django.definitions import registry

CARD = "4242-4242-4242-4242"


@dataclass
class Line:
    sku: str
    price: Decimal


@pytest.fixture
def order(db):
    product = Product.objects.create(name="Kettle", stock=10)
    return Order.objects.create(product=product, total=Decimal("40.00"), address="1 High Street")


@pytest.fixture
def ops(db):
    """`calls` lists the steps that ran, and `broken` maps a step's name to what it raises."""
    calls, broken = [], {}

    def act(name):
        calls.append(name)
        if name in broken:
            raise broken[name]

    with registry.isolated():

        @step(name="ops.refund", effect="idempotent", retry=RetryPolicy(1))
        def refund(result: Decimal) -> None:
            act("refund")

        @step(name="ops.charge", compensate_with=refund, sensitive="card")
        def charge(card: str) -> Decimal:
            act("charge")
            return Decimal("40.00")

        @step(name="ops.ship")
        def ship() -> None:
            act("ship")

        @flow("ops.pay", owner="payments", sensitive="card", api=True)
        def pay(card: str, note: str = "") -> Decimal:
            paid = charge(card)
            ship()
            return paid

        @flow("ops.greet", api=True)
        def greet(name: str) -> str:
            return f"hello {name}"

        @flow("ops.approval", signals="approved")
        def approval():
            return wait_for("approved").payload

        @flow("ops.typed", api=True)
        def typed(order: Order, lines: list[Line], day: date | None = None) -> str:
            return f"{order!r} {lines} {day!r}"

        @flow("ops.open", api=True)
        def open_ended(first: int, *more, **named: int):
            return [first, more, named]

        @flow("ops.fan")
        def fan(count: int):
            return gather(*(greet.bind(str(number)) for number in range(count)))

        @flow("ops.quick", profile=Profile.EPHEMERAL, api=True)
        def quick() -> int:
            return 7

        def in_doubt(key=None, message=f"504 for {CARD}"):
            broken["charge"] = ConnectionError(message)
            instance = pay.options(key=key).run(CARD, "private note")
            broken.clear()
            assert instance.state == "indeterminate"
            return instance

        def refund_failed(key=None):
            broken.update(ship=StepFailed("no carrier"), refund=StepFailed("account closed"))
            instance = pay.options(key=key).run(CARD, "private note")
            broken.clear()
            assert instance.state == "compensation_failed"
            return instance

        yield SimpleNamespace(**locals())
