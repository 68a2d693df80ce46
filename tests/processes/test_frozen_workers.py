"""Workers that stand still past their lease and then carry on, and healthy ones that only look slow."""

from datetime import timedelta

import pytest
from django.db import transaction

from flowx_django import NotHappened
from flowx_django.clock import DatabaseNow
from flowx_django.models import FlowInstance
from tests.processes.gates import Gate
from tests.processes.outcomes import kinds, reaches, resolve, settles, work_until
from tests.processes.sagas import effects, parent, script
from tests.processes.watching import JOURNAL_WRITE, calls, steps_called
from tests.support.waiting import wait_until

LOST_LEASE = "stopped without its lease"


@pytest.fixture
def freeze_at(cluster):
    """Returns the instance, and a function that lets its frozen worker go on until it finds itself fenced out."""

    def freeze_at(point, *names, flow=script):
        gate = Gate(point).close()
        instance = flow.start(*names)
        worker = cluster.inline_worker()
        gate.wait()
        with transaction.atomic():  # So that its heartbeat isn't frozen holding SQLite's one write lock.
            worker.freeze()
        gate.open()

        def thaw():
            worker.thaw()
            worker.wait_for_log(LOST_LEASE)

        return instance, thaw

    return freeze_at


def scan_for_three_leases(instance):
    """Be an eager rival for this long."""
    long_ago = FlowInstance.objects.filter(pk=instance.pk, step_since__lt=DatabaseNow(-6))
    work_until(long_ago.exists)


def test_a_thawed_worker_changes_nothing_for_the_one_that_took_over(cluster, freeze_at):
    instance, thaw = freeze_at("inside proc_read_only", "proc_read_only", "proc_external", "proc_database")
    gate = Gate("inside proc_external").close()
    successor = cluster.inline_worker()
    gate.wait()
    journal = kinds(instance)

    thaw()
    instance.refresh_from_db()
    assert kinds(instance) == journal
    assert instance.lease_owner.endswith(f":{successor.pid}")

    gate.open()
    assert settles(instance) == "completed"
    assert effects() == ["proc_database", "proc_external"]
    assert {call.worker_pid for call in calls()[1:]} == {successor.pid}


def test_a_thawed_worker_does_not_repeat_a_finished_flow(freeze_at):
    instance, thaw = freeze_at("body", "proc_read_only", "body_gate", "proc_database", "proc_external")
    assert settles(instance, working=True) == "completed"
    journal = kinds(instance)
    thaw()
    assert (settles(instance), kinds(instance)) == ("completed", journal)
    assert effects() == ["proc_database", "proc_external"]


def test_a_late_result_settles_the_doubt(freeze_at):
    instance, thaw = freeze_at("inside proc_external", "proc_external", "proc_database")
    assert settles(instance, working=True) == "indeterminate"
    thaw()
    reaches(instance, "completed")
    assert effects() == ["proc_database", "proc_external"]


def test_a_worker_that_froze_after_recording_its_attempt_does_not_make_the_call(freeze_at):
    instance, thaw = freeze_at("after proc_read_only", "proc_read_only", "proc_hasty")
    assert settles(instance, working=True) == "compensated"
    thaw()
    assert "proc_hasty" not in steps_called()


def test_a_call_that_slips_out_after_its_undo_is_reported_up_the_tree(freeze_at):
    root, thaw = freeze_at("before proc_hasty", "proc_hasty", flow=parent)
    assert settles(root, working=True) == "failed"
    thaw()
    reaches(root, "indeterminate")
    assert steps_called() == ["proc_undo_external", "proc_hasty"]
    assert root.children.get().state == "indeterminate"


def test_a_late_result_that_contradicts_a_person_reopens_the_instance(freeze_at):
    instance, thaw = freeze_at("before proc_external", "proc_external")
    assert settles(instance, working=True) == "indeterminate"
    resolve(instance, NotHappened())
    assert settles(instance, working=True) == "completed"
    thaw()
    reaches(instance, "indeterminate")
    assert effects() == ["proc_external", "proc_external"]
    assert "twice" in instance.reason


@pytest.mark.postgres
def test_a_database_step_frozen_in_its_transaction_is_written_once(freeze_at):
    instance, thaw = freeze_at("inside proc_database", "proc_database")
    assert settles(instance, working=True) == "completed"
    thaw()
    assert effects() == ["proc_database"]


@pytest.mark.postgres
@pytest.mark.usefixtures("separate_commit")
def test_a_worker_frozen_before_its_commit_is_shown_and_holds_up_nothing_else(cluster, database_proxy):
    gate = Gate("inside proc_database").close()
    instance = script.start("proc_database")
    worker = cluster.inline_worker()
    gate.wait()
    commit = database_proxy.hold("before")
    gate.open()
    wait_until(commit.sprung.is_set)
    worker.freeze()

    work_until(FlowInstance.objects.stuck().filter(pk=instance.pk).exists)
    assert settles(script.start("proc_hold"), working=True) == "completed"

    commit.release()
    assert settles(instance, working=True) == "completed"
    assert effects(instance) == ["proc_database"]


@pytest.mark.postgres
def test_an_entry_that_arrives_after_the_takeover_is_refused_whole(cluster, database_proxy):
    gate = Gate("inside proc_idempotent").close()
    instance = script.start("proc_idempotent", "proc_read_only", "wait")
    worker = cluster.inline_worker()
    gate.wait()
    late_entries = database_proxy.hold("before", JOURNAL_WRITE.encode())
    gate.open()
    wait_until(late_entries.sprung.is_set)
    worker.freeze()
    work_until(lambda: "proc_read_only" in steps_called())
    journal = kinds(instance)

    late_entries.release()
    worker.thaw()
    worker.wait_for_log(LOST_LEASE)
    assert [kind for kind in kinds(instance) if kind != "late_result"] == journal
    instance.signal("go")
    assert settles(instance) == "completed"
    assert effects() == ["proc_idempotent"]


def test_a_database_step_that_outlasts_its_timeout_is_rolled_back(cluster):
    gate = Gate("inside proc_timed_database").close()
    instance = script.start("proc_timed_database")
    cluster.inline_worker()
    gate.wait()
    deadline = next(entry.entry.until for entry in instance.journal if entry.kind == "started")
    timed_out = FlowInstance.objects.alias(now=DatabaseNow()).filter(now__gt=deadline + timedelta(seconds=0.5))
    wait_until(timed_out.exists)
    gate.open()
    assert settles(instance) == "completed"
    assert steps_called() == ["proc_timed_database"] * 2
    assert effects() == ["proc_timed_database"]


def test_an_outside_step_that_outlasts_its_timeout_is_settled_by_its_late_result(cluster):
    gate = Gate("before proc_timed_external").close()
    instance = script.start("proc_hold", "proc_timed_external")
    cluster.inline_worker()
    gate.wait()
    assert settles(instance, working=True) == "indeterminate"
    gate.open()
    reaches(instance, "completed")
    assert effects() == ["proc_hold", "proc_timed_external"]


@pytest.mark.parametrize(
    "heartbeat_fails", [False, pytest.param(True, marks=pytest.mark.postgres)], ids=["plain", "a heartbeat fails"]
)
def test_a_healthy_step_that_lasts_three_leases_is_not_taken_over(cluster, request, heartbeat_fails):
    if heartbeat_fails:
        request.getfixturevalue("database_proxy").cut("before", b"step_name = 'proc_external'")
    gate = Gate("inside proc_external").close()
    instance = script.start("proc_external")
    worker = cluster.inline_worker()
    gate.wait()
    scan_for_three_leases(instance)
    gate.open()
    assert settles(instance) == "completed"
    assert "taken_over" not in kinds(instance)
    assert ("heartbeat failed" in worker.log) == heartbeat_fails


@pytest.mark.postgres
def test_a_caller_who_signals_and_keeps_the_transaction_open_costs_no_lease(cluster):
    gate = Gate("inside proc_external").close()
    instance = script.start("proc_external", "wait")
    cluster.inline_worker(), cluster.inline_worker()
    gate.wait()
    with transaction.atomic():
        instance.signal("go")
        wait_until(FlowInstance.objects.filter(step_since__lt=DatabaseNow(-6)).exists)
    gate.open()
    assert settles(instance) == "completed"
    assert "taken_over" not in kinds(instance)


@pytest.mark.sqlite
def test_a_long_writer_that_starves_the_heartbeat_costs_no_attempt(cluster):
    gate = Gate("inside proc_external").close()
    instance = script.start("proc_external", "proc_database")
    cluster.inline_worker(), cluster.inline_worker()
    gate.wait()
    with transaction.atomic():
        wait_until(FlowInstance.objects.filter(due_at__lt=DatabaseNow(-2)).exists)
    wait_until(FlowInstance.objects.filter(due_at__gt=DatabaseNow()).exists)
    gate.open()
    assert settles(instance) == "completed"
    assert steps_called() == ["proc_external", "proc_database"]
    assert "unknown" not in kinds(instance)
