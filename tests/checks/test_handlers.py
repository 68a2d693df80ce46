import pytest

STEPS = """
import logging
class GatewayError(Exception): ...
class Outage(GatewayError): ...
class Expired(Declined): ...
class Vendor(Exception): ...
class Refused(StepFailed, Vendor): ...
@step(effect="idempotent")
def repeatable(): ...
@step(fails_on=Outage)
def declares(): ...
@step(effect="database")
def write(): ...
@step(effect="read_only")
def look(): ...
@step(reconcile=lambda: NotHappened())
def reconciled(): ...
@step(compensate_with=undo, compensate_in_doubt=True)
def undone(): ...
@step(timeout=1)
def timed(): ...
def helper(): return act()
@flow
def body(data):
    with begin_saga() as saga:
"""


def handling(attempt, caught, mark=""):
    return f"{STEPS}        try: {attempt}\n        except {caught}: pass  # {mark}"


@pytest.mark.parametrize(
    ("attempt", "caught"),
    [
        ("act()", "Outage"),
        ("act(data)", "ConnectionError"),
        ("act()", "TimeoutError"),
        ("act()", "ValueError"),
        ("return repeatable()", "Declined"),
        ("act(); logging.getLogger", "(Declined, Outage)"),
        ("helper()", "Outage"),
        ("saga.run(act.bind(data['a']))", "Outage"),
        ("gather(act.bind(), repeatable.bind())", "Outage"),
    ],
)
def test_a_handler_that_cannot_fire_is_reported(project, attempt, caught):
    project.assert_marked(handling(attempt, caught, "W1050"))


@pytest.mark.parametrize(
    ("attempt", "caught"),
    [
        *(("act()", cls) for cls in ("Declined", "Expired", "StepFailed", "Refused", "Vendor", "Exception", "")),
        *(("act()", cls) for cls in ("Cancelled", "BaseException", "FlowError", "StepLost", "Order.DoesNotExist")),
        *((call, "Outage") for call in ("write()", "look()", "reconciled()", "undone()", "act(); declares()")),
        ("declares()", "GatewayError"),
        ("timed()", "TimeoutError"),
        ("act(); wait_for('a', timeout=1)", "TimeoutError"),
        ("act(); raise Outage", "Outage"),
        ("act(); once('a', dict)", "Outage"),
        ("act(data.parse())", "Outage"),
        ("act(int(data))", "ValueError"),
        ("act(data['a'])", "KeyError"),
        ("act(1 / data)", "ZeroDivisionError"),
        ("act(data.a)", "AttributeError"),
        ("a, b = act()", "ValueError"),
        ("assert act()", "AssertionError"),
        ("act()", "data"),
        ("len(data)", "Outage"),
    ],
)
def test_a_handler_that_can_fire_is_silent(project, attempt, caught):
    project.assert_marked(handling(attempt, caught))


def test_a_shared_handler_needs_to_fire_for_only_one_caller(project):
    project.assert_marked("""
        def attempt(work):
            try: work()
            except Declined: pass
        @flow
        def first(): attempt(hold)
        @flow
        def second(): attempt(act)
    """)
