"""The fulfilment failed and cancelled at every position, with its worker killed at every boundary."""

import signal
import subprocess
import sys
from decimal import Decimal
from itertools import count, product

import pytest

from example_project.fulfilment.flows import fulfil
from example_project.fulfilment.models import Customer, Order, PaymentAuth, Pick, Reservation, ReturnShipment, Shipment
from flowx_django import flows_for
from flowx_django.clock import DatabaseNow
from flowx_django.models import FlowInstance
from tests.processes.models import Write
from tests.support.cluster import ROOT

STAGES = [PaymentAuth, Reservation, Pick, Shipment]
POSITIONS = [*STAGES, Order]  # At the last, the order itself waits for the customer.
NEVER = 0


class Workers:
    """Runs what is due in a forked process, and in a second one if the first is killed."""

    def __init__(self, forker):
        self.forker = forker
        self.boundary = NEVER
        self.killed = False

    def work(self):
        if self._fork(self.boundary) == -signal.SIGKILL:
            self.killed = True
            # Its holder is dead, so the lease needn't be waited out.
            FlowInstance.objects.exclude(lease_owner=None).update(due_at=DatabaseNow(-1))
            self._fork(NEVER)

    def work_unharmed(self):
        self._fork(NEVER)

    def at_every_boundary(self):
        """Each round is killed one boundary later, until one is over before that."""
        for self.boundary in count(1):
            self.killed = False
            yield self.boundary
            if not self.killed:
                break
        assert self.boundary > 3

    def _fork(self, boundary):
        print(boundary, file=self.forker.stdin, flush=True)
        status = int(self.forker.stdout.readline())
        assert status in (0, -signal.SIGKILL)
        return status


@pytest.fixture
def workers(cluster):
    command = [sys.executable, "-m", "tests.example.forker"]
    env = cluster.environment(settings={"FLOWX": {}})
    with subprocess.Popen(
        command, cwd=ROOT, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as forker:
        yield Workers(forker)


def new_order():
    order = Order.objects.create(customer=Customer.objects.create(name="Test", points=100), total=Decimal("40.00"))
    fulfil.start(order)
    return order


def waiting_for(position, order):
    return flows_for(order if position is Order else position.objects.get(order=order)).get()


def bring_to(position, work, how_many=1):
    orders = [new_order() for _ in range(how_many)]
    work()
    for stage in POSITIONS[: POSITIONS.index(position)]:
        for order in orders:
            waiting_for(stage, order).signal("done")
        work()
    return orders


def undos(order):
    return list(Write.objects.filter(reference=order.pk).order_by("pk").values_list("name", flat=True))


def outcome(order):
    order = Order.objects.get(pk=order.pk)
    return order.status, flows_for(order).get().state, order.customer.points


def test_an_order_is_shipped(workers):
    for _ in workers.at_every_boundary():
        [order] = bring_to(Order, workers.work)
        waiting_for(Order, order).signal("accepted")
        workers.work()

        assert outcome(order) == ("shipped", "completed", 100)
        assert [stage.objects.get(order=order).status for stage in STAGES] == ["done"] * 4
        assert undos(order) == []


def fail(position, order):
    waiting_for(position, order).signal("refused" if position is Order else "failed")
    return "rejected", "compensated", "failed"


def cancel_order(position, order):
    waiting_for(Order, order).cancel()
    return "cancelled", "cancelled", "cancelled"


def cancel_stage(position, order):
    waiting_for(position, order).cancel()
    return "cancelled", "compensated", "cancelled"


@pytest.mark.parametrize(
    ("stop", "position"),
    [*product([fail, cancel_order], POSITIONS), (cancel_stage, Pick)],
    ids=lambda value: value.__name__,
)
def test_undos_run_once_each_newest_first_before_the_status_changes(workers, stop, position):
    finished = POSITIONS[: POSITIONS.index(position)]
    orders = []
    for _ in workers.at_every_boundary():
        # Kills on the way here are those of the shipped order.
        orders = orders or bring_to(position, workers.work_unharmed, how_many=8)
        order = orders.pop()
        status, state, stage_status = stop(position, order)
        workers.work()
        if position is Order:
            assert (outcome(order), undos(order)) == (("received", "compensating", 100), [])
            waiting_for(ReturnShipment, order).signal("done")
            workers.work()
        else:
            assert position.objects.get(order=order).status == stage_status

        assert outcome(order) == (status, state, 60)
        assert undos(order) == [f"{model.__name__} while received" for model in [*reversed(finished), Customer]]
        assert not waiting_for(Order, order).descendants.filter(ended_at=None).exists()


def test_an_order_cancelled_before_it_begins_has_nothing_to_undo(workers):
    for _ in workers.at_every_boundary():
        order = new_order()
        waiting_for(Order, order).cancel()
        workers.work()
        assert (outcome(order), undos(order)) == (("cancelled", "cancelled", 100), [])


def test_a_return_that_fails_leaves_the_order_for_a_person(workers):
    [order] = bring_to(Order, workers.work)
    fail(Order, order)
    workers.work()
    waiting_for(ReturnShipment, order).signal("failed")
    workers.work()

    assert outcome(order) == ("received", "compensation_failed", 60)
    assert undos(order) == [f"{name} while received" for name in ("Pick", "Reservation", "PaymentAuth", "Customer")]
