"""run() and a burst on SQLite, beside the same on PostgreSQL."""

from functools import partial

from tests.benchmarks.contest import run_inline
from tests.benchmarks.measure import medians
from tests.benchmarks.report import against, rate
from tests.benchmarks.rows import burst
from tests.benchmarks.work import Work


def measure(bench):
    sites = {"SQLite": bench.site(sqlite=True), "PostgreSQL": bench.site()}
    drivers = {name: site.driver() for name, site in sites.items()}
    for work in (Work(3), Work(3, fails=True), Work(3, database=True)):
        turns = {name: driver.later(run_inline, work, bench.size(20, 3)) for name, driver in drivers.items()}
        seconds = medians(turns, bench.size(5, 1))
        yield against(f"SQLite: `run()` of {work}", seconds["SQLite"], "PostgreSQL", seconds["PostgreSQL"])
    count = bench.size(300, 30)
    for site in sites.values():
        site.start_workers()
    turns = {name: partial(burst.take_turn, site, drivers[name], count) for name, site in sites.items()}
    seconds = medians(turns, bench.size(3, 1))
    work = f"SQLite: a burst of {count} `start()`s, on 2 worker processes"
    yield against(work, seconds["SQLite"], "PostgreSQL", seconds["PostgreSQL"], show=rate)
