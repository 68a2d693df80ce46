"""Publishing events, and closing their windows into completed flows."""

from datetime import timedelta

from django.utils import timezone

from flowx_django.streams import publish
from tests.benchmarks.app.models import Note
from tests.benchmarks.instances import expect_completed, wait_for_all
from tests.benchmarks.measure import mean_time, medians, timed
from tests.benchmarks.report import Line, against, duration
from tests.support.waiting import wait_until

EVENTS_A_WINDOW = 10


def measure(bench):
    windows = bench.size(500, 20)
    events = windows * EVENTS_A_WINDOW
    site = bench.site()
    driver, database = site.driver(), site.database
    site.start_workers()
    site.freeze_workers()
    seconds = driver(time_publishing, windows)
    yield against("`publish()` of one event", seconds["publish"], "one committed `save()`", seconds["save"])

    def close_and_finish():
        wait_until(lambda: not database.value("SELECT EXISTS (SELECT FROM flowx_stream_event)"), timeout=120)
        wait_for_all(database)

    with site.workers_thawed():
        seconds, _ = timed(close_and_finish)
    expect_completed(database, EVENTS_A_WINDOW, windows)
    work = f"{events:,} events in {windows} closed windows, to completed flows on 2 worker processes"
    yield Line(work, f"{duration(seconds)}, {events / seconds:,.0f} events/s")


def time_publishing(windows):
    past = timezone.now() - timedelta(hours=1)
    contenders = {
        "publish": lambda: (
            timed(lambda: [publish("bench.sales", 1, key=key, at=past) for key in range(windows)])[0] / windows
        ),
        "save": lambda: mean_time(20, lambda: Note(text="x").save())[0],
    }
    return medians(contenders, EVENTS_A_WINDOW, warm_up=0)
