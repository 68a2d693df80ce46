"""run() of 3 and 10 steps, with a failure and its unwind, and with "database" steps."""

from tests.benchmarks.contest import run_inline
from tests.benchmarks.engines import RIVALS
from tests.benchmarks.measure import medians
from tests.benchmarks.report import against_peers
from tests.benchmarks.work import Work

WORKS = [Work(steps, **kind) for kind in ({}, {"fails": True}, {"database": True}) for steps in (3, 10)]


def measure(bench):
    return compare(bench, steps_a_round=bench.size(300, 10), rounds=bench.size(7, 2))


def compare(bench, steps_a_round, rounds, delay=0.0, suffix=""):
    drivers = {engine: bench.site(engine, delay=delay).driver() for engine in RIVALS}
    for work in WORKS:
        count = steps_a_round // work.steps
        turns = {engine: driver.later(run_inline, work, count) for engine, driver in drivers.items()}
        yield against_peers(f"`run()` of {work}{suffix}", medians(turns, rounds))
