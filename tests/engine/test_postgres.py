"""What only a real PostgreSQL transaction shows."""

import threading

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from flowx_django import StepTimeout, flow, step, wait_for
from flowx_django.models import FlowInstance
from tests.engine.driving import drain, settle, undoable
from tests.testapp.models import Ticket

pytestmark = [pytest.mark.postgres, pytest.mark.django_db(transaction=True)]


def execute(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else None


def in_another_thread(work):
    thread = threading.Thread(target=lambda: (work(), connection.close()))
    thread.start()
    thread.join()


@pytest.fixture(autouse=True)
def _own_session():
    connection.close()
    yield
    connection.close()


@pytest.mark.parametrize("effect", ["external", "database"])
def test_frequent_statements_are_prepared_and_survive_being_deallocated(calls, effect):
    a = undoable("a", calls, effect)
    saga = flow("saga")(lambda: [a(n) for n in range(10)])
    saga.run()
    assert execute("SELECT name FROM pg_prepared_statements")
    execute("DEALLOCATE ALL")
    assert saga.run().result() == list(range(10))


def test_no_payload_is_in_the_text_of_a_statement(calls):
    a, seen = undoable("a", calls), []
    with connection.execute_wrapper(lambda execute, sql, *rest: seen.append(sql) or execute(sql, *rest)):
        flow("saga")(lambda: [a("4242") for _ in range(10)]).run()
    assert (len(seen), "4242" in "".join(seen)) == (11, False)


def test_a_database_step_adds_one_statement():
    write = step(lambda: Ticket.objects.create().pk, name="write", effect="database")
    with CaptureQueriesContext(connection) as queries:
        flow("saga")(lambda: [write() for _ in range(10)]).run()
    assert sum("flowx" in query["sql"] for query in queries) == 10 + 2


def test_a_database_step_is_an_ordinary_atomic_block(calls):
    @step(effect="database")
    def write():
        kept = Ticket.objects.create(title="kept")
        with transaction.atomic():
            Ticket.objects.create(title="rolled back")
            transaction.on_commit(lambda: calls.append("rolled back"))
            transaction.set_rollback(True)
        assert list(Ticket.objects.select_for_update().iterator()) == [kept]
        transaction.on_commit(lambda: in_another_thread(lambda: calls.append(Ticket.objects.count())))
        in_another_thread(lambda: calls.append(Ticket.objects.count()))

    assert (flow("saga")(lambda: write()).run().state, calls) == ("completed", [0, 1])
    assert (connection.get_autocommit(), connection.in_atomic_block, execute("SHOW lock_timeout")) == (
        True,
        False,
        [("0",)],
    )


def test_a_swallowed_error_of_a_raw_cursor_fails_the_step():
    @step(effect="database")
    def write():
        Ticket.objects.create()
        with pytest.raises(Exception, match="division by zero"):
            execute("SELECT 1 / 0")

    instance = flow("saga")(lambda: write()).run()
    assert (instance.state, Ticket.objects.count(), "atomic()" in instance.reason) == ("failed", 0, True)


def test_a_lock_error_costs_no_attempt():
    ticket = Ticket.objects.create()
    lock = step(lambda: Ticket.objects.select_for_update(nowait=True).get().pk, name="lock", effect="database")
    instance = flow("saga")(lambda: lock()).start()
    with transaction.atomic():
        Ticket.objects.select_for_update().get()
        in_another_thread(drain)
        assert FlowInstance.objects.get().state == "waiting"
    settle(instance)
    assert instance.result() == ticket.pk


def test_a_database_steps_timeout_cancels_its_statement():
    stall = step(lambda: execute("SELECT pg_sleep(60)"), name="stall", effect="database", timeout=0.2)
    instance = flow("saga")(lambda: stall()).start()
    assert (settle(instance), instance.failure.is_a(StepTimeout)) == ("failed", True)


def test_a_callers_open_transaction_holds_nothing_after_a_signal():
    instance = flow("saga")(lambda: [wait_for("one").name, wait_for("two").name, wait_for("three")]).run()
    with transaction.atomic():
        instance.signal("two")
        in_another_thread(lambda: (instance.signal("one"), drain()))
        assert "'two'" in FlowInstance.objects.get().reason
    drain(instance)
    assert "'three'" in instance.reason
