"""The two tasks, and what sends them."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from celery import Celery, shared_task
from celery.signals import before_task_publish, task_prerun
from django.db import InterfaceError, OperationalError
from django.dispatch import receiver

from flowx_django.context import forbid_in_body
from flowx_django.signals import work_due
from flowx_django.store.database import Database
from flowx_django.tasks.connection import kept_connection
from flowx_django.tasks.hints import SCAN_TASK, WORK_TASK, celery_app, publisher, stored_queues
from flowx_django.tasks.lifecycle import is_stopping
from flowx_django.telemetry import logger
from flowx_django.worker.loop import Shift
from flowx_django.worker.scan import run_due, scan

SLICE_SECONDS = 1

# Stated here so that the project's Celery settings can't change them. Recovery comes from leases, not redelivery.
_task = partial(shared_task, bind=True, ignore_result=True, acks_late=False, track_started=False)

# When this process last left a queue unfinished, and sent a hint to go on with it.
_continued_at: dict[str, float] = {}
_eager = threading.local()


@_task(name=WORK_TASK)
def work(task: Any, queue: str, sent_at: float) -> None:
    # That later hint covers this one. Dropping these keeps a burst from crowding out the project's other tasks.
    if sent_at >= _continued_at.get(queue, 0):
        _work(task.app, lambda: [queue])


@_task(name=SCAN_TASK)
def scan_and_work(task: Any, queue: str, sent_at: float) -> None:
    def due_here() -> list[str]:
        due = scan(Database())
        return [
            name for name in stored_queues(task.app, queue) if name in due and sent_at >= _continued_at.get(name, 0)
        ]

    _work(task.app, due_here)


def _work(app: Celery, find_queues: Callable[[], list[str]]) -> None:
    try:
        with kept_connection():
            queues = find_queues()
            shift = Shift(
                SLICE_SECONDS, is_stopping, on_backlog=partial(publisher.send, app, WORK_TASK), claims_ahead=True
            )
            shift.work(queues)
    except (OperationalError, InterfaceError) as error:
        logger.warning("The journal's database failed (%s). The next scan tries again.", type(error).__name__)
        return
    if shift.is_over:
        for queue in queues:
            _continued_at[queue] = time.time()
            publisher.send(app, WORK_TASK, queue)


@receiver(work_due)
def _hint(queue: str, **kwargs: object) -> None:
    app = celery_app()
    if not app.conf.task_always_eager:
        publisher.hint(app, queue)
    elif not getattr(_eager, "working", False):
        _eager.working = True
        try:
            run_due()
        finally:
            _eager.working = False


@before_task_publish.connect
@task_prerun.connect
def _guard_body(**kwargs: object) -> None:
    forbid_in_body("sends a Celery task")
