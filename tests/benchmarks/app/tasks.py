"""The project's other Celery tasks."""

import time
from functools import cache

from celery import shared_task
from celery.signals import worker_ready
from django.db import connection, connections

from tests.benchmarks.app import mailbox
from tests.benchmarks.work import act


@worker_ready.connect
def say_ready(**kwargs):
    print("Ready for work")


@cache
def kept_connection():
    return connections.create_connection("default")


@shared_task(ignore_result=True)
def query_once(sent_at, keeps_connection=False):
    with (kept_connection() if keeps_connection else connection).cursor() as cursor:
        cursor.execute("SELECT 1")
    mailbox.post(time.monotonic() - sent_at)


@shared_task(ignore_result=True)
def link(number, steps):
    number = act("do", number)
    if number == steps:
        mailbox.post(number)
    return number
