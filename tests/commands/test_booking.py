"""The example's seat booking: through its view, killed everywhere, and cut off around its COMMIT."""

import itertools
import os
import signal

import pytest
from django.db import connection
from rest_framework.test import APIRequestFactory, force_authenticate

from example_project import settings as example_settings
from example_project.booking.commands import BookSeat
from example_project.booking.models import Booking
from example_project.providers import ledger
from flowx_django.codec.values import readable
from flowx_django.commands import run_command, running
from flowx_django.commands.views import CommandView
from flowx_django.definitions.steps import Step
from flowx_django.models import FlowInstance
from flowx_django.store.writer import Writer
from tests.engine.driving import drain
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _box_office(_services, settings):
    settings.FLOWX = example_settings.FLOWX


def standing(instance):
    """The effects at the box office that nothing has reversed."""
    operation = next((entry.entry.call for entry in instance.journal if entry.entry.call), None)
    reference = readable(operation.args["operation"])["reference"]
    kinds = [entry.kind for entry in ledger.entries(reference)]
    return {
        kind
        for kind, reversal in [("hold", "release"), ("charge", "refund")]
        if kind in kinds and reversal not in kinds
    }


@pytest.fixture
def book(client, admin_user, settings, monkeypatch):
    settings.ROOT_URLCONF = "example_project.urls"
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    client.force_login(admin_user)
    return lambda **body: client.post("/bookings/", {"show": "matinee", "seat": "C1", **body}, "application/json")


def test_the_view_books_a_seat_and_reverses_a_second_booking_of_it(book):
    first, second = book(), book()
    assert (first.status_code, first.json()) == (201, {"reference": Booking.objects.get().reference})
    assert (second.status_code, set(second.json())) == (409, {"errors", "correlation_id"})
    assert "one_booking_per_seat" not in second.text
    assert standing(FlowInstance.objects.get(pk=first["X-Correlation-ID"])) == {"hold", "charge"}
    assert standing(FlowInstance.objects.get(pk=second.json()["correlation_id"])) == set()


def test_the_view_maps_each_failure(book, client, monkeypatch):
    invalid, declined = book(seat="stalls"), book(card="declined")
    assert (invalid.status_code, list(invalid.json()["errors"])) == (400, ["seat"])
    assert list(book(show="").json()["errors"]) == ["show"]
    assert (declined.status_code, declined.json()["errors"]) == (409, ["The card was declined."])
    monkeypatch.setattr(BookSeat, "authorize", lambda self, user: False)
    assert book().status_code == 403
    client.logout()
    assert book().status_code == 403


def test_a_view_with_no_serializer_builds_the_command_from_its_annotations(admin_user):
    class View(CommandView):
        command_class = BookSeat

    def post(**body):
        request = APIRequestFactory().post("/", body)
        force_authenticate(request, admin_user)
        return View.as_view()(request, customer=admin_user.pk)

    assert post(show="matinee", seat="C1", card="good", customer=999).status_code == 200
    assert "seat" in str(post(show="matinee").data)


def die_at(point):
    """Kill this process at the nth of the moments before and after each operation and each journal write."""
    moments = itertools.count()

    def around(function):
        def wrapper(*args, **kwargs):
            if next(moments) == point:
                os.kill(os.getpid(), signal.SIGKILL)
            try:
                return function(*args, **kwargs)
            finally:
                if next(moments) == point:
                    os.kill(os.getpid(), signal.SIGKILL)

        return wrapper

    Step.invoke, Writer.send = around(Step.invoke), around(Writer.send)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("taken", [False, True])
def test_a_command_killed_anywhere_is_committed_or_compensated_or_shown(admin_user, taken):
    states = set()
    for point in itertools.count():
        FlowInstance.objects.all().delete()
        Booking.objects.all().delete()
        if taken:
            Booking.objects.create(show="matinee", seat="C1", customer=admin_user)
        connection.close()
        if not (child := os.fork()):
            try:
                die_at(point)
                run_command(BookSeat(admin_user, "matinee", "C1", "good"), user=admin_user)
            finally:
                os._exit(0)
        killed = os.WIFSIGNALED(os.waitpid(child, 0)[1])
        if instance := FlowInstance.objects.first():
            wait_until(lambda: drain(instance, after=16) not in ("running", "compensating"))
            states.add(instance.state)
            committed = Booking.objects.exclude(reference="").exists()
            assert committed == (instance.state == "completed")
            if instance.state != "indeterminate":
                assert standing(instance) == ({"hold", "charge"} if committed else set())
        if not killed:
            break
    # Only a compensation that was itself cut short needs a person.
    assert states == ({"compensated", "indeterminate"} if taken else {"compensated", "completed"})


@pytest.fixture
def proxy(admin_user, monkeypatch):
    with Proxy(connection.settings_dict["PORT"]) as proxy, monkeypatch.context() as patch:
        connection.close()
        patch.setitem(connection.settings_dict, "PORT", proxy.port)
        yield proxy
        connection.close()


@pytest.mark.postgres
@pytest.mark.parametrize(("moment", "committed"), [("before", False), ("after", True)])
def test_a_cut_commit_is_settled_from_the_journal(admin_user, proxy, moment, committed):
    trap = proxy.cut(moment)
    result = run_command(BookSeat(admin_user, "matinee", "C1", "good"), user=admin_user)
    assert (trap.sprung.is_set(), result.is_success, Booking.objects.exists()) == (True, committed, committed)
    assert result.recovery.commit_disposition == ("committed" if committed else "not_committed")
    assert standing(FlowInstance.objects.get()) == ({"hold", "charge"} if committed else set())


@pytest.mark.postgres
def test_a_delayed_commit_is_not_taken_for_an_absent_one(admin_user, proxy, monkeypatch):
    monkeypatch.setattr(running, "SETTLE_SECONDS", 0.1)
    trap = proxy.cut("during")
    result = run_command(BookSeat(admin_user, "matinee", "C1", "good"), user=admin_user)
    instance = FlowInstance.objects.stuck().get()
    assert (result.is_success, result.recovery.status, standing(instance)) == (
        False,
        "indeterminate",
        {"hold", "charge"},
    )
    trap.release()
    wait_until(lambda: drain(instance, after=16) == "completed")
    assert (Booking.objects.exists(), standing(instance)) == (True, {"hold", "charge"})
