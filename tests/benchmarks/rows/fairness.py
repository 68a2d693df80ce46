"""How long another Celery task waits while the workers are busy with a burst."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.benchmarks.app import mailbox
from tests.benchmarks.app.tasks import query_once
from tests.benchmarks.contest import run_burst
from tests.benchmarks.report import Line, duration
from tests.benchmarks.work import Work

EVERY_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 3


def measure(bench):
    count = bench.size(5_000, 400)
    site = bench.site()
    driver = site.driver()
    site.start_workers()
    seconds, waits = driver(interject, count)
    yield Line(
        f"Another Celery task's wait on the same queue, during a burst of {count:,} flows",
        f"median {duration(median(waits))}, longest {duration(max(waits))} of {len(waits)}",
        f"the burst: {duration(seconds)}",
        must=f"a turn within {LONGEST_WAIT_SECONDS} s",
        holds=max(waits) <= LONGEST_WAIT_SECONDS,
    )


def interject(count):
    with ThreadPoolExecutor(1) as thread:
        burst, sent = thread.submit(run_burst, Work(3), count), 0
        while not burst.done():
            query_once.delay(time.monotonic())
            sent += 1
            time.sleep(EVERY_SECONDS)
    return burst.result() * count, [mailbox.take() for _ in range(sent)]
