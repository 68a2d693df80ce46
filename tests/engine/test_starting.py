import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

import flowx_django
from flowx_django import (
    DefinitionError,
    DurabilityNotConfigured,
    FlowFailed,
    FlowNotFinished,
    InvalidArguments,
    KeyConflict,
    PayloadTooLarge,
    RetryPolicy,
    StepFailed,
    UnknownFlow,
    UnstorableValue,
    UsageError,
    current_step,
    flow,
    sleep,
    step,
)
from flowx_django.models import FlowInstance
from tests.engine.driving import drain, raising, undoable


@pytest.fixture
def double():
    @flow("double", owner="maths")
    def double(n: int, note=None) -> int:
        return n * 2

    return double


def test_a_start_is_run_by_a_worker(double):
    instance = double.start(4)
    assert (instance.state, instance.owner) == ("pending", "maths")
    with pytest.raises(FlowNotFinished, match="pending"):
        instance.result()
    drain()
    assert instance.result() == 8


def test_run_returns_what_the_database_holds(double):
    instance = double.run(4)
    stored = FlowInstance.objects.get()
    for field in FlowInstance._meta.concrete_fields:
        assert getattr(instance, field.attname) == getattr(stored, field.attname), field


def test_a_start_rolls_back_with_its_caller(double):
    with transaction.atomic():
        double.start(1)
        transaction.set_rollback(True)
    assert not FlowInstance.objects.exists()


def test_a_key_names_one_instance(double):
    first = double.options(key="a").start(1)
    assert double.options(key="a").start(n=1, note=None) == first == double.get("a")
    assert double.options(key="a").run(1).result() == 2
    with pytest.raises(KeyConflict, match="another 'n'"):
        double.options(key="a").start(2)
    with pytest.raises(FlowInstance.DoesNotExist, match="'b'"):
        double.get("b")
    assert FlowInstance.objects.count() == 1


def test_a_key_survives_a_rename(double):
    first = double.options(key=7).start(1)
    del flowx_django.definitions.registry.flows["double"]

    @flow("twice", aliases=["double"])
    def twice(n: int, note=None):
        return n + n

    assert twice.options(key="7").start(1) == first
    drain()
    assert twice.get(7).result() == 2


@pytest.mark.parametrize(
    ("attempt", "error", "names"),
    [
        (lambda it: it.start(), InvalidArguments, "missing 'n'"),
        (lambda it: it.start(1, colour=2), InvalidArguments, "colour"),
        (lambda it: it.run("one"), InvalidArguments, "'n' of flow 'double' must be int, not str"),
        (lambda it: it.start(1, object()), UnstorableValue, "'note' of flow 'double' .object."),
        (lambda it: it.start(1, "x" * 3_000_000), PayloadTooLarge, "MAX_PAYLOAD_BYTES"),
        (lambda it: it.options(key=""), InvalidArguments, "A key"),
        (lambda it: it.options(key="a\0"), InvalidArguments, "printable"),
        (lambda it: it.options(key="k" * 201), InvalidArguments, "200"),
        (lambda it: it.options(delay="soon"), InvalidArguments, "seconds or a timedelta"),
        (lambda it: it(1), UsageError, r"double.run\(.*double.start\("),
        (lambda it: flowx_django.get_flow("dubble"), UnknownFlow, "Did you mean 'double'"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(double, attempt, error, names):
    with pytest.raises(error, match=names):
        attempt(double)
    assert not FlowInstance.objects.exists()


@pytest.mark.parametrize(
    ("given", "names"), [({"LEASE_SECOND": 5}, "Did you mean 'LEASE_SECONDS'"), ({"SCAN_SECONDS": 0}, "SCAN_SECONDS")]
)
def test_a_wrong_setting_is_named(double, settings, given, names):
    settings.FLOWX = given
    with pytest.raises(ImproperlyConfigured, match=names):
        double.start(1)


def test_what_would_outlive_a_rollback_is_refused_in_a_transaction(double):
    instance = double.start(1)
    with transaction.atomic():
        with pytest.raises(UsageError, match=r"start\(\).*non_atomic_requests"):
            double.run(1)
        with pytest.raises(UsageError, match="non_atomic_requests"):
            instance.result(timeout=1)


def test_missing_tables_are_reported_before_the_first_step(calls):
    reserve = undoable("reserve", calls)
    saga = flow("saga")(lambda: reserve())
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE flowx_instance RENAME TO elsewhere")
    with pytest.raises(DurabilityNotConfigured, match="migrate") as raised:
        saga.run()
    assert (raised.value.code, calls) == ("flow.durability_not_configured", [])


def test_result_raises_the_original_failure_as_its_cause():
    fail = raising(StepFailed("no carrier"))
    with pytest.raises(FlowFailed, match="no carrier") as raised:
        flow("saga")(lambda: fail()).run().result()
    assert (type(raised.value.__cause__), raised.value.failure.step) == (StepFailed, "fail")
    assert "driving.py" in raised.value.__cause__.__notes__[0]


def test_a_step_is_a_plain_function_outside_a_flow():
    assert step(lambda n: n + 1, name="next")(1) == 2
    with pytest.raises(UsageError, match="only in a step"):
        current_step()
    with pytest.raises(UsageError, match="only in a flow's body"):
        sleep(1)


def needs_amount(amount): ...
def takes_order(order): ...


@pytest.mark.parametrize(
    ("define", "names"),
    [
        (lambda: step(takes_order, retry=RetryPolicy()), "E1014"),
        (lambda: step(takes_order, effect="readonly"), "read_only"),
        (lambda: step(takes_order, compensate_with=step(needs_amount)), "'amount'.*order"),
        (lambda: step(takes_order, reconcile=needs_amount), "'amount'.*order"),
        (lambda: step(takes_order, compensate_with=needs_amount), "@step"),
        (lambda: step(takes_order, fails_on="Declined"), "exception class"),
        (lambda: step(lambda: 1), "name="),
        (lambda: [step(takes_order), step(needs_amount, name="takes_order")], "set name="),
        (lambda: [flow("a")(takes_order), flow("a")(needs_amount)], "version="),
    ],
)
def test_a_definition_that_cannot_work_is_refused(define, names):
    with pytest.raises(DefinitionError, match=names):
        define()


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("length", [1, 3, 10])
def test_each_boundary_is_one_statement(calls, length):
    reserve = undoable("reserve", calls)
    saga = flow("saga")(lambda: [reserve(n) for n in range(length)])
    with CaptureQueriesContext(connection) as queries:
        assert saga.run().state == "completed"
    assert len(queries) == length + 1
    with CaptureQueriesContext(connection) as queries:
        saga.start()
    assert len(queries) == 1


def test_a_wake_up_costs_the_same_queries_however_long_the_journal(calls):
    reserve = undoable("reserve", calls)

    @flow
    def loop(length):
        for n in range(length):
            reserve(n)
        sleep(10)

    counts = []
    for length in (5, 5_000):
        instance = loop.run(length)
        with CaptureQueriesContext(connection) as queries:
            assert drain(instance, after=11) == "completed"
        counts.append(len(queries))
        assert instance.entries.count() == 3 * length + 3
    assert counts[0] == counts[1]


def test_two_closures_of_one_factory_are_two_definitions():
    def define(region):
        return step(lambda: region, name="refund")

    define("eu")
    with pytest.raises(DefinitionError, match="set name="):
        define("us")


def test_a_method_is_still_a_method():
    class Gateway:
        @step
        def echo(self, value):
            return value

    assert Gateway().echo(1) == 1


def test_a_key_covers_variadic_arguments():
    saga = flow("saga")(lambda *items: items).options(key="a")
    saga.start()
    with pytest.raises(KeyConflict, match="'items'"):
        saga.start(1)
