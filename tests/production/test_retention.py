from datetime import timedelta

import pytest

from flowx_django import InvalidArguments, clock, retention
from flowx_django.models import FlowInstance, InboxMessage, JournalEntry
from flowx_django.retention import prune
from flowx_django.worker.scan import run_due
from tests.processes.gates import Gate
from tests.processes.outcomes import settles
from tests.production import sagas
from tests.support.waiting import wait_until

pytestmark = pytest.mark.django_db(transaction=True)

TREE = 3  # an order and its two children

PRUNE_UP_TO_A_GATE = """
from django.db import connection
from flowx_django import retention
from tests.processes.gates import Gate

def hold_in_second_batch(execute, sql, *rest):
    result = execute(sql, *rest)
    if "DELETE FROM flowx_journal" in sql and batches:
        Gate("deleting").enter()
    return result

retention.BATCH, batches = 1, []
with connection.execute_wrapper(hold_in_second_batch):
    retention.prune(0, progress=batches.append)
"""


@pytest.fixture
def on_day(monkeypatch):
    return lambda day: monkeypatch.setattr(clock, "offset", timedelta(days=day))


def rows():
    return [model.objects.count() for model in (FlowInstance, JournalEntry, InboxMessage)]


def approved_order(key):
    instance = sagas.order.options(key=key).run(key, approval=True)
    instance.signal("approved", key="event-1")
    assert settles(instance, working=True) == "completed"
    return instance


def test_an_old_tree_goes_whole(on_day):
    instance = approved_order("r")
    assert all(rows())
    on_day(29)
    assert prune(30) == 0
    on_day(31)
    assert prune(30) == TREE
    assert rows() == [0, 0, 0]
    with pytest.raises(FlowInstance.DoesNotExist, match="pruned"):
        instance.result()


def test_what_is_unfinished_stays(on_day):
    sagas.in_doubt.run(), sagas.irreversible.run(), sagas.unstorable.run(), sagas.shipment.start("r")
    on_day(1000)
    assert prune(0) == 0
    assert FlowInstance.objects.count() == 4


def test_a_finished_child_stays_for_as_long_as_its_parent_may_unwind_it(on_day):
    instance = sagas.order.run("r", approval=True)
    on_day(100)
    assert prune(30) == 0
    instance.cancel()
    assert settles(instance, working=True) == "cancelled"
    assert sagas.effects("r") == sagas.REVERSED
    assert prune(30) == 0  # a tree's age is its root's
    on_day(131)
    assert prune(30) == TREE


def test_a_dry_run_counts_what_the_batches_then_delete(monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    for number in range(5):
        sagas.order.run(f"r{number}")
    before, progress = rows(), []
    assert prune(0, dry_run=True) == 5 * TREE
    assert rows() == before
    assert prune(0, progress=progress.append) == 5 * TREE
    assert progress == [2 * TREE, 4 * TREE, 5 * TREE]


@pytest.mark.parametrize("days", [-1, float("nan"), float("inf")])
def test_days_that_make_no_sense_delete_nothing(days):
    sagas.shipment.run("r")
    with pytest.raises(InvalidArguments, match="days"):
        prune(days)
    assert FlowInstance.objects.count() == 1


def test_nothing_is_pruned_by_default(on_day):
    sagas.shipment.run("r")
    on_day(10_000)
    run_due()
    assert FlowInstance.objects.count() == 1


def test_a_worker_prunes_by_the_setting(cluster, broker, settings, on_day):
    on_day(-31)
    sagas.order.run("old")
    on_day(-29)
    recent = sagas.shipment.run("recent")
    cluster.celery_worker(settings={"FLOWX": settings.FLOWX | {"RETENTION_DAYS": 30}})
    wait_until(lambda: list(FlowInstance.objects.all()) == [recent])


def test_pruning_that_is_killed_leaves_whole_trees_and_a_reused_key_inherits_nothing(cluster):
    first, second = approved_order("first"), approved_order("second")
    half = [count // 2 for count in rows()]
    gate = Gate("deleting").close()
    pruner = cluster.python("manage.py", "shell", "-c", PRUNE_UP_TO_A_GATE)
    gate.wait()
    pruner.kill()
    assert rows() == half
    assert sagas.order.options(key="second").start("second", approval=True) == second

    again = sagas.order.options(key="first").run("first", approval=True)
    assert again != first
    assert again.state == "waiting"
    again.signal("approved", key="event-1")
    assert settles(again, working=True) == "completed"
    assert sagas.effects("first") == sagas.PLACED * 2
