"""The overhead of an ephemeral step, and of a whole ephemeral flow."""

from collections import Counter
from functools import partial

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.benchmarks.app.flows import add_one, ephemeral_saga
from tests.benchmarks.measure import expect, mean_time, medians
from tests.benchmarks.report import Line, duration
from tests.benchmarks.work import Work, calls

SHORT, LONG = Work(3), Work(103)


def measure(bench):
    driver = bench.site().driver()
    seconds = driver(time_flows, bench.size(50, 5), bench.size(9, 2))
    queries = driver(count_queries)
    overhead = (seconds["long"] - seconds["short"]) / (LONG.steps - SHORT.steps) - seconds["plain call"]
    figure = f"{duration(overhead)}, {queries} queries"
    holds = overhead <= 20e-6 and not queries
    yield Line("An ephemeral step's overhead", figure, must="20 µs, no query", aim="5 µs", holds=holds)
    yield Line(f"An ephemeral `run()` of {SHORT}", duration(seconds["short"]))


def time_flows(count, rounds):
    return medians(
        {
            "short": partial(time_flow, SHORT, count),
            "long": partial(time_flow, LONG, count),
            "plain call": lambda: mean_time(count * LONG.steps, add_one.function, 0, False)[0],
        },
        rounds,
    )


def time_flow(work, count):
    calls.clear()
    seconds, results = mean_time(count, lambda: ephemeral_saga.run(*work).result())
    expect("results", results, [work.outcome] * count)
    expect("steps", calls, Counter(work.effects * count))
    return seconds


def count_queries():
    with CaptureQueriesContext(connection) as queries:
        time_flow(LONG, 1)
    return len(queries)
