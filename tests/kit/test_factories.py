import pytest

from example_project.shop.flows import place_order
from flowx_django import Happened, InvalidArguments, State, repair
from flowx_django.definitions import registry
from flowx_django.models import FlowInstance
from flowx_django.states import ENDED
from flowx_django.testing.factories import FlowInstanceFactory

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("state", State)
def test_each_state_has_a_journal_that_agrees_with_it(state):
    instance = FlowInstanceFactory(state=state.value)
    ledger = instance.ledger()
    assert instance.state == state
    assert ledger.ended == (state in ENDED)
    assert bool(instance.journal) == (state is not State.PENDING)
    assert not ledger.ended or ledger.end_state() is state


def test_fields_are_written_over_the_row():
    instance = FlowInstanceFactory(flow_name="order.place", key="order-7", owner="orders", reference="B-2")
    assert place_order.get("order-7") == instance
    assert (instance.owner, instance.result()) == ("orders", "parcel-B-2")


def test_an_instance_can_be_repaired_and_run_on(flowx):
    doubtful, failed = FlowInstanceFactory(state="indeterminate"), FlowInstanceFactory(state="compensation_failed")
    repair.resolve(doubtful, Happened("parcel-9"), by="operator", reason="found it")
    repair.retry(failed, by="operator", reason="mended")
    flowx.drain()
    failed.refresh_from_db()
    assert (doubtful.result(), failed.state, flowx.calls) == ("parcel-9", "compensated", ["sample:refund"])


def test_nothing_else_is_run_or_defined(order):
    other = place_order.start(order)
    FlowInstanceFactory.create_batch(2)
    other.refresh_from_db()
    assert other.state == "pending"
    assert not [flow for flow in registry.all_flows() if flow.name.startswith("sample:")]


def test_mistakes_and_builds_store_nothing():
    with pytest.raises(InvalidArguments, match="must be one of"):
        FlowInstanceFactory(state="done")
    with pytest.raises(TypeError, match="colour"):
        FlowInstanceFactory(colour="red")
    assert FlowInstanceFactory.build(state="failed").has_ended
    assert not FlowInstance.objects.exists()
