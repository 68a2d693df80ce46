import pytest
from django.db import transaction

from flowx_django import (
    InvalidArguments,
    KeyConflict,
    StepFailed,
    Tracks,
    begin_saga,
    flow,
    flows_for,
    once,
    set_status,
    step,
    wait_for,
)
from tests.engine.driving import drain
from tests.testapp.models import Ticket

Status = Ticket.Status


@pytest.fixture
def handle(calls):
    undo = step(lambda ticket: calls.append(f"undone while {ticket.status}"), name="undo")
    work = step(lambda ticket: None, name="work", compensate_with=undo)

    @flow(tracks=Tracks(Ticket.status, failed=Status.REJECTED, cancelled=Status.DROPPED))
    def handle(ticket: Ticket, note="") -> str:
        set_status(Status.WORKING)
        work(ticket)
        if (answer := wait_for("answer").payload) is False:
            raise StepFailed
        return answer or Status.DONE

    return handle


@pytest.mark.parametrize(
    ("end", "status", "undos"),
    [
        (lambda it: it.signal("answer"), "done", []),
        (lambda it: it.signal("answer", False), "rejected", ["undone while working"]),
        (lambda it: it.cancel(), "dropped", ["undone while working"]),
    ],
)
def test_the_status_is_written_with_the_end_after_any_unwind(handle, calls, end, status, undos):
    ticket = Ticket.objects.create()
    instance = handle.run(ticket)
    end(instance)
    drain()
    assert (Ticket.objects.get().status, calls, list(flows_for(ticket))) == (status, undos, [instance])


def test_a_status_that_the_field_refuses_blocks(handle):
    instance = handle.run(Ticket.objects.create())
    instance.signal("answer", "finished")
    assert (drain(instance), Ticket.objects.get().status) == ("blocked", "working")
    assert "'finished' is not a status" in instance.reason
    with pytest.raises(InvalidArguments, match="not a status"):
        Tracks(Ticket.status, failed="broken")


def test_a_row_has_one_unfinished_instance(handle):
    ticket = Ticket.objects.create()
    first = handle.start(ticket)
    assert handle.start(ticket) == first
    with pytest.raises(KeyConflict, match="belongs to instance"):
        handle.start(ticket, "another")
    assert flow("parent")(lambda row: handle(row)).run(ticket).failure.type == "KeyConflict"
    first.cancel()
    drain()
    assert list(flows_for(ticket)) == [first]
    assert handle.start(ticket) != first


def test_autostart_joins_the_transaction_that_creates_the_row():
    flow("auto", tracks=Tracks(Ticket.status, autostart=True))(lambda ticket: "done")
    with transaction.atomic():
        ticket = Ticket.objects.create()
        ticket.save()
        assert flows_for(ticket).count() == 1
    drain()
    assert Ticket.objects.get().status == "done"


def test_a_saga_runs_the_flow_that_tracks_a_row(handle):
    @flow
    def parent():
        with begin_saga() as saga:
            status = saga.run(once("ticket", lambda: Ticket.objects.create()))
            saga.complete()
        return status

    instance = parent.run()
    flows_for(Ticket.objects.get()).get().signal("answer")
    drain()
    assert instance.result() == "done"
