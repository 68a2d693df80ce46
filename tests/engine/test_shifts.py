"""A worker whose next claim shares the commit that releases the instance before it."""

import time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flowx_django import flow, step
from flowx_django.models import FlowInstance
from flowx_django.signals import flow_ended
from flowx_django.store.database import Database
from flowx_django.worker.loop import Shift
from tests.engine.driving import undoable
from tests.support.waiting import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.postgres
def test_a_backlog_costs_no_round_trip_for_a_claim(calls):
    a = undoable("a", calls)
    saga = flow("saga")(lambda n: a(n))
    instances = [saga.start(n) for n in range(10)]
    with CaptureQueriesContext(connection) as queries:
        assert Shift(claims_ahead=True).work([""]) == 10
    assert len(queries) == 1 + 10 * 2 + 1
    assert [instance.result() for instance in instances] == list(range(10))


def test_a_worker_that_is_stopping_claims_nothing_more(calls):
    a = undoable("a", calls)
    saga = flow("saga")(lambda: a())
    saga.start(), saga.start()
    Shift(stopping=lambda: bool(calls), claims_ahead=True).work([""])
    assert sorted(FlowInstance.objects.values_list("state", "lease_owner")) == [("completed", None), ("pending", None)]


def test_a_lease_that_ran_out_behind_a_slow_receiver_is_renewed_before_its_step(settings):
    settings.FLOWX = {"LEASE_SECONDS": 0.6}

    @step(effect="read_only")
    def is_leased() -> bool:
        return FlowInstance.objects.get(state="running").due_at > Database().read_time()

    def slow(**kwargs):
        flow_ended.disconnect(slow)
        until = time.monotonic() + 0.6
        wait_until(lambda: time.monotonic() > until)

    saga = flow("saga")(lambda: is_leased())
    instances = [saga.start(), saga.start()]
    flow_ended.connect(slow)
    Shift(claims_ahead=True).work([""])
    assert [instance.result() for instance in instances] == [True, True]
