"""What only a real PostgreSQL transaction shows."""

import threading

import pytest
from django.db import ProgrammingError, connection, transaction
from django.test.utils import CaptureQueriesContext

from flowx_django import RepairRefused, StepTimeout, flow, gather, repair, step, wait_for
from flowx_django.models import FlowInstance
from flowx_django.store import claims
from flowx_django.store.database import Database
from flowx_django.worker.execution import execute as run_claimed
from tests.engine.driving import OPERATOR, drain, settle, undoable
from tests.support.waiting import wait_until
from tests.testapp.models import Ticket

pytestmark = [pytest.mark.postgres, pytest.mark.django_db(transaction=True)]
WAITING_HERE = (
    "SELECT pid FROM pg_locks WHERE NOT granted AND pid IN "
    "(SELECT pid FROM pg_locks WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()))"
)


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


def after_a_syntax_error():
    with pytest.raises(ProgrammingError):
        execute("SELEKT")
    return Ticket.objects.count()


def update_many():
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {Ticket._meta.db_table} SET title = %s", [["a"]])
        return cursor.rowcount


@pytest.mark.parametrize(
    "first",
    [
        lambda: Ticket.objects.count(),
        lambda: Ticket.objects.update(title="100%"),
        lambda: len(list(Ticket.objects.iterator())),
        lambda: execute("SELECT 3 % 2 -- a comment")[0][0],
        lambda: connection.connection.execute("SELECT 1").fetchone()[0],
        update_many,
        after_a_syntax_error,
    ],
)
def test_whatever_a_database_step_does_first_is_in_its_transaction_and_under_its_limits(first, calls):
    @step(effect="database")
    def write():
        calls.extend([first(), execute("SHOW lock_timeout")])
        Ticket.objects.create()
        raise ValueError

    Ticket.objects.create(title="before")
    assert flow("saga")(lambda: write()).run().failure.is_a(ValueError)
    assert (calls, [ticket.title for ticket in Ticket.objects.all()]) == ([1, [("15s",)]], ["before"])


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


def test_a_signal_that_commits_during_the_claim_is_read(monkeypatch):
    instance = flow("saga")(lambda: wait_for("go").name).start()
    due = claims._due
    # The claim takes its snapshot, then waits for this session before it locks the row.
    monkeypatch.setattr(claims, "_due", lambda db: f"{due(db)} AND (SELECT pg_advisory_xact_lock(1)) IS NOT NULL")
    execute("SELECT pg_advisory_lock(1)")
    worker = threading.Thread(target=lambda: (run_claimed(claims.claim(Database(), "")), connection.close()))
    worker.start()
    wait_until(lambda: execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
    instance.signal("go")
    execute("SELECT pg_advisory_unlock(1)")
    worker.join()
    assert instance.result() == "go"


def test_siblings_that_end_together_wake_their_parent_under_repeatable_read(calls):
    a = undoable("a", calls)
    instance = flow("saga")(lambda: gather(a.bind(0), a.bind(1))).start()
    run_claimed(claims.claim(Database(), ""))

    def run_a_sibling():
        execute("SET default_transaction_isolation = 'repeatable read'")
        run_claimed(claims.claim(Database(), ""))
        connection.close()

    with transaction.atomic():
        FlowInstance.objects.select_for_update().get(pk=instance.pk)
        workers = []
        for count in (1, 2):
            workers.append(threading.Thread(target=run_a_sibling))
            workers[-1].start()
            wait_until(lambda: len(execute(WAITING_HERE)) == count)  # noqa: B023
    for worker in workers:
        worker.join()
    assert drain(instance) == "completed"


def test_a_repair_gives_way_to_a_transaction_that_holds_the_journal():
    instance = flow("saga")(lambda: wait_for("go")).run()

    def pause():
        with pytest.raises(RepairRefused, match="right now"):
            repair.pause(instance, **OPERATOR)
        refused.append(True)

    refused = []
    with transaction.atomic():
        instance.entries.create(sequence=instance.sequence + 1, created_at=instance.created_at)
        in_another_thread(pause)
        transaction.set_rollback(True)
    assert (refused, drain(instance)) == ([True], "waiting")
