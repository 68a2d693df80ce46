"""A worker's memory over 100,000 flows."""

import psutil

from tests.benchmarks import engines
from tests.benchmarks.copies import copy_instances
from tests.benchmarks.instances import count_states, wait_for_all
from tests.benchmarks.measure import expect, timed
from tests.benchmarks.report import Line, rate
from tests.benchmarks.work import Work

MIX = [Work(1)] * 18 + [Work(1, database=True), Work(2, fails=True)]
MOST_GROWTH = 0.03


def measure(bench):
    total = bench.size(100_000, 1_000)
    early = total // 10
    site = bench.site()
    driver = site.driver()
    site.start_workers()
    site.freeze_workers()
    main = psutil.Process(site.workers[0].pid)
    processes = [main, *main.children()]

    def work_off(count):
        copy_instances(site.database, driver(start_mix), count - len(MIX))
        with site.workers_thawed():
            seconds, _ = timed(wait_for_all, site.database, 0.25)
        return seconds / count, [process.memory_info().rss / 2**20 for process in processes]

    _, before = work_off(early)
    seconds, after = work_off(total - early)
    failing = total // len(MIX)
    expect("states", count_states(site.database), {"completed": total - failing, "compensated": failing})
    then, now = max(zip(before, after, strict=True), key=lambda sizes: sizes[1] / sizes[0])
    yield Line(
        f"Memory after {total:,} flows, in whichever process of a 2-process worker grew most",
        f"{now:.1f} MiB",
        f"after {early:,}: {then:.1f} MiB",
        f"{now / then:.3f}x the size",
        f"flat: within {1 + MOST_GROWTH}x",
        holds=now / then <= 1 + MOST_GROWTH,
    )
    yield Line(f"Working off that backlog of {total - early:,} flows, most of one step", rate(seconds))


def start_mix():
    return [engines.current().start(work) for work in MIX]
