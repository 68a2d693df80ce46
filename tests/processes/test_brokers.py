"""A message is only a hint: a broker that fails, forgets or repeats changes nothing but latency."""

import json
import time
from base64 import b64decode
from datetime import timedelta

import pytest
from django.db import transaction

from example_project import celery_app
from flowx_django.models import FlowInstance
from flowx_django.tasks.hints import BURST, PER_SECOND, SCAN_TASK, WORK_TASK
from tests.processes.gates import Gate
from tests.processes.outcomes import reaches, settles
from tests.processes.sagas import effects, script, secret
from tests.processes.watching import steps_called
from tests.support.proxy import Proxy
from tests.support.servers import HOST
from tests.support.waiting import wait_until

STEPS = ["proc_database", "proc_external", "proc_idempotent"]


@pytest.fixture
def broker(redis_server, monkeypatch):
    """Redis, on either database."""
    monkeypatch.setenv("CELERY_BROKER_URL", redis_server.url)


def start_before_another_hook():
    hooks = []
    with transaction.atomic():
        instance = script.start(*STEPS)
        transaction.on_commit(lambda: hooks.append("ran"))
    assert hooks == ["ran"]
    return instance


def test_a_start_outlives_a_broker_that_refuses(cluster, broker, redis_server, caplog):
    redis_server.crash()
    instance = start_before_another_hook()
    wait_until(lambda: "broker can't be reached" in caplog.text)

    redis_server.start()
    cluster.celery_worker()
    assert settles(instance) == "completed"


@pytest.mark.parametrize("connected", [False, True], ids=["from the start", "once connected"])
def test_a_start_outlives_a_broker_that_never_answers(cluster, redis_server, monkeypatch, caplog, connected):
    with Proxy(redis_server.port) as proxy:
        monkeypatch.setenv("CELERY_BROKER_URL", f"redis://{HOST}:{proxy.port}/0")
        if connected:
            script.start()
            wait_until(lambda: redis_server.client.llen("celery"))
        proxy.silent = True
        instance = start_before_another_hook()
        wait_until(lambda: "broker can't be reached" in caplog.text)

    cluster.celery_worker(env={"CELERY_BROKER_URL": redis_server.url})
    assert settles(instance) == "completed"


@pytest.mark.parametrize("pool", ["prefork", "threads"])
def test_a_worker_scans_again_after_the_broker_restarts(cluster, broker, redis_server, monkeypatch, pool):
    worker = cluster.celery_worker(pool=pool, settings={"FLOWX": {"SCAN_SECONDS": 1}})
    instance = script.start("proc_external", "wait", "proc_database")
    reaches(instance, "waiting")

    def frozen_while_idle():
        worker.freeze()
        if redis_server.client.exists("celery", "unacked"):
            return worker.thaw()
        return True

    # Celery 5.7.0 itself exits if it can't reach Redis to hand back a message that it holds.
    wait_until(frozen_while_idle)
    redis_server.restart()
    worker.thaw()
    monkeypatch.delenv("CELERY_BROKER_URL")
    instance.signal("go")
    assert settles(instance) == "completed"
    assert effects() == ["proc_database", "proc_external"]


def flush(redis_server):
    redis_server.client.flushall()


def repeat_hints(redis_server):
    for task in [WORK_TASK, SCAN_TASK] * 5:
        queue = "" if task == WORK_TASK else "celery"
        # On a connection of its own: the app's pool would remember this test's broker.
        with celery_app.connection_for_write() as connection:
            celery_app.send_task(task, (queue, time.time()), producer=celery_app.amqp.Producer(connection))


@pytest.mark.parametrize("meddle", [flush, repeat_hints])
def test_meddling_at_every_boundary_repeats_no_step_and_hurries_no_timer(cluster, broker, redis_server, meddle):
    gates = [Gate(f"{moment} {name}").close() for name in STEPS for moment in ("before", "inside")]
    instance = script.start(*STEPS, "nap", "wait", "proc_hold")
    meddle(redis_server)
    cluster.celery_worker(pool="prefork", concurrency=2)
    for gate in gates:
        gate.wait()
        meddle(redis_server)
        gate.open()
    instance.signal("go")
    wait_until(lambda: meddle(redis_server) or "proc_hold" in steps_called(), interval=0.3)

    assert settles(instance) == "completed"
    assert steps_called() == [*STEPS, "proc_hold"]
    started = {entry.name: entry.created_at for entry in instance.journal if entry.kind == "started"}
    assert started["proc_hold"] - started["proc_idempotent"] >= timedelta(seconds=2)


def test_messages_do_not_pile_up_while_no_worker_runs(cluster, broker, redis_server):
    began = time.monotonic()
    with transaction.atomic():
        for _ in range(1000):
            script.start()
    wait_until(lambda: redis_server.client.llen("celery"))
    assert redis_server.client.llen("celery") <= min(BURST + 1 + PER_SECOND * (time.monotonic() - began), 500)

    cluster.celery_worker()
    wait_until(lambda: not FlowInstance.objects.exclude(state="completed").exists(), interval=0.2)


def test_a_token_reaches_neither_the_broker_nor_the_log(cluster, broker, redis_server):
    instance = secret.start("sk-live-4242")
    messages = wait_until(lambda: redis_server.client.lrange("celery", 0, -1))
    worker = cluster.celery_worker("--loglevel", "DEBUG")
    worker.wait_for_log("The provider rejected")
    bodies = [b64decode(json.loads(message)["body"]) for message in messages]
    assert b"sk-live" not in b"".join(messages + bodies)
    assert "sk-live" not in worker.log
    assert str(instance.pk) in worker.log
