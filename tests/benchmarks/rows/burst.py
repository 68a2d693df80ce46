"""A burst of start()s to completion, through two worker processes."""

from functools import partial

from tests.benchmarks.contest import run_burst
from tests.benchmarks.engines import MODULES
from tests.benchmarks.measure import medians
from tests.benchmarks.report import against_peers, rate
from tests.benchmarks.work import Work

WORK = Work(3)


def measure(bench):
    return compare(bench, bench.size(2_000, 40), MODULES)


def compare(bench, count, engines, delay=0.0, suffix=""):
    turns = {}
    for engine in engines:
        site = bench.site(engine, delay=delay)
        driver = site.driver()
        site.start_workers()
        take_turn(site, driver, 30)
        turns[engine] = partial(take_turn, site, driver, count)
    seconds = medians(turns, bench.size(3, 1), warm_up=0)
    yield against_peers(f"A burst of {count} `start()`s of {WORK}, on 2 worker processes{suffix}", seconds, rate)


def take_turn(site, driver, count):
    with site.workers_thawed():
        return driver(run_burst, WORK, count)
