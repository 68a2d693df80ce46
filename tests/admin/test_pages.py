from collections import Counter
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from example_project.fulfilment.flows import fulfil
from example_project.fulfilment.models import Customer, Order
from flowx_django import flow, reports, step
from flowx_django.admin import FlowInstanceAdmin
from flowx_django.models import PAYLOAD_FIELDS, FlowInstance
from flowx_django.worker.scan import run_due
from tests.admin import crowd
from tests.admin.console import (
    COMPENSATING,
    INDETERMINATE,
    LIST,
    OVERVIEW,
    STUCK,
    buttons,
    do,
    listed,
    page,
    staff,
    state,
)


def queries(client, url):
    with CaptureQueriesContext(connection) as captured:
        assert client.get(url).status_code == 200
    return [query["sql"] for query in captured if "flowx_" in query["sql"]]


def test_each_view_lists_its_own(admin_client, shop):
    shop.charge_in_doubt(1), shop.refund_failing(2), shop.order(3)
    do(admin_client, shop.order(4, approval=True), "unwind")
    found = [listed(admin_client.get(url)) for url in (INDETERMINATE, STUCK, COMPENSATING)]
    assert found == [["order-1"], ["order-2"], ["order-4"]]


def test_search_takes_what_people_paste(admin_client, shop):
    instance, _ = shop.order(1), shop.order(2)
    FlowInstance.objects.filter(pk=instance.pk).update(tracked_model="shop.order", tracked_pk="77")
    pk = instance.pk
    for text in pk, pk.hex.upper(), str(pk)[:23], " order-1 ", "'order-1'", "77", "shop.Order 77", "shop.order:77":
        assert listed(admin_client.get(LIST, {"q": text})) == ["order-1"], text
    for text in "order", "%", "shop.product 77":
        assert listed(admin_client.get(LIST, {"q": text})) == [], text


def test_filters(admin_client, shop, travel):
    shop.order(1)
    travel(hours=2)
    shop.order(2, approval=True)
    for params, expected in [
        ({"age": "hour"}, ["order-2"]),
        ({"age": "over-hour"}, ["order-1"]),
        ({"state": "waiting", "owner": "payments", "flow": "order.place"}, ["order-2"]),
        ({"owner": "nobody"}, []),
        ({"flow": "gone\0"}, []),
    ]:
        assert listed(admin_client.get(LIST, params)) == expected


def test_bad_addresses_are_no_server_errors(admin_client, shop):
    for query in "age=x", "parent=x", "before=x", "before=2020-01-01T00:00%2B00:00_x":
        assert admin_client.get(f"{LIST}?{query}").url == f"{LIST}?e=1"
    for path in "x/change/", f"{uuid4()}/change/", f"{uuid4()}/do/retry/", f"{shop.order(1).pk}/do/x/", "bulk/x/":
        assert admin_client.get(LIST + path).status_code == 404
    assert admin_client.get(page(shop.order(1)), {"before": "x"}).status_code == 200


def test_paging_reaches_each_row_once_when_they_started_together(admin_client, shop, monkeypatch):
    monkeypatch.setattr(FlowInstanceAdmin, "list_per_page", 2)
    keys = [shop.order(number, start=True).key for number in range(5)]
    FlowInstance.objects.update(created_at=reports.now())
    seen, query = [], "?state=pending"
    while query:
        response = admin_client.get(LIST + query)
        seen += listed(response)
        query = response.context["cl"].older_url
    assert seen == keys[::-1]


@pytest.mark.parametrize("url", [OVERVIEW, LIST, STUCK])
def test_lists_make_the_same_few_queries_with_no_payload_or_full_count(admin_client, shop, url):
    shop.refund_failing(0)
    few = queries(admin_client, url)
    for number in range(1, 8):
        shop.refund_failing(number)
    many = queries(admin_client, url)
    assert len(few) == len(many)
    assert not [sql for sql in many for column in (*PAYLOAD_FIELDS, "data") if f'."{column}"' in sql]
    assert all("LIMIT" in sql for sql in many if "COUNT(" in sql)


@pytest.mark.postgres
def test_no_list_reads_the_table(admin_client, db, monkeypatch):
    monkeypatch.setattr(reports.health, "MOST_OUTCOMES", 1_000)
    crowd.fill(40_000)
    filters = "", "?q=key-9", "?flow=flow.3", "?state=paused", "?owner=nobody", "?age=over-hour"
    for url in OVERVIEW, STUCK, INDETERMINATE, COMPENSATING, *(LIST + query for query in filters):
        for sql in queries(admin_client, url):
            assert crowd.rows_read(sql) < 5_000, sql


@pytest.mark.postgres
def test_an_outage_does_not_flood_the_stuck_list_until_it_is_filtered(admin_client, db, travel):
    crowd.fill(12_000)
    travel(days=30)
    response = admin_client.get(STUCK)
    assert "1,000+ instances" in response.text
    assert Counter(response.context["cl"].queryset.values_list("state", flat=True)) == {"waiting": 1_001, "blocked": 2}
    assert admin_client.get(STUCK, {"state": "waiting"}).context["cl"].queryset.count() == 1_200


def test_a_damaged_journal_is_shown_up_to_the_damage_and_can_be_terminated(admin_client, shop):
    instance = shop.order(1, approval=True)
    instance.entries.filter(sequence=5).update(data="{broken")
    response = admin_client.get(page(instance))
    assert "Entry 5 of the journal can't be read" in response.text
    assert [event.name for event in response.context["detail"].timeline.events] == ["reserve_stock", "score_risk"]
    do(admin_client, instance, "terminate")
    assert state(instance) == "terminated"


@pytest.mark.parametrize("column", ["arguments", "returned", "error"])
def test_a_damaged_row_is_shown(admin_client, shop, column):
    instance = shop.order(1)
    FlowInstance.objects.update(**{column: "{broken"})
    assert "reserve_stock" in admin_client.get(page(instance)).text


def test_a_doubt_can_be_answered_after_all_the_code_is_gone(admin_client, shop):
    instance = shop.charge_in_doubt()
    shop.remove_code()
    assert "happened" in buttons(admin_client.get(page(instance)))
    assert "order.place" in admin_client.get(LIST).context["cl"].filter_specs[1].lookup_choices[0]
    assert "was recorded" in do(admin_client, instance, "not_happened").text


def test_a_large_value_is_cut_on_the_page_and_whole_in_the_download(admin_client, shop):
    instance = flow("large")(lambda: "x" * 1_000_000).run()
    assert len(admin_client.get(page(instance)).content) < 50_000
    assert len(admin_client.get(f"{LIST}{instance.pk}/report/").json()["result"]) == 1_000_000


def test_a_long_timeline_is_paged(admin_client, shop):
    @step(name="count", effect="read_only")
    def count(number: int) -> int:
        return number

    instance = flow("long")(lambda: sum(map(count, range(250)))).run()
    latest = admin_client.get(page(instance)).context["detail"].timeline
    earlier = admin_client.get(page(instance), {"before": latest.events[0].sequence}).context["detail"].timeline
    assert (latest.earlier, earlier.earlier, earlier.later) == (51, 0, 200)
    assert [event.result for event in earlier.events + latest.events[:-1]] == list(range(250))


def test_a_tracked_row_shows_its_flows_and_can_still_be_saved(admin_client, transactional_db):
    customer = Customer.objects.create(name="Shop")
    order = Order.objects.create(customer=customer, total=5)
    instance, url = fulfil.run(order), f"/admin/fulfilment/order/{order.pk}/change/"
    assert page(instance) in admin_client.get(url).text
    assert url in admin_client.get(page(instance)).text
    assert page(instance) not in staff("view_order").get(url).text
    fields = {"customer": customer.pk, "total": 6, "points": 0}
    assert admin_client.post(url, fields | {"total": "x"}).status_code == 200
    for target in url, "/admin/fulfilment/order/add/":
        assert admin_client.post(target, fields).status_code == 302
    assert list(Order.objects.values_list("total", flat=True)) == [6, 6]


def test_numbers_in_addresses_and_drawings_are_not_localized(admin_client, shop, settings):
    settings.USE_THOUSAND_SEPARATOR, settings.NUMBER_GROUPING, settings.LANGUAGE_CODE = True, 1, "de"
    shop.order(1)
    assert 'transform="translate(231 102)' in admin_client.get(OVERVIEW).text


def test_a_failed_undo_can_be_retried_after_the_flows_code_is_gone(admin_client, shop):
    instance = shop.refund_failing()
    shop.faults = {}
    shop.deploy(without_flow=True)
    do(admin_client, instance, "retry")
    do(admin_client, FlowInstance.objects.get(), "unwind")
    run_due()
    assert state(instance) == "compensated"
