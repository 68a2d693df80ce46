"""A lone start() to its first step, and a signal to the next step, on idle workers."""

import time
from functools import partial

from tests.benchmarks.app import mailbox
from tests.benchmarks.app.flows import on_signal, on_start
from tests.benchmarks.app.tasks import query_once
from tests.benchmarks.measure import expect, medians
from tests.benchmarks.report import against

IDLE_SECONDS = 0.04


def measure(bench):
    return compare(bench, bench.size(31, 5))


def compare(bench, rounds, delay=0.0, suffix=""):
    site = bench.site(delay=delay)
    driver = site.driver()
    site.start_workers()
    seconds = driver(time_all, rounds)
    plain, kept = "a plain Celery task with one query", "that task on a connection that it keeps"
    for name, work in (("start", "A lone `start()` to its first step"), ("signal", "A signal to the next step")):
        line = against(work + suffix, seconds[name], plain, seconds["task"], must=2, aim=1.2)
        stricter = against(work, seconds[name], kept, seconds["task, connected"])
        line.compared_with += f"; {stricter.compared_with}"
        line.ratio += f"; {stricter.ratio}"
        yield line


def time_all(rounds):
    contenders = {
        "start": partial(delay_of, on_start.start),
        "signal": time_signal,
        "task": partial(delay_of, query_once.delay),
        "task, connected": partial(delay_of, partial(query_once.delay, keeps_connection=True)),
    }
    return medians(contenders, rounds, warm_up=4)


def delay_of(send):
    time.sleep(IDLE_SECONDS)
    send(time.monotonic())
    return mailbox.take()


def time_signal():
    instance = on_signal.run()
    expect("state", instance.state, "waiting")
    return delay_of(partial(instance.signal, "go"))
