from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from flowx_django.models import FlowInstance, JournalEntry
from tests.cli.operations import CARD

HOSTILE = "\x1b[2J\x1b]0;title\x07\r\x9b31m\u202e\nRepairs that apply"


def keys(cli, *arguments):
    return [row["key"] for row in cli.json("list", *arguments)["results"]]


def test_status_passes_while_nothing_needs_a_person(cli, ops):
    ops.greet.run("a")
    ops.approval.run()
    assert cli("status").endswith("Healthy.\n")
    assert "ops.greet" in cli.printed
    assert cli.json("status")["healthy"] is True


@pytest.mark.parametrize(("trouble", "named"), [("in_doubt", "1 indeterminate"), ("refund_failed", "1 stuck")])
@pytest.mark.parametrize("output", [[], ["--json"]])
def test_status_fails_after_printing_when_a_person_is_needed(cli, ops, trouble, named, output):
    getattr(ops, trouble)()
    with pytest.raises(CommandError, match=named) as raised:
        cli("status", *output)
    assert raised.value.returncode == 1
    assert "indeterminate" in cli.printed


def test_status_fails_when_no_worker_takes_due_work(cli, ops):
    ops.greet.start("a")
    FlowInstance.objects.update(due_at=timezone.now() - timedelta(seconds=90))
    with pytest.raises(CommandError, match="not being taken"):
        cli("status")
    assert "No worker is taking work" in cli.printed


def test_the_process_exits_1_and_takes_djangos_options_after_the_subcommand(cluster, ops):
    ops.in_doubt()
    process = cluster.python("manage.py", "flowx", "status", "--settings", "tests.settings", "--no-color")
    assert process.wait() == 1
    assert "Traceback" not in process.log
    assert "flowx list --indeterminate" in process.log


def test_list_filters(cli, ops):
    ops.greet.options(key="done").run("a")
    ops.in_doubt("doubt")
    ops.refund_failed("stuck")
    FlowInstance.objects.filter(key="done").update(created_at=timezone.now() - timedelta(hours=3))
    assert keys(cli) == ["stuck", "doubt", "done"]
    assert keys(cli, "--stuck") == keys(cli, "--state", "Compensation-Failed") == ["stuck"]
    assert keys(cli, "--indeterminate") == keys(cli, "doubt") == ["doubt"]
    assert keys(cli, "--state", "completed, indeterminate") == ["doubt", "done"]
    assert keys(cli, "--owner", "payments") == keys(cli, "--newer-than", "2 hours") == ["stuck", "doubt"]
    assert keys(cli, "--flow", "ops.greet") == keys(cli, "--older-than", "90m") == ["done"]
    assert cli("list", "--compensating") == "No instance matches.\n"


def test_list_goes_on_from_its_cursor(cli, ops):
    for key in "abc":
        ops.greet.options(key=key).start("a")
    cursor = cli("list", "--limit", 2).split()[-1]
    assert keys(cli, "--cursor", cursor) == ["a"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--state", "stuck"], "Use --stuck"),
        (["--state", "done"], "The states are pending"),
        (["--older-than", "2 fortnights"], "such as 90s"),
        (["--older-than", "999999999d"], "such as 90s"),
        (["--limit", "0"], "whole number"),
        (["--cursor", "nonsense"], "cursor"),
    ],
)
def test_list_names_bad_input(cli, arguments, message):
    with pytest.raises(CommandError, match=message):
        cli("list", *arguments)


def test_an_instance_is_named_by_id_by_key_or_by_flow_and_key(cli, ops):
    instance = ops.greet.options(key="k").start("a")
    for name in ([instance.id], [instance.id.hex.upper()], [f" {instance.id} "], ["k"], ["k "], ["ops.greet", "k"]):
        assert cli.json("show", *name)["id"] == str(instance.id)
    other = ops.approval.options(key="k").start()
    with pytest.raises(CommandError, match=f"(?s)Several instances.*{other.id}.*{instance.id}"):
        cli("show", "k")
    assert cli.json("show", "ops.approval", "k")["id"] == str(other.id)


def test_a_key_may_look_like_an_id(cli, ops):
    key = "3f2c1f0e-0000-4000-8000-000000000001"
    instance = ops.greet.options(key=key).start("a")
    assert cli.json("show", key)["id"] == str(instance.id)


@pytest.mark.parametrize("name", [["nope"], ["ops.gone", "k"], ["\0"], ["\udcff"], ["\udcff", "k"], [""]])
def test_an_unknown_instance_is_an_error(cli, ops, name):
    ops.greet.options(key="k").start("a")
    with pytest.raises(CommandError, match="No instance"):
        cli("show", *name)


def test_show_has_what_a_doubt_needs(cli, ops):
    instance = ops.in_doubt("k")
    shown = cli("show", "k")
    assert "Did the step 'ops.charge' happen?" in shown
    assert cli.json("show", "k")["question"]["idempotency_key"] in shown
    assert f"flowx resolve {instance.id} --revision {instance.revision} --happened --result RESULT" in shown
    assert "Traceback" not in shown
    assert "Traceback" in cli("show", "k", "--full")


def test_show_lists_undos_only_where_they_matter(cli, ops):
    assert "Undos owed" in cli("show", ops.refund_failed().id)
    assert "Undos" not in cli("show", ops.pay.run(CARD).id)


def test_show_has_waits_signals_and_relatives(cli, ops):
    waiting = ops.approval.run()
    assert "Waits for\n  signal  approved" in cli("show", waiting.id)
    waiting.signal("approved", {"by": "kim"})
    assert '{"by": "kim"}' in cli("show", waiting.id)
    parent = ops.fan.run(2)
    child = parent.children.first()
    assert str(child.id) in cli("show", parent.id)
    assert str(parent.id) in cli("show", child.id)


def test_show_pages_the_timeline(cli, ops):
    instance = ops.pay.run(CARD)
    before = cli("show", instance.id, "--limit", 1).split()[-1]
    events = cli.json("show", instance.id, "--before", before)["timeline"]["events"]
    assert [event["name"] for event in events] == ["ops.charge", "ops.ship"]


def test_show_works_without_the_code_and_with_a_damaged_journal(cli, ops):
    instance = ops.in_doubt()
    FlowInstance.objects.update(flow_name="ops.gone")
    JournalEntry.objects.filter(sequence=2).update(data="{")
    shown = cli("show", instance.id)
    assert "its code is not in this process" in shown
    assert "can't be read from entry 2" in shown


READERS = [
    ["list"],
    ["list", "--json"],
    ["show", "k", "--full"],
    ["show", "k", "--json"],
    ["terminate", "k", "--dry-run"],
]


@pytest.mark.parametrize("arguments", READERS)
def test_secrets_are_hidden(cli, ops, arguments):
    ops.in_doubt("k")
    assert "504 for ***" in cli(*arguments)
    assert CARD not in cli.printed


@pytest.mark.parametrize("arguments", READERS)
def test_control_characters_stay_text(cli, ops, arguments):
    ops.in_doubt("k", message=HOSTILE)
    lines = cli(*arguments).split("\n")
    assert "[2J" in cli.printed
    assert all(line.isprintable() for line in lines)
    assert lines.count("Repairs that apply") == (arguments == ["show", "k", "--full"])


def test_wide_characters_keep_columns_straight(cli, ops):
    ops.greet.options(key="注文").start("a")
    ops.greet.options(key="abcd").start("a")
    assert "注文  pending" in cli("list")
    assert "abcd  pending" in cli.printed
