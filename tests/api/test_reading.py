from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flowx_django.models import PAYLOAD_FIELDS, FlowInstance, JournalEntry
from tests.cli.operations import CARD

URL = "/api/instances/"


def pages(api, url):
    while url:
        page = api.get(url).json()
        yield page["results"]
        url = page["next"]


def test_filters(api, ops):
    parent = ops.fan.options(key="fan").run(1)
    ops.in_doubt("doubt")
    stuck = ops.refund_failed("stuck")

    def keys(**query):
        return [row["key"] for row in api.get(URL, query).json()["results"]]

    assert keys() == keys(view="", flow="", key="") == ["stuck", "doubt", None, "fan"]
    assert keys(view="stuck") == keys(key="stuck") == keys(search=stuck.id.hex) == ["stuck"]
    assert keys(owner="payments") == keys(state=["indeterminate", "compensation_failed"]) == ["stuck", "doubt"]
    assert keys(flow="ops.greet") == keys(parent_id=parent.id) == [None]
    assert keys(created_after=stuck.created_at.isoformat()) == ["stuck"]
    assert keys(created_before=stuck.created_at.isoformat(), flow="ops.pay") == ["doubt"]


@pytest.mark.parametrize(
    "query",
    [
        {"state": "done"},
        {"view": "all"},
        {"limit": 0},
        {"limit": 501},
        {"parent_id": "x"},
        {"flow": "\0"},
        {"created_after": "yesterday"},
        {"created_after": "9999-12-31T23:59:59-23:00"},
        {"cursor": "x"},
        {"cursor": "é"},
        {"cursor": "W10="},
    ],
)
def test_a_bad_query_is_named(api, query):
    response = api.get(URL, query)
    assert (response.status_code, response.json().keys()) == (400, query.keys())


def test_pages_hold_each_instance_once_through_ties_starts_and_deletions(api, ops):
    ids = [str(ops.greet.start("a").id) for _ in range(9)]
    with connection.cursor() as cursor:  # A whole second, as the engine writes one.
        cursor.execute("UPDATE flowx_instance SET created_at = '2020-01-01 12:00:00.000000'")
    FlowInstance.objects.filter(pk=ids[0]).update(created_at=datetime(2020, 1, 1, tzinfo=UTC) - timedelta(days=1))
    seen = []
    for page in pages(api, f"{URL}?limit=2&flow=ops.greet"):
        seen += [row["id"] for row in page]
        ops.greet.start("newer")
        FlowInstance.objects.filter(pk=seen[-1]).delete()
    assert seen == ids[::-1]


def test_a_list_makes_two_queries_and_loads_no_payload(api, ops):
    api.get(URL)
    ops.fan.run(10)
    ops.in_doubt()
    with CaptureQueriesContext(connection) as queries:
        assert len(api.get(URL).json()["results"]) == 12
    assert len(queries) == 2
    sql = " ".join(query["sql"] for query in queries)
    assert [name for name in (*PAYLOAD_FIELDS, "COUNT") if f'"{name}"' in sql or f"{name}(" in sql] == []


def test_detail(api, ops):
    instance = ops.in_doubt("k")
    found = api.get(f"{URL}{instance.id.hex}/").json()
    assert (found["id"], found["flow"], found["state"]) == (str(instance.id), "ops.pay", "indeterminate")
    assert found["revision"] == instance.revision
    assert found["repairs"] == ["resolve", "unwind", "terminate"]
    assert (found["question"]["name"], found["question"]["result_type"]) == ("ops.charge", "Decimal")
    assert api.get(f"{URL}{ops.pay.run(CARD).id}/").json()["result"] == "40.00"


def test_the_journal_is_paged_by_sequence(api, ops):
    instance = ops.refund_failed()
    found = [row for page in pages(api, f"{URL}{instance.id}/journal/?limit=3") for row in page]
    assert [(row["sequence"], row["kind"]) for row in found] == [(row.sequence, row.kind) for row in instance.journal]
    assert api.get(f"{URL}{instance.id}/journal/", {"limit": len(found)}).json()["next"] is None


def test_an_instance_is_readable_without_its_code_and_with_a_damaged_journal(api, ops):
    instance = ops.in_doubt()
    FlowInstance.objects.update(flow_name="ops.gone")
    JournalEntry.objects.filter(sequence=2).update(data="{")
    found = api.get(f"{URL}{instance.id}/").json()
    assert (found["has_code"], found["unreadable_at"]) == (False, 2)
    assert len(api.get(f"{URL}{instance.id}/journal/").json()["results"]) == 1


@pytest.mark.parametrize("name", [UUID(int=1), "nonsense", "%00"])
def test_an_unknown_id_is_a_json_404(api, name):
    response = api.get(f"{URL}{name}/")
    assert (response.status_code, response.json()) == (404, {"detail": "No instance has this id."})
