"""Doing a worker's job in the caller's process, where it can be timed from the inside."""

import time

from flowx_django.worker.loop import Shift
from tests.benchmarks.app import flows
from tests.benchmarks.measure import expect

NO_BROKER = {"CELERY_BROKER_URL": ""}


def work_one():
    expect("instances that were due", Shift().work([""]), 1)


def time_until_reached():
    """Seconds from asking for work until the body of the one due `parks` instance is past its steps."""
    flows.reached.clear()
    began = time.perf_counter()
    work_one()
    return flows.reached[0] - began


def park(steps):
    instance = flows.parks.run(steps)
    expect("state", instance.state, "waiting")
    return instance.id
