"""Whether 100 slow steps spread over all worker processes."""

import math
from collections import Counter

from django.db import transaction

from tests.benchmarks.app.flows import slow, slow_side_by_side
from tests.benchmarks.measure import expect, timed
from tests.benchmarks.report import against, duration

STEPS = 100
PROCESSES = 8


def measure(bench):
    pause = bench.size(0.25, 0.05)
    site = bench.site()
    driver = site.driver()
    site.start_workers(PROCESSES)
    driver(time_steps, as_flows, 0.01)
    even = math.ceil(STEPS / PROCESSES) * pause
    for start, how in ((as_flows, "as flows started in one transaction"), (as_branches, "in one `gather`")):
        seconds, shares = driver(time_steps, start, pause)
        work = f"{STEPS} steps of {duration(pause)} {how}, on {PROCESSES} worker processes"
        line = against(work, seconds, "an even spread", even)
        line.figure += f"; {len(shares)} processes took {min(shares)} to {max(shares)} each"
        line.must, line.holds = "every process", len(shares) == PROCESSES
        yield line


def as_flows(pause):
    with transaction.atomic():
        return [slow.start(pause) for _ in range(STEPS)]


def as_branches(pause):
    return [slow_side_by_side.start(STEPS, pause)]


def time_steps(start, pause):
    seconds, pids = timed(lambda: [pid for instance in start(pause) for pid in instance.result(timeout=120)])
    expect("steps", len(pids), STEPS)
    return seconds, list(Counter(pids).values())
