import signal
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from example_project.providers import payments
from example_project.shop.flows import place_order
from flowx_django.management.reminders import Reminders
from flowx_django.models import FlowInstance, InboxMessage
from flowx_django.signals import work_due
from tests.processes.gates import Gate
from tests.support.waiting import wait_until

pytestmark = pytest.mark.django_db


def state_of(instance):
    instance.refresh_from_db()
    return instance.state


def expire_lease(instance):
    FlowInstance.objects.filter(pk=instance.pk).update(
        lease_owner="gone:1", lease_token="0" * 32, state="running", due_at=timezone.now() - timedelta(seconds=5)
    )


@pytest.fixture
def hints():
    queues = []

    def note(queue, **kwargs):
        queues.append(queue)

    work_due.connect(note)
    yield queues
    work_due.disconnect(note)


def test_inline_runs_what_is_due_and_takes_over_expired_leases(cli, ops):
    due, lost = ops.greet.start("a"), ops.greet.start("b")
    expire_lease(lost)
    assert cli.json("recover", "--inline") == {"ran": 2}
    assert (due.result(), lost.result()) == ("hello a", "hello b")
    assert cli("recover", "--inline") == "Nothing is due.\n"


@pytest.mark.parametrize(
    ("arguments", "ran"),
    [
        (["--queue", "mail"], {"mail"}),
        (["--queue", "celery"], {""}),
        (["-Q", "mail, bulk"], {"mail", "bulk"}),
        (["-Q", "bulk", "-Q", "celery"], {"", "bulk"}),
    ],
)
def test_queues_are_named_as_for_celery(cli, ops, arguments, ran):
    for queue in (None, "mail", "bulk"):
        ops.greet.options(queue=queue).start("a")
    assert {row["queue"] for row in cli.json("recover", "--dry-run", *arguments)["instances"]} == ran
    cli("recover", "--inline", *arguments)
    assert set(FlowInstance.objects.filter(state="completed").values_list("queue", flat=True)) == ran


def test_a_scan_hints_due_queues_and_runs_nothing(cli, ops, hints, django_capture_on_commit_callbacks):
    instance = ops.greet.options(queue="mail").start("a")
    ops.greet.options(queue="later", delay=3600).start("b")
    with django_capture_on_commit_callbacks(execute=True):
        printed = cli("recover")
    assert hints == ["mail"]
    assert "Add --inline" in printed
    assert state_of(instance) == "pending"


def test_dry_run_lists_each_kind_of_work_and_only_reads(cli, ops):
    signalled = ops.approval.run()
    signalled.signal("approved")
    InboxMessage.objects.update(delivered=False)
    FlowInstance.objects.update(due_at=None)
    due, lost = ops.greet.start("a"), ops.greet.start("b")
    ops.greet.options(delay=3600).start("not yet")
    expire_lease(lost)
    with CaptureQueriesContext(connection) as queries:
        listed = cli.json("recover", "--dry-run", "--inline")["instances"]
    assert {row["id"]: row["why"] for row in listed} == {
        str(due.id): "due",
        str(lost.id): "lease_expired",
        str(signalled.id): "undelivered_message",
    }
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert "lease expired" in cli("recover", "--dry-run")


def test_dry_run_does_not_loop(cli):
    with pytest.raises(CommandError, match="Leave out --loop"):
        cli("recover", "--dry-run", "--loop")


def test_hints_back_off_to_a_minute_until_the_queue_moves():
    reminders, oldest = Reminders(1), datetime(2027, 1, 1, tzinfo=UTC)
    sent = [second for second in range(250) if reminders.queues_to_hint({"": oldest}, second)]
    assert sent == [0, 1, 3, 7, 15, 31, 63, 123, 183, 243]
    assert reminders.queues_to_hint({"": oldest, "other": oldest}, 250) == ["other"]
    assert reminders.queues_to_hint({"": oldest + timedelta(seconds=1)}, 251) == [""]


def test_a_looping_scan_publishes_to_the_broker(cluster, redis_server, order):
    place_order.start(order)
    scanner = cluster.python("manage.py", "flowx", "recover", "--loop", env={"CELERY_BROKER_URL": redis_server.url})
    wait_until(lambda: redis_server.client.llen("celery") >= 2)
    assert scanner.stop() == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_loop_at_the_next_boundary(cli, cluster, order, settings, tmp_path, number):
    settings.TEST_GATES = cluster.settings["TEST_GATES"] = str(tmp_path)
    gate = Gate("inside charge").close()
    instance = place_order.start(order)
    worker = cluster.inline_worker()
    gate.wait()
    worker.stop(number, wait=False)
    gate.open()
    assert worker.wait() == 0
    instance.refresh_from_db()
    assert instance.lease_owner is None
    assert [(it.name, it.execution_completed) for it in instance.recovery.outcomes] == [
        ("reserve_stock", True),
        ("charge", True),
    ]
    cli("recover", "--inline")
    assert state_of(instance) == "completed"
    assert payments.balance(order.reference) == order.total


@pytest.mark.postgres
def test_the_loop_outlives_a_database_outage(cluster, database_proxy, order):
    worker = cluster.inline_worker()
    first = place_order.start(order)
    wait_until(lambda: state_of(first) == "completed")

    for _ in range(12):
        database_proxy.cut("before", marker=b"")
    worker.wait_for_log("The database failed")
    second = place_order.start(order)
    wait_until(lambda: state_of(second) == "completed", describe=lambda: worker.log)
    worker.wait_for_log("The database is back.")
    assert worker.stop() == 0
