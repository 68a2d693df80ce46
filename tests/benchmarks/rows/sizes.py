"""A 10,000-step flow, a 5,000-way gather, 1,000 waits and 1 MB payloads, beside a tenth of each."""

import base64
import random
from statistics import median

from tests.benchmarks.app import flows
from tests.benchmarks.engines import observer
from tests.benchmarks.instances import wait_for_all
from tests.benchmarks.measure import expect, mean_time, timed
from tests.benchmarks.report import against
from tests.benchmarks.resuming import NO_BROKER, work_one


def measure(bench):
    with bench.part():
        site = bench.site()
        driver = site.driver()
        site.start_workers()
        yield compare(driver, "A flow of {:,} steps on workers, a step", time_steps, bench.size(10_000, 300))
        yield compare(driver, "A {:,}-way `gather` on workers, a branch", time_gather, bench.size(5_000, 200))
    driver = bench.site(**NO_BROKER).driver()
    yield compare(driver, "A loop of {:,} waits that each park, a wait", time_waits, bench.size(1_000, 100))
    yield compare(driver, "Payloads of {:,} kB through 3 steps, a kB", time_payloads, bench.size(1_000, 200))


def compare(driver, work, function, size):
    """The first run warms up, and the long one has short ones on both sides of it."""
    tenth = size // 10
    _, before, large, *after = [driver(function, items) / items for items in (tenth, tenth, size, tenth, tenth)]
    return against(work.format(size), large, f"at {tenth:,}", median([before, *after]), must=2, aim=1.2)


def time_on_workers(flow, size, *args):
    def finish():
        instance = flow.start(size, *args)
        wait_for_all(observer(), interval=0.02)
        return instance

    seconds, instance = timed(finish)
    expect("result", instance.result(), size)
    return seconds


def time_steps(steps):
    return time_on_workers(flows.saga, steps, False, False)


def time_gather(width):
    return time_on_workers(flows.wide, width)


def time_waits(count):
    instance = flows.waits.run(count)

    def wake():
        instance.signal("go", 1)
        work_one()

    seconds, _ = mean_time(count, wake)
    expect("result", instance.result(), count)
    return seconds * count


def time_payloads(kilobytes):
    text = base64.b64encode(random.randbytes(kilobytes * 750)).decode()
    seconds, instances = mean_time(5, flows.carries.run, text)
    expect("results", {instance.result() for instance in instances}, {text[::-1]})
    return seconds
