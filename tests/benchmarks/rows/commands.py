"""A journaled command of 3 operations and a write, beside a flow of 3 steps."""

from collections import Counter

from flowx_django.commands import run_command
from tests.benchmarks.app.commands import CountUp
from tests.benchmarks.app.models import Note
from tests.benchmarks.contest import run_inline
from tests.benchmarks.measure import expect, mean_time, medians
from tests.benchmarks.report import against
from tests.benchmarks.work import Work, calls


def measure(bench):
    driver, count = bench.site().driver(), bench.size(30, 3)
    for work, what in ((Work(3), "and a write"), (Work(3, fails=True), "the last failing, and their compensation")):
        turns = {"command": driver.later(time_command, work, count), "flow": driver.later(run_inline, work, count)}
        seconds = medians(turns, bench.size(7, 1))
        yield against(f"A command of 3 operations, {what}", seconds["command"], f"`run()` of {work}", seconds["flow"])


def time_command(work, count):
    calls.clear()
    Note.objects.all().delete()
    seconds, results = mean_time(count, run_command, CountUp(work.steps, work.fails))
    expect("successes", [result.is_success for result in results], [not work.fails] * count)
    expect("operations and compensations", calls, Counter(work.effects * count))
    expect("rows saved", Note.objects.count(), 0 if work.fails else count)
    return seconds
