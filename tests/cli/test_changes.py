import getpass
import io
from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.management import CommandError
from django.utils import timezone

from flowx_django import repair
from flowx_django.models import FlowInstance
from tests.cli.operations import CARD


def settled(cli, instance):
    cli("recover", "--inline")
    instance.refresh_from_db()
    return instance.state


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_start_builds_typed_arguments_from_pairs_json_or_standard_input(cli, ops, order, monkeypatch):
    lines = '[{"sku": "a", "price": "1.10"}]'
    whole = f'{{"order": {order.pk}, "lines": {lines}, "day": "2027-01-02"}}'
    monkeypatch.setattr("sys.stdin", io.StringIO(whole))
    expected = f"<Order {order.pk}> [Line(sku='a', price=Decimal('1.10'))] datetime.date(2027, 1, 2)"
    for given in (
        ["-a", f"order={order.pk}", "-a", f"lines={lines}", "-a", "day=2027-01-02"],
        ["--arguments", whole],
        ["--arguments", "-"],
    ):
        assert cli.json("start", "ops.typed", *given, "--run")["result"] == expected


def test_start_takes_options_and_repeats_safely_with_a_key(cli, ops):
    arguments = ["start", "ops.greet", "-a", "name=007", "--key", "k", "--queue", "q", "--lock", "l", "--delay", "1h"]
    assert cli.json(*arguments) == cli.json(*arguments)
    instance = FlowInstance.objects.get()
    assert (instance.state, instance.queue, instance.lock, instance.arguments) == (
        "pending",
        "q",
        "l",
        '{"name":"007"}',
    )
    assert instance.start_at - instance.created_at == timedelta(hours=1)
    with pytest.raises(CommandError, match="another 'name'"):
        cli("start", "ops.greet", "-a", "name=x", "--key", "k")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ops.gret"], "Did you mean 'ops.greet'"),
        (["command:shop.Book"], "run_command"),
        (["ops.quick"], "Add --run"),
        (["ops.greet", "-a", "nmae=x"], "(?s)'name'.* is missing.*no argument 'nmae'"),
        (["ops.greet", "-a", "x"], "NAME=VALUE"),
        (["ops.greet", "-a", "name=a", "-a", "name=b"], "twice"),
        (["ops.greet", "-a", "name=\udcff"], "'name'"),
        (["ops.greet", "--arguments", "{'name': 'x'}"], "double quotes"),
        (["ops.greet", "--arguments", '["x"]'], "must be an object"),
        (["ops.greet", "-a", "name=x", "--key", ""], "A key must have"),
        (["ops.typed", "-a", "order=99", "-a", "lines=[]"], "no shop.Order with the primary key '?99"),
    ],
)
def test_start_names_bad_input_and_writes_nothing(cli, ops, arguments, message):
    with pytest.raises(CommandError, match=message):
        cli("start", *arguments)
    assert not FlowInstance.objects.exists()


def test_run_fails_only_if_the_flow_did(cli, ops):
    assert cli.json("start", "ops.quick", "--run")["state"] == "completed"
    assert cli.json("start", "ops.approval", "--run")["state"] == "waiting"
    ops.broken["charge"] = ConnectionError(CARD)
    with pytest.raises(CommandError, match="not completed"):
        cli("start", "ops.pay", "-a", f"card={CARD}", "--run")
    assert "is indeterminate" in cli.printed
    assert CARD not in cli.printed


def test_wait_gives_a_workers_result_or_fails(cli, cluster, order):
    arguments = ["start", "order.place", "-a", f"order={order.pk}", "--key", "k", "--wait"]
    with pytest.raises(CommandError, match="not completed"):
        cli(*arguments, "0")
    cluster.inline_worker()
    assert cli.json(*arguments, "2m")["result"].startswith("parcel")


def test_signal(cli, ops):
    instance = ops.approval.options(key="k").run()
    with pytest.raises(CommandError, match="takes no signal 'aproved'"):
        cli("signal", "k", "aproved")
    cli("signal", "k", "approved", "--payload", '{"by": "kim"}', "--key", "once")
    cli("signal", "ops.approval", "k", "approved", "--key", "once")
    assert instance.inbox.count() == 1
    assert settled(cli, instance) == "completed"
    assert instance.result() == {"by": "kim"}
    with pytest.raises(CommandError, match="has ended"):
        cli("signal", "k", "approved")


def test_cancel(cli, ops):
    instance = ops.approval.run()
    cli("cancel", instance.id, "--reason", "duplicate")
    assert settled(cli, instance) == "cancelled"
    assert f"by {getpass.getuser()}: duplicate" in instance.reason
    with pytest.raises(CommandError, match="nothing to cancel"):
        cli("cancel", instance.id)
    assert "waits for a repair" in cli("cancel", ops.in_doubt().id)


@pytest.mark.parametrize(
    ("trouble", "arguments", "end", "calls"),
    [
        ("in_doubt", ["resolve", "--happened", "--result", "40.10"], "completed", ["ship"]),
        ("in_doubt", ["resolve", "--not-happened"], "completed", ["charge", "ship"]),
        ("in_doubt", ["terminate"], "terminated", []),
        ("refund_failed", ["retry"], "compensated", ["refund"]),
        ("refund_failed", ["mark-compensated"], "compensated", []),
        ("refund_failed", ["mark-compensated", "--position", "0"], "compensated", []),
    ],
)
def test_a_repair_is_previewed_then_journaled_with_who_and_why(cli, ops, trouble, arguments, end, calls):
    instance = getattr(ops, trouble)("k")
    ops.calls.clear()
    action, *rest = arguments
    assert cli.json(action, "k", *rest, "--dry-run")["preview"]["summary"]
    assert FlowInstance.objects.get().revision == instance.revision
    cli(action, "k", *rest, "--reason", "checked", "--by", "kim", "--revision", instance.revision)
    assert (settled(cli, instance), ops.calls) == (end, calls)
    assert {(row.entry.by, row.entry.note) for row in instance.journal if row.entry.by} == {("kim", "checked")}


def test_a_resolved_result_has_its_steps_type(cli, ops):
    instance = ops.in_doubt("k")
    cli("resolve", "k", "--happened", "--result", "40.10", "--reason", "checked")
    settled(cli, instance)
    assert repr(instance.result()) == repr(Decimal("40.10"))


def test_pause_resume_and_unwind(cli, ops, monkeypatch):
    instance = ops.approval.options(key="k").run()
    monkeypatch.setattr("sys.stdin", Terminal("y\n"))
    assert "now paused" in cli("pause", "k", "--reason", "incident")
    assert cli.json("resume", "k", "--reason", "over")["state"] == "waiting"
    cli("unwind", "k", "--reason", "abandoned")
    assert settled(cli, instance) == "failed"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["terminate", "k"], "Add --reason"),
        (["terminate", "k", "--reason", "r", "--revision", "waiting.1"], "no longer at revision"),
        (["terminate", "k", "--reason", "r", "--revision", ""], "no longer at revision"),
        (["mark-compensated", "k", "--reason", "r"], "mark-compensated doesn't apply.*What applies: resolve"),
        (["resolve", "k", "--reason", "r"], "--happened --not-happened is required"),
        (["resolve", "k", "--reason", "r", "--happened"], "with --result"),
        (["resolve", "k", "--reason", "r", "--happened", "--result", "forty"], "must be Decimal"),
        (["resolve", "k", "--reason", "r", "--not-happened", "--result", "1"], "has no result"),
    ],
)
def test_a_bad_repair_changes_nothing(cli, ops, arguments, message):
    revision = ops.in_doubt("k").revision
    with pytest.raises(CommandError, match=message):
        cli(*arguments)
    assert FlowInstance.objects.get().revision == revision


def test_a_terminal_is_asked_first(cli, ops, monkeypatch):
    instance = ops.refund_failed("k")
    for answer in ("\n", "no\n", ""):
        monkeypatch.setattr("sys.stdin", Terminal(answer))
        with pytest.raises(CommandError, match="Nothing was done"):
            cli("terminate", "k", "--reason", "r")
        assert "will never run" in cli.printed
        assert "ops.refund" in cli.printed
    monkeypatch.setattr("sys.stdin", Terminal(" Y\n"))
    cli("terminate", "k", "--reason", "r")
    assert settled(cli, instance) == "terminated"
    assert "now terminated" in cli("terminate", ops.in_doubt().id, "--reason", "r", "--noinput")


def test_a_change_while_the_question_is_on_screen_refuses_the_repair(cli, ops, monkeypatch):
    instance = ops.approval.options(key="k").run()

    def answer_late(prompt):
        repair.pause(instance, by="kim", reason="incident")
        return "y"

    monkeypatch.setattr("sys.stdin", Terminal())
    monkeypatch.setattr("builtins.input", answer_late)
    with pytest.raises(CommandError, match="has changed"):
        cli("terminate", "k", "--reason", "r")
    assert FlowInstance.objects.get().state == "paused"


@pytest.fixture
def old_and_new(ops):
    old, new = ops.greet.run("old"), ops.greet.run("new")
    then = timezone.now() - timedelta(days=10)
    FlowInstance.objects.filter(pk=old.pk).update(ended_at=then, updated_at=then)
    return old, new


def test_prune_counts_then_deletes_by_the_setting(cli, old_and_new, settings):
    settings.FLOWX = {"RETENTION_DAYS": 7}
    assert cli.json("prune", "--dry-run") == {"instances": 1, "days": 7, "dry_run": True}
    assert cli.json("prune", "--days", 30)["instances"] == 0
    assert cli("prune") == "Deleted 1 instance that ended over 7 days ago.\n"
    assert list(FlowInstance.objects.all()) == [old_and_new[1]]


def test_prune_shows_progress_on_a_terminal_only(cli, old_and_new, monkeypatch):
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    cli("prune", "--days", 7)
    assert "1 instance so far" in terminal.getvalue()
    monkeypatch.setattr("sys.stderr", pipe := io.StringIO())
    assert cli.json("prune", "--days", 0)["instances"] == 1
    assert pipe.getvalue() == ""


@pytest.mark.parametrize("arguments", [[], ["--days", "-1"], ["--days", "nan"], ["--days", "1e9"]])
def test_prune_needs_a_sound_age(cli, old_and_new, arguments):
    with pytest.raises(CommandError, match="days"):
        cli("prune", *arguments)
    assert FlowInstance.objects.count() == 2
