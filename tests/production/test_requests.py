"""Views under ATOMIC_REQUESTS. This module is their URLconf."""

import pytest
from django.db import connection, transaction
from django.http import HttpResponse
from django.urls import path

from flowx_django import UsageError
from flowx_django.models import FlowInstance, InboxMessage
from flowx_django.worker.scan import run_due
from tests.production import sagas

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.urls(__name__)]


def view(action):
    def respond(request):
        answer = action()
        if "fail" in request.GET:
            raise RuntimeError("The view failed afterwards.")
        return HttpResponse(str(answer))

    return respond


urlpatterns = [
    path("start", view(lambda: sagas.order.options(key="r").start("r", approval=True))),
    path("signal", view(lambda: sagas.order.get("r").signal("approved"))),
    path("cancel", view(lambda: sagas.order.get("r").cancel())),
    path("peek", view(lambda: sagas.order.get("r").result())),
    path("wait", view(lambda: sagas.shipment.start("r").result(timeout=30))),
    path("run", view(lambda: sagas.shipment.run("r").result())),
    path("run-outside", transaction.non_atomic_requests(view(lambda: sagas.shipment.run("r").result()))),
]


@pytest.fixture(autouse=True)
def _atomic_requests(monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)


def test_a_start_and_a_signal_commit_with_the_request(client):
    client.post("/start")
    run_due()
    client.post("/signal")
    run_due()
    assert client.get("/peek").text == "shipped r"


def test_a_start_rolls_back_with_the_request(client):
    with pytest.raises(RuntimeError):
        client.post("/start?fail")
    assert not FlowInstance.objects.exists()


@pytest.mark.parametrize("action", ["signal", "cancel"])
def test_a_message_rolls_back_with_the_request(client, action):
    client.post("/start")
    with pytest.raises(RuntimeError):
        client.post(f"/{action}?fail")
    assert not InboxMessage.objects.exists()


@pytest.mark.parametrize("url", ["/run", "/wait"])
def test_running_or_waiting_is_refused_with_the_fix(client, url):
    with pytest.raises(UsageError, match="non_atomic_requests"):
        client.post(url)
    assert sagas.effects("r") == []


def test_a_view_that_opts_out_can_run_a_flow(client):
    assert client.post("/run-outside").text == "shipped r"
