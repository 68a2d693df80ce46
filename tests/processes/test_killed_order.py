"""The shop's order on real Celery workers, one of which gets SIGKILL at each point of each step and undo."""

from decimal import Decimal

import pytest

from example_project.providers import carrier, ledger, payments
from example_project.shop.flows import place_order
from example_project.shop.models import Order, Product
from flowx_django import Happened, NotHappened
from tests.processes.gates import Gate
from tests.processes.outcomes import resolve, settles
from tests.processes.watching import MOMENTS

pytestmark = pytest.mark.usefixtures("broker")


@pytest.fixture
def place_and_kill(cluster):
    def place_and_kill(point, address):
        product = Product.objects.create(name="Teapot", stock=10)
        order = Order.objects.create(product=product, quantity=3, total=Decimal("40.00"), address=address)
        gate = Gate(point).close()
        instance = place_order.start(order)
        victim = cluster.celery_worker(pool="prefork", wait=False)
        gate.wait()
        victim.kill()
        cluster.celery_worker(pool="prefork")
        return instance

    return place_and_kill


def world():
    return Product.objects.get().stock, [(entry.kind, entry.amount) for entry in ledger.entries()]


CHARGED = (7, [("charge", 40)])
SHIPPED = (7, [("charge", 40), ("parcel", 0)])
UNDONE = (10, [("charge", 40), ("refund", -40)])


@pytest.mark.parametrize(
    "point", [*(f"{moment} reserve_stock" for moment in MOMENTS), "before charge", "inside charge", "after ship"]
)
def test_it_completes_with_each_effect_once(place_and_kill, point):
    instance = place_and_kill(point, "1 High Street")
    assert settles(instance) == "completed"
    assert world() == SHIPPED
    assert instance.result() == ledger.entries()[-1].id


# One commit holds the charge's result and the shipment's attempt, so "after charge" is also just before `ship`.
@pytest.mark.parametrize(
    ("point", "meanwhile"), [("after charge", CHARGED), ("before ship", CHARGED), ("inside ship", SHIPPED)]
)
def test_a_shipment_in_doubt_waits_for_a_person(place_and_kill, point, meanwhile):
    instance = place_and_kill(point, "1 High Street")
    assert settles(instance) == "indeterminate"
    assert world() == meanwhile

    last = ledger.entries()[-1]
    resolve(instance, Happened(last.id) if last.kind == "parcel" else NotHappened())
    assert settles(instance) == "completed"
    assert world() == SHIPPED
    assert instance.result() == ledger.entries()[-1].id


@pytest.mark.parametrize(
    "point", ["after ship", *(f"{moment} {undo}" for undo in ("refund", "release_stock") for moment in MOMENTS)]
)
def test_it_unwinds_with_each_undo_once(place_and_kill, point):
    instance = place_and_kill(point, carrier.UNSERVED_ADDRESS)
    assert settles(instance) == "compensated"
    assert world() == UNDONE
    assert payments.balance(Order.objects.get().reference) == 0
    assert instance.failure.is_a(carrier.AddressNotServed)
