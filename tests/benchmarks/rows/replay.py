"""Claiming and replaying a 20-step journal that the process has not seen before."""

from collections import Counter
from statistics import median

from flowx_django.models import FlowInstance
from tests.benchmarks.app.models import Note
from tests.benchmarks.copies import copy_instances
from tests.benchmarks.instances import expect_completed
from tests.benchmarks.measure import expect, percentile, take_turns, timed
from tests.benchmarks.report import against, duration
from tests.benchmarks.resuming import NO_BROKER, park, time_until_reached
from tests.benchmarks.work import calls

STEPS = 20
WARM_UP = 10


def measure(bench):
    return compare(bench, bench.size(500, 20))


def compare(bench, count, delay=0.0, suffix=""):
    site = bench.site(delay=delay, **NO_BROKER)
    driver, total = site.driver(), WARM_UP + count
    original = driver(park, STEPS)
    copy_instances(site.database, [original], total)
    replays, inserts = (seconds[WARM_UP:] for seconds in driver(time_both, original).values())
    expect_completed(site.database, STEPS, total)
    work, insert = f"Claiming and replaying a {STEPS}-step journal, p99{suffix}", "one committed `save()`, median"
    line = against(work, percentile(replays, 99), insert, median(inserts), must=5, aim=3)
    line.figure += f" (median {duration(median(replays))})"
    line.compared_with += f" (p99 {duration(percentile(inserts, 99))})"
    yield line


def time_both(original):
    parked = list(FlowInstance.objects.exclude(pk=original))

    def resume():
        parked.pop().signal("go")
        return time_until_reached()

    calls.clear()
    seconds = take_turns({"replay": resume, "insert": lambda: timed(Note(text="x").save)[0]}, len(parked))
    expect("steps that ran again", calls, Counter())
    expect("notes", Note.objects.count(), len(seconds["insert"]))
    return seconds
