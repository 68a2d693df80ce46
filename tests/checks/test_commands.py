"""`flowx manifest` and `flowx verify`."""

import io
import json
import re
import sys

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flowx_django.analysis import replay
from flowx_django.definitions import registry


def flowx(*arguments, **streams):
    out = io.StringIO()
    call_command("flowx", *arguments, stdout=out, **streams)
    return out.getvalue()


def arrows(chart):
    """The chart's arrows, between the nodes' texts."""
    texts = dict(re.findall(r'^ +(n\d+)[^ "]+"(.*)"', chart, re.MULTILINE))
    found = re.findall(r'(n\d+) -\.?->(?:\|"(.*)"\|)? (n\d+)', chart)
    return {f"{texts[source]} -{label}> {texts[target]}" for source, label, target in found}


DESCRIBED = """
@step(effect="idempotent", retry=RetryPolicy(5), timeout=3, aliases="old", compensate_with=undo)
def charge(order: Order) -> str: ...
@flow("b.window", profile="streaming", trigger=Window("clicks", 60, grace=5))
def window(batch): act()
@flow("a.order", version=2, owner="orders", signals=["paid", "void"], suppress={"E1007": "only logged"})
def order(order: Order):
    charge(order)
    wait_for("paid", timeout=5)
    window(1)
@flow("a.order", tracks=Tracks(Order.address, failed="lost"))
def older(order: Order): ...
"""


def test_the_manifest_describes_flows_and_steps(project):
    project.load(DESCRIBED)
    data = json.loads(flowx("manifest"))
    older, order, window = data["flows"]
    assert (older["version"], older["tracks"]["field"]) == (1, "shop.Order.address")
    assert (order["name"], order["version"], order["profile"], order["owner"]) == ("a.order", 2, "durable", "orders")
    assert order["calls"] == [
        {"call": {"step": "charge"}, "undo": {"step": "undo"}},
        {"call": {"flow": "b.window", "version": 1}, "undo": None},
    ]
    assert order["signals"] == {"accepted": ["paid", "void"], "awaited": ["paid"]}
    assert (order["timers"], order["calls_complete"], order["suppress"]) == (True, True, {"E1007": "only logged"})
    assert window["trigger"] == {"stream": "clicks", "size_seconds": 60, "grace_seconds": 5}
    assert [step["name"] for step in data["steps"]] == ["act", "charge", "hold", "undo"]
    act, charge = data["steps"][:2]
    assert act["fails_on"] == ["checked.flows:Declined"]
    assert (charge["retry"]["attempts"], charge["aliases"], charge["parameters"]) == (5, ["old"], {"order": "Order"})
    assert json.loads(flowx("manifest", "--json")) == data


def deploy(project, source):
    registry.steps.clear()
    registry.flows.clear()
    del sys.modules["checked.flows"]
    project.load(source)


def test_moving_code_leaves_the_manifest_as_it_was(project):
    project.load(DESCRIBED)
    before = flowx("manifest")
    deploy(project, "# A comment.\n\n" + DESCRIBED)
    assert flowx("manifest") == before


def test_the_manifest_of_one_flow(project):
    project.load(DESCRIBED)
    data = json.loads(flowx("manifest", "b.window"))
    assert [item["name"] for item in data["flows"] + data["steps"]] == ["b.window", "act"]
    with pytest.raises(CommandError, match=r"Did you mean 'b\.window'"):
        flowx("manifest", "b.windw")


def test_the_example_is_read_in_full():
    (fulfil,) = json.loads(flowx("manifest", "fulfilment.order"))["flows"]
    assert fulfil["calls_complete"]
    assert {"call": {"flow": "fulfilment.pick", "version": 1}, "undo": {"step": "call_off"}} in fulfil["calls"]


def test_mermaid_draws_branches_loops_and_undos(project):
    project.load("""
        @step
        def left(): ...
        @step
        def right(): ...
        def reserve(items):
            if not items:
                return
            for item in items:
                hold(item)
        @flow
        def body(items, rush):
            reserve(items)
            if len(items):
                print("drawn nowhere")
            try:
                act()
            except Declined:
                raise
            if rush:
                return gather(left.bind(), right.bind())
            sleep(1)
    """)
    assert arrows(flowx("manifest", "body", "--mermaid")) == {
        "body v1 -> not items",
        "not items -yes> try",
        "not items -no> loop: items",
        "loop: items -> hold",
        "hold -undo> undo",
        "hold -> loop: items",
        "loop: items -then> try",
        "try -> act",
        "try -except Declined> fail and unwind",
        "act -> rush",
        "rush -yes> gather",
        "gather -> left",
        "gather -> right",
        "rush -no> sleep",
        *(f"{last} -> done" for last in ("left", "right", "sleep")),
    }


def test_mermaid_keeps_names_as_text_and_admits_what_it_cannot_see(project):
    project.load("""
        @flow('a"] --> <b>`#')
        def odd(work): work()
        @flow
        def other(): ...
    """)
    charts = flowx("manifest", "--mermaid")
    assert charts.count("```mermaid\nflowchart TD") == 2
    assert "a#34;#93; --#62; #60;b#62;#96;#35; v1" in charts
    assert charts.count("not drawn") == 1


def test_cost_lists_only_durable_flows_that_use_no_durability(project):
    project.load("""
        @flow
        def plain(): act()
        @flow
        def plain_parent(): plain()
        @flow
        def compensates(): hold()
        @flow
        def sleeps(): sleep(1)
        @flow
        def waits(): wait_for("a")
        @flow
        def parent(): waits()
        @flow(tracks=Tracks(Order.address))
        def tracks(order): ...
        @flow
        def unreadable(name): globals()[name]()
        @flow(profile="ephemeral")
        def ephemeral(): act()
        @flow(profile="streaming", trigger=Window("s", 1))
        def streaming(window): act()
    """)
    found = json.loads(flowx("verify", "--cost", "--json"))["cost"]
    assert [(it["flow"], it["outside_steps"]) for it in found] == [("plain", ["act"]), ("plain_parent", ["act"])]
    assert re.search(r"plain +1 +\S+flows.py:12 +act", flowx("verify", "--cost", "plain"))


PARKED = """
RAN = []
@step(effect="idempotent")
def give_back(): RAN.append("give_back")
@step(compensate_with=give_back)
def take(): RAN.append("take")
@step
def note(): RAN.append("note")
@flow
def parked(wait):
    take(); note()
    if wait: wait_for("go")
    note()
"""


@pytest.fixture
def parked(project, db, monkeypatch):
    monkeypatch.setattr(replay, "PAGE", 2)
    flow = project.load(PARKED).parked
    flow.run(False)
    return [flow.run(True) for _ in range(3)]


def test_replay_passes_unchanged_code_and_runs_and_writes_nothing(project, parked):
    parked[0].signal("go")
    deploy(project, "# A comment.\n" + PARKED)
    with CaptureQueriesContext(connection) as queries:
        assert "Replayed 3 unfinished instances: none with problems." in flowx("verify")
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert sys.modules["checked.flows"].RAN == []


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("take(); note()", "note(); take()", "take"),
        ("give_back(", "renamed(", "The undo 'give_back' of 'take' is missing"),
        ("def parked", "def renamed", "No flow is named 'parked'"),
        ("parked(wait)", "parked(wait, added)", "added"),
        ("take(); note()", "take(); Order.objects.count(); note()", "query"),
    ],
)
def test_replay_lists_what_a_deploy_would_strand(project, parked, old, new, problem):
    deploy(
        project,
        PARKED.replace(old, new).replace("with=give_back", "with=renamed" if "give" in old else "with=give_back"),
    )
    out = io.StringIO()
    with pytest.raises(CommandError, match="3 instances") as raised:
        call_command("flowx", "verify", "--replay", "--json", "parked", stdout=out)
    assert raised.value.returncode == 1
    failing = json.loads(out.getvalue())["replay"]["failing"]
    assert {it["id"] for it in failing} == {str(instance.pk) for instance in parked}
    assert problem in failing[0]["problems"][0]
    parked[0].refresh_from_db()
    assert parked[0].state == "waiting"


def test_one_unreadable_journal_does_not_hide_the_rest(parked):
    parked[0].entries.update(data="{")
    out = io.StringIO()
    with pytest.raises(CommandError, match="1 instance"):
        call_command("flowx", "verify", "--replay", stdout=out)
    assert str(parked[0].pk) in out.getvalue()
    assert "Replayed 3 unfinished instances: 1 with problems." in out.getvalue()


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_is_shown_only_on_a_terminal(parked):
    terminal, pipe = Terminal(), io.StringIO()
    flowx("verify", "--replay", stderr=terminal)
    flowx("verify", "--replay", stderr=pipe)
    assert "Replaying 1 of 3" in terminal.getvalue()
    assert pipe.getvalue() == ""
