from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar

import pytest
from django.contrib.admin.models import LogEntry

from flowx_django import StepFailed, flow, step
from flowx_django.commands import Command, CommandOperation, CommandOperations, CommandScope, run_command
from flowx_django.models import FlowInstance, JournalEntry
from flowx_django.worker.scan import run_due
from tests.admin.console import INDETERMINATE, LIST, STUCK, action, buttons, do, page, state
from tests.admin.shop import Receipt


def repairs(instance):
    return [(row.kind, row.entry.by, row.entry.note) for row in instance.journal if row.entry.by]


@pytest.mark.parametrize(
    ("incident", "expected"),
    [
        (lambda shop: shop.charge_in_doubt(), ["happened", "not_happened", "cancel", "unwind", "terminate"]),
        (lambda shop: shop.refund_failing(), ["retry", "mark_compensated", "terminate"]),
        (lambda shop: shop.blocked_by_deploy(), ["retry", "unwind", "signal", "cancel", "terminate"]),
        (lambda shop: shop.order(1, approval=True), ["signal", "pause", "cancel", "unwind", "terminate"]),
        (lambda shop: shop.order(1), []),
    ],
)
def test_only_what_applies_is_offered_and_each_is_confirmed_first(admin_client, shop, incident, expected):
    instance = incident(shop)
    assert buttons(admin_client.get(page(instance))) == expected
    entries = JournalEntry.objects.count()
    for name in expected:
        assert "What will happen" in admin_client.get(action(instance, name)).text
    assert JournalEntry.objects.count() == entries


def test_a_confirmation_names_the_undos_in_their_order(admin_client, shop):
    preview = admin_client.get(action(shop.order(1, approval=True), "unwind")).context["preview"]
    assert [debt.undo for debt in preview.undos] == ["refund", "release_stock"]


def test_not_happened_runs_the_step_again_and_records_who_and_why(admin_client, shop):
    instance = shop.charge_in_doubt()
    do(admin_client, instance, "not_happened")
    run_due()
    assert (state(instance), len(shop.ran("charge"))) == ("completed", 2)
    assert repairs(instance) == [("not_happened", "admin", "Checked")]
    assert LogEntry.objects.get().get_admin_url() == page(instance)


def test_the_typed_result_reaches_the_undo(admin_client, shop):
    instance = shop.charge_in_doubt()
    assert "&quot;amount&quot;: Decimal" in admin_client.get(action(instance, "happened")).text
    do(admin_client, instance, "happened", result=' {"id": "ch_1", "amount": "1.50"}\r\n')
    shop.faults = {"ship": StepFailed("No")}
    run_due()
    assert shop.ran("refund") == [(Receipt("ch_1", Decimal("1.50")),)]


@pytest.mark.parametrize("fields", [{"reason": "  "}, {"reason": "x" * 2001}, {"result": "{'id': 1}"}, {"result": ""}])
def test_bad_input_changes_nothing_and_keeps_what_was_typed(admin_client, shop, fields):
    instance = shop.charge_in_doubt()
    response = do(admin_client, instance, "happened", **{"result": '{"id": "c", "amount": "1"}'} | fields)
    assert list(response.context["form"].errors) == list(fields)
    assert response.context["form"]["seen"].value() == instance.revision
    assert repairs(instance) == []


def test_a_second_submission_does_nothing(admin_client, shop):
    instance = shop.refund_failing()
    do(admin_client, instance, "retry")
    run_due()  # it fails again, so it is in the same state as before
    assert "It was not done a second time" in do(admin_client, instance, "retry").text
    assert len(repairs(instance)) == 1


@pytest.mark.parametrize("name", ["not_happened", "cancel", "unwind", "terminate"])
def test_a_stale_page_does_not_act_on_the_next_doubt(admin_client, shop, name):
    stale = shop.charge_in_doubt()
    do(admin_client, stale, "happened", result='{"id": "c", "amount": "1"}', reason="First")
    shop.faults = {"ship": TimeoutError()}
    run_due()
    for response in (
        do(admin_client, stale, name),
        admin_client.get(action(stale, name), {"seen": stale.revision}, True),
    ):
        assert "Nothing was done. It has changed since you looked at it" in response.text
    assert (len(repairs(stale)), stale.inbox.count(), state(stale)) == (1, 0, "indeterminate")


def test_pause_resume_and_cancel(admin_client, shop):
    instance = shop.order(1, approval=True)
    for name, expected in ("pause", "paused"), ("resume", "waiting"), ("cancel", "cancelled"):
        do(admin_client, instance, name)
        run_due()
        assert state(instance) == expected
    assert len(shop.ran("refund")) == 1


def test_a_signal_sent_twice_arrives_once(admin_client, shop):
    instance = shop.order(1, approval=True)
    key = admin_client.get(action(instance, "signal")).context["form"]["key"].value()
    for _ in range(2):
        do(admin_client, instance, "signal", signal="approved", payload='{"by": "risk"}', key=key)
    assert list(instance.inbox.values_list("name", "payload")) == [("approved", '{"by":"risk"}')]


def test_one_of_several_failed_undos_can_be_marked(admin_client, shop):
    refused = StepFailed("No")
    instance = shop.order(1, ship=refused, refund=refused, release_stock=refused)
    do(admin_client, instance, "mark_compensated", position=0)
    run_due()
    assert [record.name(undo=True) for record in instance.ledger().failed_undos()] == ["refund"]


def test_a_childs_doubt_is_one_click_from_its_parent(admin_client, shop):
    @flow("parent")
    def parent() -> str:
        return shop.place("1", Decimal(1), "card")

    shop.faults = {"charge": TimeoutError()}
    instance = parent.run()
    child = FlowInstance.objects.get(parent=instance)
    assert admin_client.get(page(instance)).context["detail"].held_by.id == child.pk
    assert page(instance) in admin_client.get(page(child)).text
    assert list(admin_client.get(LIST, {"parent": instance.pk}).context["cl"].result_list) == [child]


def test_a_result_that_could_not_be_stored_is_asked_for(admin_client, shop):
    @step(name="odd")
    def odd() -> str:
        return object()

    instance = flow("oddly")(lambda: odd()).run()
    assert "not_happened" not in buttons(admin_client.get(page(instance)))
    do(admin_client, instance, "happened", result="007")
    run_due()
    assert instance.result() == "007"


def choose_all(client, url, name):
    return client.post(url, {"action": name, "index": 0, "select_across": 1, "_selected_action": ["any"]})


def apply(client, confirmation, name, **fields):
    chosen = confirmation.context["form"]["chosen"].value()
    return client.post(f"{LIST}bulk/{name}/", {"chosen": chosen, "reason": "Mended", **fields})


def skipped(response):
    return {candidate.instance.key: candidate.skipped for candidate in response.context["skipped"]}


def test_bulk_retry_reports_what_it_skipped_and_leaves_newcomers_alone(admin_client, shop):
    first, second, _ = shop.refund_failing(1), shop.refund_failing(2), shop.order(3)
    confirmation = choose_all(admin_client, LIST, "retry")
    assert skipped(confirmation) == {"order-3": "It has ended."}
    do(admin_client, second, "terminate")
    newcomer = shop.refund_failing(4)
    assert "is now terminated" in skipped(apply(admin_client, confirmation, "retry"))["order-2"]
    assert [state(first), state(newcomer)] == ["compensating", "compensation_failed"]
    assert len(skipped(apply(admin_client, confirmation, "retry"))) == 2


@pytest.mark.parametrize(("name", "end"), [("cancel", "cancelled"), ("unwind", "compensated")])
def test_bulk_keeps_to_the_filter(admin_client, shop, name, end):
    waiting, pending = shop.order(1, approval=True), shop.order(2, start=True)
    apply(admin_client, choose_all(admin_client, f"{LIST}?state=waiting", name), name)
    run_due()
    assert [state(waiting), state(pending)] == [end, "completed"]


def test_a_filter_with_no_choices_still_narrows_a_bulk_action(admin_client, shop):
    shop.charge_in_doubt()
    assert choose_all(admin_client, f"{INDETERMINATE}?state=blocked", "unwind").context["chosen"] == []


def test_bulk_asks_again_for_what_is_missing(admin_client, shop):
    instance = shop.ship_in_doubt()
    confirmation = choose_all(admin_client, INDETERMINATE, "resolve")
    assert list(apply(admin_client, confirmation, "resolve").context["form"].errors) == ["verdict"]
    assert "selection is damaged" in admin_client.post(f"{LIST}bulk/retry/", {"chosen": "x", "reason": "y"}).text
    assert state(instance) == "indeterminate"


def test_work_is_run_here_only_while_it_is_overdue(admin_client, shop):
    instance = shop.order(1, start=True)
    assert "Nothing was run" in admin_client.post(f"{LIST}stand-in/", {"reason": "Now"}, follow=True).text
    assert "No worker" not in admin_client.get(STUCK).text
    assert state(instance) == "pending"


@dataclass(frozen=True)
class Hold(CommandOperation):
    released: ClassVar[list] = []

    def execute(self) -> None:
        pass

    def compensate(self) -> None:
        self.released.append(self)


class Book(Command):
    def handle(self):
        return CommandOperations(Hold())


class SilentStore(CommandScope):
    is_commit_participant = True  # and it never says whether it committed


@pytest.mark.parametrize(("answer", "end", "undos"), [("happened", "completed", 0), ("not_happened", "compensated", 1)])
def test_a_commands_commit_is_answered(admin_client, shop, monkeypatch, answer, end, undos):
    monkeypatch.setattr(Hold, "released", [])
    run_command(Book(), scopes=[SilentStore])
    instance = FlowInstance.objects.get()
    response = admin_client.get(page(instance))
    assert "Did the writes of" in response.text
    assert buttons(response) == ["happened", "not_happened", "terminate"]
    assert "The writes of command:" in admin_client.get(action(instance, answer)).text
    do(admin_client, instance, answer)
    run_due()
    assert (state(instance), len(Hold.released)) == (end, undos)
