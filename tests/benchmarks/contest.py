"""What runs in each contender's process, and checks its work once the clock has stopped."""

from collections import Counter

from tests.benchmarks import engines
from tests.benchmarks.measure import expect, mean_time, timed
from tests.benchmarks.work import calls
from tests.support.waiting import wait_until


def run_inline(work, count):
    """Seconds a saga."""
    engine, database = engines.current(), engines.observer()
    calls.clear()
    database.execute("DELETE FROM bench_effect")
    seconds, handles = mean_time(count, engine.run, work)
    effects = Counter(work.effects * count)
    expect("outcomes", engine.outcomes(handles), [work.outcome] * count)
    expect("steps and undos", calls, effects)
    written = Counter(database.execute("SELECT kind, number FROM bench_effect"))
    expect("rows written", written, effects if work.database else Counter())
    return seconds


def run_burst(work, count):
    """Seconds a saga, from the first start to the last end."""
    engine = engines.current()

    def burst():
        handles = [engine.start(work) for _ in range(count)]
        wait_until(lambda: not engine.is_busy(), timeout=120, interval=0.02)
        return handles

    calls.clear()
    seconds, handles = timed(burst)
    expect("outcomes", engine.outcomes(handles), [work.outcome] * count)
    expect("steps run by the caller instead of a worker", calls, Counter())
    return seconds / count
