"""What an ordinary `celery worker` does with no set-up: scan, recover, keep to its queues, and stop cleanly."""

from datetime import timedelta

import pytest

from flowx_django.models import FlowInstance
from tests.processes.gates import Gate
from tests.processes.outcomes import kinds, reaches, settles
from tests.processes.sagas import effects, parallel, script
from tests.processes.watching import calls, steps_called
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("broker")
every_pool = pytest.mark.parametrize("pool", ["prefork", "threads", "solo"])


@every_pool
def test_the_scan_finds_work_and_timers_that_no_message_told_of(cluster, monkeypatch, pool):
    cluster.celery_worker(pool=pool)
    monkeypatch.delenv("CELERY_BROKER_URL")
    instance = script.start("proc_external", "nap", "proc_database")
    assert settles(instance) == "completed"
    assert effects() == ["proc_database", "proc_external"]


def test_a_hint_starts_a_flow_without_waiting_for_a_scan(cluster):
    cluster.celery_worker(settings={"FLOWX": {"SCAN_SECONDS": 3600}})
    for _ in range(2):  # The scan at start-up could account for the first.
        instance = script.start("wait", "proc_external")
        reaches(instance, "waiting")
        instance.signal("go")
        assert settles(instance) == "completed"


def test_on_default_settings_a_killed_workers_flow_moves_within_20_seconds(cluster):
    cluster.settings["FLOWX"] = {}
    gate = Gate("inside proc_idempotent").close()
    instance = script.start("proc_idempotent")
    victim = cluster.celery_worker(pool="prefork", wait=False)
    gate.wait()
    victim.kill()
    cluster.celery_worker(pool="prefork")
    assert settles(instance) == "completed"

    first, second = (entry.created_at for entry in instance.journal if entry.kind == "started")
    assert timedelta(seconds=14) < second - first < timedelta(seconds=20)
    assert effects() == ["proc_idempotent"]


@pytest.mark.parametrize("pool", ["prefork", "threads", "solo", "inline"])
def test_a_warm_shutdown_hands_the_instance_back_with_nothing_in_doubt(cluster, pool):
    gate = Gate("inside proc_external").close()
    instance = script.start("proc_external", "proc_hasty")
    worker = cluster.inline_worker() if pool == "inline" else cluster.celery_worker(pool=pool)
    gate.wait()
    worker.stop(wait=False)
    if pool != "inline":
        worker.wait_for_log("Warm shutdown")
    gate.open()
    assert worker.wait() == 0

    instance.refresh_from_db()
    assert (instance.lease_owner, steps_called()) == (None, ["proc_external"])
    assert settles(instance, working=True) == "completed"
    assert not {"unknown", "taken_over"} & set(kinds(instance))


def test_a_worker_takes_only_its_own_queues(cluster):
    slow = script.options(queue="slow").start("proc_external")
    usual = cluster.celery_worker()
    assert settles(script.start("nap", "proc_database")) == "completed"
    slow.refresh_from_db()
    assert slow.state == "pending"

    special = cluster.celery_worker("--queues", "slow")
    assert settles(slow) == "completed"
    assert [call.worker_pid for call in calls()] == [usual.pid, special.pid]


def test_the_queue_setting_moves_the_default(cluster, settings):
    settings.FLOWX = cluster.settings["FLOWX"] = {**settings.FLOWX, "QUEUE": "sagas"}
    cluster.celery_worker()
    instance = script.start("proc_external", "nap", "proc_database")
    special = cluster.celery_worker("--queues", "sagas")
    assert settles(instance) == "completed"
    assert {call.worker_pid for call in calls()} == {special.pid}


def test_a_gather_spreads_over_workers_and_undoes_a_success_that_follows_the_failure(cluster):
    gate = Gate("inside proc_external").close()
    cluster.celery_worker(wait=False), cluster.celery_worker()
    instance = parallel.start("proc_external", "proc_idempotent", "proc_refuse")
    gate.wait()
    wait_until(lambda: FlowInstance.objects.filter(parent=instance, ended_at__isnull=False).count() == 2)
    assert effects() == ["proc_external", "proc_idempotent"]

    gate.open()
    assert settles(instance) == "compensated"
    assert effects() == ["proc_external", "proc_idempotent", "proc_undo_external", "proc_undo_idempotent"]
    assert len({call.worker_pid for call in calls()}) == 2


def test_a_project_wide_soft_time_limit_is_an_unknown_outcome(cluster):
    Gate("inside proc_external").close()
    instance = script.start("proc_hold", "proc_external")
    cluster.celery_worker("--soft-time-limit", "2", pool="prefork")
    assert settles(instance) == "indeterminate"
    assert effects() == ["proc_external", "proc_hold"]
