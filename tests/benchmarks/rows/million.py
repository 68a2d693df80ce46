"""Claim, scan, `flowx status`, admin and API lists, with 1,000,000 instances stored."""

import io
from functools import cache

from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from flowx_django.store.database import Database
from flowx_django.worker.scan import scan
from tests.benchmarks.app import flows
from tests.benchmarks.copies import copy_instances
from tests.benchmarks.instances import count_states
from tests.benchmarks.measure import expect, medians, timed
from tests.benchmarks.report import against
from tests.benchmarks.resuming import NO_BROKER, park, time_until_reached, work_one

ADMIN = "/admin/flowx_django/flowinstance/"
API = "/api/instances/"
ORIGINALS = 10


def measure(bench):
    large = bench.size(1_000_000, 20_000)
    small = large // 100
    drivers = {count: fill(bench, count) for count in (small, large)}
    for work, *call in (
        ("A claim, up to the body", time_claim),
        ("The recovery scan", time_scan),
        ("`flowx status`", time_command, "status", "bench.saga"),
        ("`flowx list`", time_command, "list", "bench.parks"),
        ("The admin's list", time_page, ADMIN),
        ("The admin's list of one state", time_page, f"{ADMIN}?state=waiting"),
        ("The API's list", time_page, API),
        ("The API's list of one state", time_page, f"{API}?state=waiting"),
    ):
        seconds = medians({count: driver.later(*call) for count, driver in drivers.items()}, bench.size(15, 2), 3)
        work = f"{work}, with {large:,} instances stored and {large // ORIGINALS:,} of them parked"
        yield against(work, seconds[large], f"with {small:,}", seconds[small], must=2, aim=1.2)


def fill(bench, count):
    site = bench.site(**NO_BROKER)
    driver, tenth = site.driver(), count // ORIGINALS
    copy_instances(site.database, driver(write_originals), count - ORIGINALS, spacing=1)
    expect("states", count_states(site.database), {"completed": 8 * tenth, "compensated": tenth, "waiting": tenth})
    site.database.execute("CHECKPOINT")
    return driver


def write_originals():
    return [*(flows.saga.run(1, False, False).id for _ in range(8)), flows.saga.run(2, True, False).id, park(1)]


def time_claim():
    flows.parks.start(0)
    return time_until_reached()


def time_scan():
    flows.parks.start(0)
    seconds, due = timed(scan, Database())
    expect("queues with work", list(due), [""])
    work_one()
    return seconds


def time_command(name, flow):
    output = io.StringIO()
    seconds, _ = timed(lambda: call_command("flowx", name, stdout=output))
    expect(f"it tells of {flow}", flow in output.getvalue(), True)
    return seconds


@cache
def operator():
    client = Client()
    client.force_login(User.objects.create_superuser("operator"))
    return client


def time_page(url):
    seconds, response = timed(operator().get, url)
    expect("status", response.status_code, 200)
    expect("it lists a page of instances", response.text.count("bench.parks") >= 10, True)
    return seconds
