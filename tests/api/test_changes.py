from decimal import Decimal

import pytest
from django.db import connection
from django.urls import include, path

from flowx_django import flow
from flowx_django.models import FlowInstance
from flowx_django.signals import work_due
from flowx_django.worker.scan import run_due

URL = "/api/instances/"
GREET = {"flow": "ops.greet", "arguments": {"name": "kim"}}

urlpatterns = [path("<slug:tenant>/", include(([path("", include("flowx_django.api.urls"))], "outer")))]


@pytest.fixture(autouse=True, params=[False, True], ids=["autocommit", "atomic_requests"])
def _atomic_requests(request, monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", request.param)


def settled(instance):
    run_due()
    instance.refresh_from_db()
    return instance.state


def result_of(api, body):
    response = api.post(URL, body)
    assert response.status_code == 202, response.json()
    run_due()
    return api.get(response["Location"]).json()["result"]


def test_start_builds_arguments_from_their_annotations(api, ops, order):
    arguments = {"order": order.pk, "lines": [{"sku": "a", "price": "1.10"}], "day": "2027-01-02"}
    assert result_of(api, {"flow": "ops.typed", "arguments": arguments}) == (
        f"<Order {order.pk}> [Line(sku='a', price=Decimal('1.10'))] datetime.date(2027, 1, 2)"
    )
    arguments = {"x": 3, "more": ["a"], "first": 1}
    assert result_of(api, {"flow": "ops.open", "arguments": arguments}) == [1, ["a"], {"x": 3}]


@pytest.mark.django_db(transaction=True)
def test_workers_are_told_of_changes_once_they_are_committed(api, ops):
    in_transaction = []

    def note(**kwargs):
        in_transaction.append(connection.in_atomic_block)

    waiting, stuck = ops.approval.run(), ops.refund_failed()
    work_due.connect(note)
    api.post(URL, GREET)
    api.post(f"{URL}{waiting.id}/signal/", {"name": "approved"})
    api.post(f"{URL}{stuck.id}/retry/", {"revision": stuck.revision, "reason": "reopened"})
    work_due.disconnect(note)
    assert in_transaction == [False] * 3
    assert (settled(waiting), settled(stuck)) == ("completed", "compensated")


def test_the_location_follows_the_projects_urls(api, ops, settings):
    settings.ROOT_URLCONF = __name__
    response = api.post("/acme/instances/", GREET)
    assert response["Location"] == f"http://testserver/acme/instances/{response.json()['id']}/"
    assert api.get(response["Location"]).json()["state"] == "pending"


def test_an_idempotency_key_starts_one_instance(api, ops):
    first = api.post(URL, GREET, headers={"Idempotency-Key": "k"})
    run_due()
    for again in (api.post(URL, GREET, headers={"Idempotency-Key": '"k"'}), api.post(URL, GREET | {"key": "k"})):
        assert (again.status_code, again["Location"]) == (202, first["Location"])
    other = api.post(URL, GREET | {"arguments": {"name": "lee"}}, headers={"Idempotency-Key": "k"})
    assert (other.status_code, other.json()["code"]) == (409, "key_conflict")
    assert ops.greet.get("k") == FlowInstance.objects.get()


@pytest.mark.parametrize(
    ("key", "body", "field"),
    [("", {}, "Idempotency-Key"), ("k" * 201, {}, "Idempotency-Key"), ("k", {"key": "other"}, "key")],
)
def test_a_bad_key_starts_nothing(api, ops, key, body, field):
    response = api.post(URL, GREET | body, headers={"Idempotency-Key": key})
    assert (response.status_code, list(response.json())) == (400, [field])
    assert not FlowInstance.objects.exists()


def test_only_durable_flows_that_opt_in_are_started(api, ops):
    flow("command:ops.Book", api=True)(lambda: None)
    for name in ("ops.approval", "ops.aproval", "command:ops.Book", "step:ops.ship"):
        response = api.post(URL, {"flow": name})
        assert response.json() == {"flow": [f"No flow named {name!r} is declared with @flow(api=True)."]}
    assert "ephemeral" in api.post(URL, {"flow": "ops.quick"}).json()["flow"][0]
    assert not FlowInstance.objects.exists()


def test_every_wrong_argument_is_named(api, ops):
    response = api.post(URL, {"flow": "ops.typed", "arguments": {"order": 99, "day": "soon", "colour": "red"}})
    problems = {name: problem for name, (problem,) in response.json()["arguments"].items()}
    assert (response.status_code, problems.keys()) == (400, {"order", "lines", "day", "colour"})
    assert "no shop.Order with the primary key 99" in problems["order"]


@pytest.mark.parametrize("pk", [None, True, 1.5, "x", "\0", [1], {"pk": 1}, 10**30])
def test_a_row_is_given_only_by_a_primary_key(api, ops, order, pk):
    response = api.post(URL, {"flow": "ops.typed", "arguments": {"order": pk, "lines": []}})
    assert (response.status_code, list(response.json()["arguments"])) == (400, ["order"])


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"null",
        b"[]",
        b"{",
        b"\xff",
        b"[" * 100_000,
        b'{"flow": "ops.greet", "args": {"name": "kim"}}',
        b'{"flow": "ops.greet", "arguments": ["kim"]}',
        b'{"flow": "ops.greet", "arguments": {"name": "\\ud800"}}',
        b'{"flow": "ops.open", "arguments": {"first": 1, "more": [NaN]}}',
        b'{"flow": "ops.open", "arguments": {"first": 1, "more": "ab"}}',
    ],
    ids=lambda body: repr(body[-30:]),
)
def test_a_malformed_body_starts_nothing(api, ops, body):
    assert api.post(URL, body, content_type="application/json").status_code == 400
    assert not FlowInstance.objects.exists()


def test_data_that_looks_like_a_stored_row_stays_data(api, ops, order):
    lookalike = {"$row": ["shop.Order", order.pk]}
    assert result_of(api, {"flow": "ops.open", "arguments": {"first": 1, "more": [lookalike]}})[1] == [lookalike]


def test_a_value_over_the_limit_is_413(api, ops, settings):
    waiting = ops.approval.run()
    settings.FLOWX = {"MAX_PAYLOAD_BYTES": 100}
    assert api.post(URL, {"flow": "ops.greet", "arguments": {"name": "x" * 200}}).status_code == 413
    assert api.post(f"{URL}{waiting.id}/signal/", {"name": "approved", "payload": "x" * 200}).status_code == 413


def test_signal(api, ops):
    instance = ops.approval.run()
    url, once = f"{URL}{instance.id}/signal/", {"Idempotency-Key": "evt-1"}
    assert "takes no signal" in api.post(url, {"name": "aproved"}).json()["name"][0]
    for payload in ({"n": 1}, {"n": 2}):
        assert api.post(url, {"name": "approved", "payload": payload}, headers=once).status_code == 202
    assert (settled(instance), instance.result(), instance.inbox.count()) == ("completed", {"n": 1}, 1)
    assert api.post(url, {"name": "approved"}, headers=once).status_code == 202
    late = api.post(url, {"name": "approved"})
    assert (late.status_code, late.json()["code"]) == (409, "ended")


def test_cancel(api, ops):
    instance = ops.approval.run()
    url = f"{URL}{instance.id}/cancel/"
    assert api.post(url, {"reason": "duplicate"}).status_code == api.post(url).status_code == 202
    assert settled(instance) == "cancelled"
    assert "by user1: duplicate" in instance.reason
    assert api.post(url).status_code == 409


@pytest.mark.parametrize(
    ("trouble", "action", "body", "end", "calls"),
    [
        ("in_doubt", "resolve", {"happened": True, "result": "40.10"}, "completed", ["ship"]),
        ("in_doubt", "resolve", {"happened": False}, "completed", ["charge", "ship"]),
        ("in_doubt", "terminate", {}, "terminated", []),
        ("refund_failed", "retry", {}, "compensated", ["refund"]),
        ("refund_failed", "mark-compensated", {}, "compensated", []),
        ("refund_failed", "mark-compensated", {"position": 0}, "compensated", []),
    ],
)
def test_a_repair_acts_once_and_is_journaled_with_who_and_why(api, ops, trouble, action, body, end, calls):
    instance = getattr(ops, trouble)()
    ops.calls.clear()
    url, body = f"{URL}{instance.id}/{action}/", body | {"revision": instance.revision, "reason": "checked"}
    assert api.post(url, body).status_code == 200
    again = api.post(url, body)
    assert (again.status_code, again.json()["code"]) == (409, "stale")
    assert (settled(instance), ops.calls) == (end, calls)
    assert {(row.entry.by, row.entry.note) for row in instance.journal if row.entry.by} == {("user1", "checked")}


def test_a_repeated_resolve_does_not_settle_the_next_doubt(api, ops):
    instance = ops.in_doubt()
    url = f"{URL}{instance.id}/resolve/"
    body = {"revision": instance.revision, "reason": "checked", "happened": True, "result": "40.10"}
    api.post(url, body)
    ops.broken["ship"] = TimeoutError()
    assert settled(instance) == "indeterminate"
    assert api.post(url, body).json()["code"] == "stale"
    assert api.post(url, body | {"revision": instance.revision, "result": None}).status_code == 200
    assert (settled(instance), instance.result()) == ("completed", Decimal("40.10"))


def test_each_answer_has_the_revision_for_the_next_repair(api, ops):
    instance = ops.approval.run()
    answer = {"revision": instance.revision}
    for action, state in (("pause", "paused"), ("resume", "waiting"), ("unwind", "compensating")):
        answer = api.post(f"{URL}{instance.id}/{action}/", {"revision": answer["revision"], "reason": "r"}).json()
        assert answer["state"] == state


@pytest.mark.parametrize(
    ("action", "body", "status", "field"),
    [
        ("resume", {}, 409, "code"),
        ("terminate", {"revision": ""}, 400, "revision"),
        ("terminate", {"reason": " "}, 400, "reason"),
        ("terminate", {"by": "someone else"}, 400, "by"),
        ("resolve", {}, 400, "happened"),
        ("resolve", {"happened": True}, 400, "result"),
        ("resolve", {"happened": True, "result": "forty"}, 400, "result"),
        ("resolve", {"happened": False, "result": "40"}, 400, "result"),
    ],
)
def test_a_bad_repair_changes_nothing(api, ops, action, body, status, field):
    instance = ops.in_doubt()
    response = api.post(f"{URL}{instance.id}/{action}/", {"revision": instance.revision, "reason": "r"} | body)
    assert response.status_code == status
    assert field in response.json()
    assert response.json().get("code", "refused") == "refused"
    assert FlowInstance.objects.get().revision == instance.revision
