import pytest

from flowx_django import StepFailed, flow, gather, reports, step, wait_for
from flowx_django.models import FlowInstance
from flowx_django.reports import privacy
from flowx_django.worker.scan import run_due
from tests.admin.console import INDETERMINATE, LIST, OVERVIEW, STUCK, action, buttons, do, page, staff, state
from tests.admin.shop import CARD

SECRET = "s3cr3t-value-9"


def everything(client, instance):
    urls = OVERVIEW, LIST, page(instance), f"{LIST}{instance.pk}/report/", action(instance, "terminate")
    return "".join(client.get(url).text for url in urls) + repr(reports.entries(instance, payloads=True))


@pytest.mark.parametrize("codenames", [(), ("repair_flowinstance", "view_payloads")])
def test_nothing_is_shown_without_the_view_permission(shop, codenames):
    instance, client = shop.charge_in_doubt(), staff(*codenames)
    own = (f"{LIST}{instance.pk}/{view}/" for view in ("change", "report", "pulse", "history", "do/unwind"))
    for url in LIST, STUCK, f"{LIST}stand-in/", f"{LIST}bulk/retry/", *own:
        assert client.get(url).status_code == 403, url
    assert "order-1042" not in client.get(OVERVIEW).text


def test_a_viewer_sees_no_payload_and_can_do_nothing(shop):
    instance, client = shop.charge_in_doubt(), staff("view_flowinstance")
    for url in page(instance), f"{LIST}{instance.pk}/report/":
        text = client.get(url).text
        assert "TimeoutError" in text
        assert "149.00" not in text
        assert "most recent call" not in text
    for url in OVERVIEW, INDETERMINATE, page(instance), f"{LIST}{instance.pk}/report/":
        text = client.get(url).text
        assert "may or may not have happened" in text
        assert "gateway" not in text
    assert buttons(client.get(page(instance))) == []
    assert client.get(INDETERMINATE).context["action_form"] is None
    assert {do(client, instance, name).status_code for name in ("not_happened", "cancel", "signal")} == {403}
    chosen = {"chosen": f"{instance.pk.hex}:{instance.revision}", "reason": "x"}
    assert client.post(f"{LIST}bulk/unwind/", chosen).status_code == 403
    assert state(instance) == "indeterminate"


@pytest.mark.parametrize(
    ("codename", "expected"),
    [
        ("repair_flowinstance", ["pause", "unwind", "terminate"]),
        ("cancel_flowinstance", ["cancel"]),
        ("signal_flowinstance", ["signal"]),
        ("view_payloads", []),
    ],
)
def test_each_permission_gives_only_its_own(shop, codename, expected):
    response = staff("view_flowinstance", codename).get(page(shop.order(1, approval=True)))
    assert buttons(response) == expected
    assert ("149.00" in response.text) == (codename == "view_payloads")


def test_rows_cannot_be_added_edited_or_deleted(admin_client, shop):
    instance = shop.order(1)
    assert admin_client.post(f"{LIST}add/").status_code == 403
    assert admin_client.post(f"{LIST}{instance.pk}/delete/", {"post": "yes"}).status_code == 403
    admin_client.post(page(instance), {"state": "failed"})
    admin_client.post(LIST, {"action": "delete_selected", "_selected_action": [instance.pk], "post": "yes"})
    assert state(instance) == "completed"


def test_a_list_cannot_be_filtered_on_a_payload(admin_client, shop):
    assert admin_client.get(LIST, {"arguments__contains": CARD[:4]}).status_code == 400


def test_a_secret_is_hidden_where_an_error_quotes_it(admin_client, shop):
    text = everything(admin_client, shop.charge_in_doubt(message=f"No answer for {CARD}"))
    assert "No answer for ****" in text
    assert CARD not in text


def test_a_flows_marked_result_is_hidden(admin_client, shop):
    instance = flow("mint", sensitive="result")(lambda: SECRET).run()
    assert SECRET not in everything(admin_client, instance)
    assert instance.result() == SECRET


def test_secrets_in_signals_are_hidden_before_and_after_they_are_consumed(admin_client, shop):
    @flow("listen", sensitive="code")
    def listen() -> None:
        raise StepFailed(f"Bad: {wait_for('go').payload['code']}")

    instance = listen.run()
    instance.signal("other", {"password": SECRET + "a", "plain": "visible"})
    instance.signal("new_token", SECRET + "b")
    instance.signal("go", {"code": SECRET})
    for _ in range(2):
        text = everything(admin_client, instance)
        assert "visible" in text
        assert SECRET not in text
        run_due()
    assert state(instance) == "failed"


def test_secrets_are_hidden_across_a_family(admin_client, shop):
    @step(name="mint", effect="read_only", sensitive="result")
    def mint() -> str:
        return SECRET + "-up"

    @flow("child")
    def child(notes: list[str]) -> list[str]:
        return [mint(), *notes]

    @flow("parent", sensitive="pin")
    def parent(pin: str) -> list[str]:
        return child([pin, "visible"])

    parent.run(SECRET + "-down")
    for instance in FlowInstance.objects.all():
        text = everything(admin_client, instance)
        assert "visible" in text
        assert SECRET not in text


def test_the_values_of_children_too_many_to_read_are_hidden(admin_client, shop, monkeypatch):
    @flow("child", sensitive="result")
    def child(number: int) -> str:
        return f"{SECRET}{number}"

    @flow("parent")
    def parent() -> list[str]:
        return list(gather(*map(child.bind, range(3))))

    monkeypatch.setattr(privacy, "MOST_DESCENDANTS", 1)
    assert SECRET not in everything(admin_client, parent.run())
