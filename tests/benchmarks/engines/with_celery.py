"""A chain of plain tasks, for reference. It has no journal, no undos and no stored results."""

import django
from celery import chain

from tests.benchmarks.app import mailbox
from tests.benchmarks.app.tasks import link

django.setup()
_unread = []


def start(work):
    _unread.append(work)
    return chain(link.s(0, work.steps), *(link.s(work.steps) for _ in range(1, work.steps))).delay().id


def is_busy():
    return mailbox.count() < len(_unread)


def outcomes(handles):
    _unread.clear()
    return [mailbox.take() for _ in handles]
