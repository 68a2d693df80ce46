import pytest
from django.apps import apps
from django.core.checks import WARNING

from flowx_django.checks import check_flows

COMPENSATIONS = [
    "hold()",
    "helper()",
    "alias = hold; alias()",
    "gather(act.bind(), hold.bind())",
    "gather(*[hold.bind(n) for n in data])",
    "calls = []; calls.append(hold.bind()); gather(*calls)",
    "[each() for each in STEPS]",
    "BY_NAME[data]()",
    "list(map(hold, data))",
    "with begin_saga() as saga: saga.run(hold.bind())",
    "with begin_saga() as saga: saga.run(act.bind(), compensate_with=undo)",
    "with begin_saga() as saga: saga.on_unwind(undo.bind())",
    "with begin_saga() as saga: owe(saga)",
    "with begin_saga() as saga: saga.run(plain.bind(), compensate_with=plain.bind())",
    "with begin_saga() as saga: saga.run(data, compensate_with=undo)",
    "holding()",
    "undoable()",
]
AROUND = """
STEPS, BY_NAME = [act, hold], {"act": act, "hold": hold}
def helper(): hold()
def owe(scope): scope.on_unwind(undo)
@flow(profile="ephemeral")
def plain(): act()
@flow(profile="ephemeral", suppress={"W1012": "its parent is under test"})
def holding(): hold()
@flow(profile="ephemeral", compensate_with=undo, suppress={"W1012": "its parent is under test"})
def undoable(): ...
"""


@pytest.mark.parametrize("line", COMPENSATIONS)
def test_w1012_sees_every_form_of_compensation(project, line):
    project.assert_marked(f"{AROUND}@flow(profile='ephemeral')  # W1012\ndef body(data):\n    {line}")


@pytest.mark.parametrize("options", ["", "profile='streaming', trigger=Window('s', 1)"])
def test_w1012_is_silent_on_journaled_flows(project, options):
    project.assert_marked(f"{AROUND}@flow({options})\ndef body(data):\n    " + "\n    ".join(COMPENSATIONS))


@pytest.mark.parametrize(
    "line",
    [
        "act(); plain(); undo()",
        "BY_NAME['act'](); STEPS[0]()",
        "once('a', lambda: hold())",
        "with begin_saga() as saga: saga.run(act.bind(), compensate_with=None)",
        "data.run(1, compensate_with=2); data.on_unwind(3)",
        "hold = act; hold()",
    ],
)
def test_w1012_is_silent_without_compensation(project, line):
    project.assert_marked(f"{AROUND}@flow(profile='ephemeral')\ndef body(data):\n    {line}")


def test_w1012_stays_a_warning_under_a_durable_parent_and_gives_both_halves_of_the_fix(project):
    (message,) = project.messages("""
        @flow(profile="ephemeral")
        def child(): hold()
        @flow
        def parent(): child()
    """)
    assert (message.id, message.level) == ("flowx.W1012", WARNING)
    assert "'undo'" in message.msg
    assert "Profile.DURABLE" in message.hint
    assert "migrate" in message.hint


def test_e1014_covers_steps_and_undos(project, monkeypatch):
    monkeypatch.setattr(apps, "ready", False)
    project.assert_marked("""
        @step(retry=RetryPolicy())  # E1014
        def give_back(): ...
        @step(effect="idempotent", retry=RetryPolicy(), compensate_with=give_back)
        def take(): ...
        @step(effect="external", retry=RetryPolicy())  # E1014
        def send(): ...
        @step(effect="read_only", retry=RetryPolicy())
        def look(): ...
    """)


def test_e1017(project):
    project.assert_marked("""
        from flowx_django import sleep as nap
        @flow
        def durable(): nap(1); wait_for("a")
        @flow(profile="ephemeral")
        def quick(): gather(act.bind(), act.bind())
        def pause():
            nap(1)  # E1017
        @flow(profile="ephemeral", tracks=Tracks(Order.address))  # E1017
        def body(order: Order):
            pause()
            wait_for("a")  # E1017
            durable()  # E1017
            gather(durable.bind())  # E1017
            quick(); gather(quick.bind()); now(); durable.start()
    """)


def test_triggers(project):
    project.assert_marked("""
        @flow(profile="streaming")  # W1028
        def unstarted(window): ...
        @flow(trigger=Window("s", 1))  # E1042
        def durable(window): ...
        @flow(profile="ephemeral", trigger=Window("s", 1))  # E1042
        def ephemeral(window): ...
        @flow(profile="streaming", trigger="s")  # E1042
        def named(window): ...
        @flow(profile="streaming", trigger=Window("s", 1))
        def right(window): ...
        @flow(profile="streaming", trigger=Window("s", 1))  # E1043
        def unfillable(events, key, region): ...
    """)


def test_signals_and_statuses_must_be_declared(project):
    project.assert_marked("""
        PAID = "paid"
        @flow(signals=[PAID])
        def listed(name):
            wait_for(PAID, name)
            wait_for("payed")  # E1052
            set_status("done")  # E1054
        @flow(tracks=Tracks(Order.address))
        def unlisted(order: Order):
            wait_for("anything"); set_status("done")
    """)


def test_a_misspelt_sensitive_name_is_reported_and_a_field_is_not(project):
    project.assert_marked("""
        @step(sensitive="card_nubmer")  # W1055
        def swapped(card_number: str): ...
        @flow(sensitive=["IBAN"])  # W1055
        def capitals(iban: str): ...
        @step(sensitive="results")  # W1055
        def plural(): ...
        @step(sensitive=["card_number", "result", "card_numbers"])
        def right(card_number: str): ...
        @flow(sensitive=["card_number", "account_no"])
        def fields(card_numbers: list[dict], account_id: int): ...
    """)


class OrdersElsewhere:
    def db_for_write(self, model, **hints):
        return "other" if model._meta.model_name == "order" else None


def test_a_tracked_model_must_share_the_journals_database(project, settings):
    settings.DATABASE_ROUTERS = [OrdersElsewhere()]
    project.assert_marked("""
        @flow(tracks=Tracks(Order.address))  # E1053
        def apart(order: Order): ...
        @flow(tracks=Tracks(Product.stock))
        def together(product: Product): ...
    """)


@pytest.mark.parametrize("code", ["W1012", "flowx.W1012", "w1012", "1012", "FLOWX1012", " W1012 "])
def test_a_reason_silences_one_check_on_one_flow(project, code):
    project.assert_marked(f"""
        @flow(profile="ephemeral", suppress={{{code!r}: "holds expire"}})
        def excused():
            hold()
            sleep(1)  # E1017
        @flow(profile="ephemeral")  # W1012
        def other(): hold()
    """)


@pytest.mark.parametrize(
    ("suppress", "code"),
    [
        ({"W1012": ""}, "E1060"),
        ({"W1012": "  "}, "E1060"),
        ({"W1012": True}, "E1060"),
        (["W1012"], "E1060"),
        ("W1012", "E1060"),
        ({"W1021": "a typo"}, "E1061"),
        ({"E1060": "no"}, "E1061"),
    ],
)
def test_a_bad_suppression_is_an_error_and_silences_nothing(project, suppress, code):
    project.assert_marked(f"@flow(profile='ephemeral', suppress={suppress!r})  # W1012 {code}\ndef body(): hold()")


def test_checking_one_app_leaves_out_the_flows_of_others(project):
    assert project.messages("@flow(profile='streaming')\ndef body(): ...")
    assert check_flows([apps.get_app_config("shop")]) == []
