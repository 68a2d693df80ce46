"""Cheap questions about the stored instances, asked from outside the engine."""

from tests.benchmarks.measure import expect
from tests.support.waiting import wait_until


def any_unfinished(database):
    return database.value(
        "SELECT EXISTS (SELECT 1 FROM flowx_instance WHERE lease_owner IS NULL AND due_at IS NOT NULL) "
        "OR EXISTS (SELECT 1 FROM flowx_instance WHERE lease_owner IS NOT NULL)"
    )


def count_states(database):
    return dict(database.execute("SELECT state, COUNT(*) FROM flowx_instance GROUP BY state").fetchall())


def wait_for_all(database, interval=0.05):
    wait_until(
        lambda: not any_unfinished(database), timeout=500, interval=interval, describe=lambda: count_states(database)
    )


def expect_completed(database, returned, count):
    sql = "SELECT COUNT(*) FROM flowx_instance WHERE state = 'completed' AND returned = %s"
    expect(f"instances that returned {returned}", database.value(sql, [str(returned)]), count)
