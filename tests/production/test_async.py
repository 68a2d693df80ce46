import asyncio

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.db import connections

from flowx_django import FlowCancelled, FlowEnded, FlowNotFinished
from flowx_django.models import FlowInstance
from flowx_django.worker.scan import run_due
from tests.processes.outcomes import settles
from tests.production import async_sagas, sagas
from tests.production.async_sagas import EFFECTS, every_effect

pytestmark = pytest.mark.django_db(transaction=True)

UNWOUND = [*EFFECTS, *(f"undo {effect}" for effect in reversed(EFFECTS))]


def in_event_loop(coroutine):
    """As under an ASGI server: no synchronous thread is above the loop."""

    async def main():
        try:
            return await coroutine
        finally:
            await sync_to_async(connections.close_all)()

    return asyncio.run(main())


@pytest.fixture(params=["run", "arun"])
def run(request):
    if request.param == "run":
        return lambda flow, *arguments: flow.run(*arguments)
    return lambda flow, *arguments: in_event_loop(flow.arun(*arguments))


def test_async_steps_of_each_effect_return_their_results(run):
    assert run(every_effect, "r").result() == EFFECTS


def test_async_undos_run_and_a_failed_database_step_is_rolled_back(run):
    assert run(every_effect, "r", True).state == "compensated"
    assert sagas.writes("r") == UNWOUND


def test_async_steps_are_retried_and_reconciled(run):
    assert run(async_sagas.mishaps).result() == (2, "found")


def test_an_async_step_outside_a_flow_is_a_plain_coroutine(db):
    with pytest.raises(ConnectionResetError):
        in_event_loop(async_sagas.prod_async_lost())


def test_an_async_caller_drives_flows_on_a_worker(cluster, broker):
    cluster.settings["TEST_IMPORTS"].append("tests.production.async_sagas")
    cluster.celery_worker(pool="prefork")

    async def caller():
        approved = await sagas.order.options(key="a").astart("a", approval=True)
        cancelled = await sagas.order.astart("b", approval=True)
        refused = await every_effect.astart("c", refuse=True)
        with pytest.raises(FlowNotFinished):
            await approved.aresult(timeout=0.05)
        # The signal is sent only if the wait leaves the loop free.
        result, _ = await asyncio.gather(approved.aresult(timeout=60), approved.asignal("approved"))
        assert result == "shipped a"
        with pytest.raises(FlowEnded):
            await approved.asignal("approved")
        assert await cancelled.acancel(reason="No longer wanted.")
        with pytest.raises(FlowCancelled, match="No longer wanted"):
            await cancelled.aresult(timeout=60)
        return refused

    assert settles(in_event_loop(caller())) == "compensated"
    assert sagas.writes("c") == UNWOUND


def test_a_caller_that_is_cancelled_in_an_external_step_leaves_it_in_doubt():
    async def disconnect():
        request = asyncio.create_task(async_sagas.hang.arun("r"))
        while not sagas.effects("r"):
            await asyncio.sleep(0.01)
        request.cancel()
        with pytest.raises(asyncio.CancelledError):
            await request

    in_event_loop(disconnect())
    run_due()
    assert FlowInstance.objects.get().state == "indeterminate"
    assert sagas.effects("r") == ["asked"]


def test_an_async_view_under_wsgi_can_run_a_flow():
    assert async_to_sync(every_effect.arun)("r").result() == EFFECTS
