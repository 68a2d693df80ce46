"""What one flow costs PostgreSQL, and what bare commits would."""

from functools import partial

import psutil
from django.db import connection

from flowx_django.worker.loop import Shift
from tests.benchmarks.app import flows
from tests.benchmarks.contest import run_inline
from tests.benchmarks.engines import observer
from tests.benchmarks.instances import expect_completed
from tests.benchmarks.measure import mean_time, medians
from tests.benchmarks.report import Line, against, duration
from tests.benchmarks.resuming import NO_BROKER
from tests.benchmarks.work import WRITE_EFFECT, Work

COUNTERS = (
    "SELECT txid_snapshot_xmax(txid_current_snapshot()), pg_current_wal_lsn() - '0/0', "
    "pg_total_relation_size('flowx_instance') + pg_total_relation_size('flowx_journal')"
)


def measure(bench):
    driver = bench.site(**NO_BROKER).driver()
    for steps in (3, 10):
        commits, logged, stored, seconds = driver(cost_of_a_flow, Work(steps), bench.size(5_000, 100))
        yield Line(
            f"`start()` and a worker's run of {Work(steps)}, to the server",
            f"{commits:.1f} commits, {duration(seconds)} of CPU, {logged / 1e3:.1f} kB of WAL, "
            f"{stored / 1e3:.1f} kB stored",
        )
    for work, commits in ((Work(10), 11), (Work(3, fails=True), 6)):
        turns = {"flow": driver.later(run_inline, work, 50), "bare": driver.later(time_bare_commits, commits)}
        seconds = medians(turns, bench.size(9, 1))
        yield against(f"`run()` of {work}", seconds["flow"], f"{commits} bare `INSERT`s", seconds["bare"])


def cost_of_a_flow(work, count):
    connection.ensure_connection()
    backend = psutil.Process(connection.connection.info.backend_pid)

    def counters():
        return [*map(float, observer().execute(COUNTERS).fetchone()), sum(backend.cpu_times()[:2])]

    before = counters()
    for _ in range(count):
        flows.saga.start(*work)
    Shift(claims_ahead=True).work([""])
    after = counters()
    expect_completed(observer(), work.outcome, count)
    return [(end - start) / count for start, end in zip(before, after, strict=True)]


def time_bare_commits(commits):
    """Two columns, no index, and psycopg alone."""
    seconds, _ = mean_time(50 * commits, partial(observer().execute, WRITE_EFFECT, ("bare", 0)))
    return seconds * commits
