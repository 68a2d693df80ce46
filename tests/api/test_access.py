import pytest
from django.contrib.auth.models import User

from flowx_django.api.urls import urlpatterns
from flowx_django.models import FlowInstance
from tests.api.conftest import Client
from tests.cli.operations import CARD

REPAIRS = ["retry", "resolve", "mark-compensated", "unwind", "pause", "resume", "terminate"]
ENDPOINTS = [
    ("get", "", "view_flowinstance"),
    ("get", "{id}/", "view_flowinstance"),
    ("get", "{id}/journal/", "view_flowinstance"),
    ("post", "", "start_flowinstance"),
    ("post", "{id}/signal/", "signal_flowinstance"),
    ("post", "{id}/cancel/", "cancel_flowinstance"),
    *(("post", f"{{id}}/{name}/", "repair_flowinstance") for name in REPAIRS),
]
PERMISSIONS = {permission for *_, permission in ENDPOINTS} | {"view_payloads"}


def test_every_route_is_covered_here():
    assert {f"instances/{path}".replace("{id}", "<str:id>") for _, path, _ in ENDPOINTS} == {
        str(route.pattern) for route in urlpatterns
    }


@pytest.mark.parametrize(("method", "path", "permission"), ENDPOINTS)
def test_each_endpoint_needs_its_own_permission_and_no_other(client_with, ops, method, path, permission):
    url = "/api/instances/" + path.format(id=ops.approval.run().id)
    for client in (Client(), client_with(), client_with(*PERMISSIONS - {permission})):
        assert getattr(client, method)(url).status_code == 403
    for other in ("head", "options"):
        assert getattr(client_with(), other)(url).status_code == 403
    assert getattr(client_with(permission), method)(url).status_code in (200, 202, 400)


def test_it_is_closed_to_a_missing_or_inactive_user(client_with, settings):
    inactive = Client()
    inactive.force_authenticate(User.objects.create(username="gone", is_superuser=True, is_active=False))
    assert inactive.get("/api/instances/").status_code == 403
    settings.REST_FRAMEWORK = {"UNAUTHENTICATED_USER": None}
    assert Client().get("/api/instances/").status_code == 403


def test_a_session_needs_its_csrf_token(client_with, ops):
    client = Client(enforce_csrf_checks=True)
    client.force_login(User.objects.create(username="root", is_superuser=True))
    response = client.post(f"/api/instances/{ops.approval.run().id}/cancel/")
    assert (response.status_code, "CSRF" in response.json()["detail"]) == (403, True)


@pytest.mark.parametrize("method", ["put", "patch", "delete"])
def test_instances_are_never_edited(api, ops, method):
    assert getattr(api, method)(f"/api/instances/{ops.approval.run().id}/").status_code == 405
    assert FlowInstance.objects.exists()


def everything(client, instance):
    paths = ("", f"{instance.id}/", f"{instance.id}/journal/")
    responses = [client.get(f"/api/instances/{path}") for path in paths]
    assert all(it.status_code == 200 and "no-store" in it["Cache-Control"] for it in responses)
    return "".join(response.text for response in responses)


@pytest.mark.parametrize(
    ("trouble", "private"),
    [
        ("in_doubt", ["private note", "504 for", "Traceback"]),
        ("refund_failed", ["private note", "no carrier", "account closed", '"40.00"', "Traceback"]),
    ],
)
def test_payloads_messages_and_tracebacks_need_their_permission(client_with, ops, trouble, private):
    instance = getattr(ops, trouble)()
    without = everything(client_with("view_flowinstance"), instance)
    shown = everything(client_with("view_flowinstance", "view_payloads"), instance)
    assert [text for text in private if text in without] == []
    assert [text for text in private if text in shown] == private
    assert CARD not in without + shown


def test_a_relatives_message_and_a_signals_payload_need_it_too(client_with, ops):
    parent = ops.fan.run(1)
    FlowInstance.objects.update(reason="ValueError: private")
    waiting = ops.approval.run()
    waiting.signal("approved", "private")
    viewer = client_with("view_flowinstance")
    for instance in (parent, parent.children.get(), waiting):
        assert "private" not in everything(viewer, instance)
