"""Recovery of 10,000 instances whose worker was killed in their second step."""

import signal

from tests.benchmarks.copies import copy_instances
from tests.benchmarks.instances import expect_completed, wait_for_all
from tests.benchmarks.measure import expect, timed
from tests.benchmarks.report import Line, duration, rate

RUN_ONE = "from tests.benchmarks.app.flows import orphan; orphan.run()"


def measure(bench):
    count = bench.size(10_000, 200)
    site = bench.site()
    database = site.database
    site.start_workers()
    site.freeze_workers()
    victim = site.cluster.python("manage.py", "shell", "-c", RUN_ONE, env={"BENCH_DIE": "1"})
    expect("how the first holder ended", victim.wait(), -signal.SIGKILL)
    expired = database.value("UPDATE flowx_instance SET due_at = now() WHERE lease_owner IS NOT NULL RETURNING id")
    copy_instances(database, [expired], count - 1)
    with site.workers_thawed():
        seconds, _ = timed(wait_for_all, database)
    expect_completed(database, 3, count)
    expect("takeovers", database.value("SELECT COUNT(*) FROM flowx_journal WHERE kind = 'taken_over'"), count)
    work = f"{count:,} orphans, from their leases' expiry to completion on 2 worker processes"
    yield Line(work, f"{duration(seconds)}, {rate(seconds / count)}")
