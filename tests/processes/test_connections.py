"""The connection to PostgreSQL drops, at every statement that writes, and the server itself restarts."""

from itertools import count

import pytest
from django.core.management import call_command
from django.db import connection, connections

from flowx_django.models import FlowInstance
from tests.processes.gates import Gate
from tests.processes.outcomes import kinds, settles
from tests.processes.sagas import effects, script
from tests.processes.watching import JOURNAL_WRITE, steps_called
from tests.support.proxy import COMMIT
from tests.support.servers import HOST, Postgres
from tests.support.waiting import wait_until

pytestmark = pytest.mark.postgres

SAGA = ("proc_hold", "proc_external", "proc_database", "proc_idempotent", "proc_refuse")
EFFECTS = ["proc_hold", "proc_external", "proc_database", "proc_idempotent"]
UNDOS = ["proc_undo_idempotent", "proc_undo_database", "proc_undo_external", "proc_release"]


@pytest.mark.parametrize("moment", ["before", "during", "after"])
@pytest.mark.parametrize("marker", [COMMIT, JOURNAL_WRITE.encode()], ids=["commit", "journal write"])
def test_a_cut_at_any_write_leaves_no_doubt_and_repeats_no_effect(cluster, database_proxy, marker, moment):
    cluster.inline_worker()
    for skip in count():
        trap = database_proxy.cut(moment, marker, skip=skip)
        instance = script.start(*SAGA)
        wait_until(lambda: trap.sprung.is_set() or "ended" in kinds(instance))  # noqa: B023
        trap.release()
        assert (skip, settles(instance)) == (skip, "compensated")
        assert effects(instance) == sorted(EFFECTS + UNDOS)
        assert instance.failure.step == "proc_refuse"
        if not trap.sprung.is_set():
            break
    assert skip >= 4


def test_a_commit_that_arrives_after_the_step_was_run_again_is_refused(cluster, database_proxy):
    commit = database_proxy.cut("during")
    instance = script.start("proc_database")
    cluster.inline_worker()
    assert settles(instance) == "completed"
    assert steps_called() == ["proc_database"] * 2

    commit.release()
    wait_until(lambda: not open_transactions())
    assert effects() == ["proc_database"]


def open_transactions():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL")
        return cursor.fetchall()


@pytest.mark.usefixtures("separate_commit")
def test_a_commit_that_lands_after_the_worker_gave_up_on_it_counts(cluster, database_proxy):
    gate = Gate("inside proc_database").close()
    instance = script.start("proc_database")
    cluster.inline_worker()
    gate.wait()
    commit = database_proxy.cut("during")
    gate.open()
    wait_until(FlowInstance.objects.stuck().exists)
    assert effects() == []

    commit.release()
    assert settles(instance) == "completed"
    assert steps_called() == effects() == ["proc_database"]


@pytest.mark.parametrize("point", ["before proc_database", "inside proc_database", "inside proc_external"])
def test_a_drop_in_a_step_is_not_a_business_failure(cluster, database_proxy, point):
    gate = Gate(point).close()
    instance = script.start("proc_database", "proc_external")
    cluster.inline_worker()
    gate.wait()
    database_proxy.cut_all()
    gate.open()
    assert settles(instance) == "completed"
    assert effects() == ["proc_database", "proc_external"]


@pytest.mark.parametrize("kind", ["celery_worker", "inline_worker"])
def test_a_worker_reconnects_between_scans(cluster, database_proxy, broker, kind):
    worker = getattr(cluster, kind)()
    for _ in range(3):
        assert settles(script.start("proc_external")) == "completed"
        database_proxy.cut_all()
    assert worker.alive


@pytest.fixture
def own_postgres(cluster):
    """Moves this process and the cluster to a server that can be crashed."""
    shared = connection.settings_dict.copy()
    with Postgres() as server:
        connections.close_all()
        connection.settings_dict.update(HOST=HOST, PORT=server.port, NAME="postgres", USER="postgres")
        try:
            call_command("migrate", run_syncdb=True, verbosity=0)
            yield server
        finally:
            connections.close_all()
            connection.settings_dict.update(shared)


def test_two_scanners_get_past_unreadable_instances_and_a_restart(cluster, own_postgres):
    unreadable = [script.start("proc_hold").pk for _ in range(100)]
    FlowInstance.objects.update(arguments="{broken")
    healthy = [script.start("proc_database", "proc_idempotent") for _ in range(150)]
    gate = Gate("inside proc_database").close()
    workers = [cluster.inline_worker(), cluster.inline_worker()]
    gate.wait()

    own_postgres.restart()
    connection.close()
    gate.open()

    wait_until(lambda: FlowInstance.objects.filter(state="completed").count() == len(healthy))
    wait_until(lambda: set(FlowInstance.objects.stuck().values_list("pk", flat=True)) == set(unreadable))
    assert effects() == ["proc_database"] * 150 + ["proc_idempotent"] * 150
    assert all(worker.alive for worker in workers)
