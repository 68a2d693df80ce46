import pytest
from django.db import connection, transaction

from flowx_django import Happened, repair, signals
from flowx_django.models import FlowInstance
from flowx_django.worker.scan import run_due
from tests.processes.outcomes import BY
from tests.production import sagas

pytestmark = pytest.mark.django_db(transaction=True)

NAMES = ("flow_ended", "flow_blocked", "flow_indeterminate", "flow_compensation_failed")


@pytest.fixture
def listen():
    connected = []

    def connect(name, receiver):
        connected.append((getattr(signals, name), receiver))
        getattr(signals, name).connect(receiver, sender=FlowInstance)

    yield connect
    for signal, receiver in connected:
        signal.disconnect(receiver, sender=FlowInstance)


@pytest.fixture
def heard(listen):
    """(signal, flow, state) for each signal that is sent outside any transaction."""
    heard = []

    def note(signal, instance, **kwargs):
        (name,) = (name for name in NAMES if getattr(signals, name) is signal)
        heard.append((name, instance.flow_name, "uncommitted" if connection.in_atomic_block else instance.state))

    for name in NAMES:
        listen(name, note)
    return heard


@pytest.mark.parametrize(
    ("flow", "arguments", "name", "state"),
    [
        (sagas.shipment, ["r"], "flow_ended", "completed"),
        (sagas.unstorable, [], "flow_blocked", "blocked"),
        (sagas.in_doubt, [], "flow_indeterminate", "indeterminate"),
        (sagas.irreversible, [], "flow_compensation_failed", "compensation_failed"),
    ],
)
@pytest.mark.parametrize("how", ["run", "start"])
def test_each_is_sent_once(heard, how, flow, arguments, name, state):
    instance = getattr(flow, how)(*arguments)
    run_due()
    if not instance.has_ended and state != "completed":
        instance.signal("nudge")  # makes a worker look at it again
        assert run_due()
    assert heard == [(name, flow.name, state)]


def test_nothing_is_sent_for_an_instance_that_waits_or_is_paused(heard):
    instance = sagas.order.run("r", approval=True)
    heard.clear()  # its children's
    repair.pause(instance, **BY)
    run_due()
    assert heard == []


def test_a_child_that_its_parent_unwinds_ends_once_in_each_state(heard):
    sagas.order.run("r", possible=False)
    assert [(flow, state) for _, flow, state in heard if flow.startswith("prod.")] == [
        ("prod.parcel", "completed"),
        ("prod.parcel", "compensated"),
        ("prod.order", "compensated"),
    ]


def test_a_retry_that_fails_again_is_sent_again(heard):
    repair.retry(sagas.irreversible.run(), **BY)
    run_due()
    assert [name for name, *_ in heard] == ["flow_compensation_failed"] * 2


def test_a_resolved_instance_is_heard_to_end(heard):
    repair.resolve(sagas.in_doubt.run(), Happened(), **BY)
    run_due()
    assert [name for name, *_ in heard] == ["flow_indeterminate", "flow_ended"]


def test_it_waits_for_the_callers_commit_and_a_rollback_drops_it(heard):
    instance = sagas.shipment.start("r")
    with transaction.atomic():
        repair.terminate(FlowInstance.objects.get(pk=instance.pk), **BY)
        transaction.set_rollback(True)
    with transaction.atomic():
        repair.terminate(instance, **BY)
        assert heard == []
    assert heard == [("flow_ended", "prod.shipment", "terminated")]


def _raises(**kwargs):
    raise RuntimeError("The pager is down.")


def _breaks_a_query(**kwargs):
    connection.cursor().execute("SELECT * FROM no_such_table")


async def _raises_later(**kwargs):
    raise RuntimeError("The pager is down.")


@pytest.mark.parametrize("receiver", [_raises, _breaks_a_query, _raises_later])
def test_a_receiver_that_raises_harms_nothing(listen, request, caplog, receiver):
    listen("flow_ended", receiver)
    heard = request.getfixturevalue("heard")
    assert sagas.order.run("r").result() == "shipped r"
    assert heard[-1] == ("flow_ended", "prod.order", "completed")
    assert sagas.effects("r") == sagas.PLACED
    assert receiver.__name__ in caplog.text


def test_a_receiver_can_start_a_flow(listen):
    listen("flow_indeterminate", lambda instance, **kwargs: sagas.shipment.start("apology"))
    sagas.in_doubt.start()
    run_due()
    assert sagas.effects("apology") == ["ship"]
