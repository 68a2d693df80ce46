"""How a worker tells the benchmark something at once: a list in the broker's Redis."""

import json
from functools import cache

import redis
from django.conf import settings

from tests.benchmarks.measure import NotDone


@cache
def _client():
    return redis.Redis.from_url(settings.CELERY_BROKER_URL, socket_timeout=None)


def post(value):
    _client().rpush("mailbox", json.dumps(value))


def take(timeout=60):
    found = _client().blpop("mailbox", timeout)
    if found is None:
        raise NotDone(f"no worker answered in {timeout} s")
    return json.loads(found[1])


def count():
    return _client().llen("mailbox")
