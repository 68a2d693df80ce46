"""The headline rows again, with 1 ms added to each round trip to the database."""

from django.db import connection

from tests.benchmarks.engines import RIVALS, observer
from tests.benchmarks.measure import medians, timed
from tests.benchmarks.report import Line, duration
from tests.benchmarks.rows import burst, inline, latency, replay

SLOW = {"delay": 0.001, "suffix": ", +1 ms"}


def measure(bench):
    seconds = bench.site(delay=SLOW["delay"]).driver()(time_round_trips)
    yield Line(
        "A round trip through the proxy that adds 1 ms",
        duration(seconds["proxied"]),
        f"direct: {duration(seconds['direct'])}",
    )
    for lines in (
        inline.compare(bench, bench.size(20, 10), bench.size(5, 1), **SLOW),
        burst.compare(bench, bench.size(600, 30), RIVALS, **SLOW),
        latency.compare(bench, bench.size(21, 3), **SLOW),
        replay.compare(bench, bench.size(300, 10), **SLOW),
    ):
        with bench.part():
            yield from lines


def time_round_trips():
    with connection.cursor() as cursor:
        ends = {"proxied": cursor, "direct": observer()}
        return medians({name: lambda end=end: timed(end.execute, "SELECT 1")[0] for name, end in ends.items()}, 100)
