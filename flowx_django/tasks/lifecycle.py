"""What an ordinary `celery worker` does for flowx with no set-up: it scans, and hands instances back when it stops."""

import logging
import mmap
from typing import Any

from celery import bootsteps
from celery.exceptions import SoftTimeLimitExceeded
from celery.signals import worker_init, worker_shutting_down
from celery.worker import state

from flowx_django.conf import config
from flowx_django.context import INTERRUPTIONS
from flowx_django.tasks.hints import SCAN_TASK, WORK_TASK, publisher

# A worker whose processes are all busy sends one scan in this many, so that they don't pile up behind long tasks.
BUSY_TICKS = 10

INTERRUPTIONS.append(SoftTimeLimitExceeded)

# Shared memory, because only the main process hears of a shutdown, and its forked children run the steps.
_stopping = mmap.mmap(-1, 1)


def is_stopping() -> bool:
    return bool(_stopping[0])


class Scanner(bootsteps.StartStopStep):
    """The main process only publishes the scan. It never touches the database, because it forks."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None
    _ticks = 0

    def start(self, parent: Any) -> None:
        self._timer = parent.timer.call_repeatedly(config().scan_seconds, self._tick, (parent,))
        self._tick(parent)

    def stop(self, parent: Any) -> None:
        if self._timer:
            self._timer.cancel()

    shutdown = stop

    def _tick(self, consumer: Any) -> None:
        self._ticks += 1
        busy = len(state.reserved_requests) >= (consumer.pool.num_processes or 1)
        if consumer.task_consumer and not is_stopping() and not (busy and self._ticks % BUSY_TICKS):
            for queue in list(consumer.task_consumer.queues):
                # A broadcast queue is this worker's alone, and no instance is routed to one.
                if not queue.auto_delete:
                    publisher.send(consumer.app, SCAN_TASK, queue.name)


def _is_not_routine(record: logging.LogRecord) -> bool:
    """Celery logs two lines for every task, which for the scan would be two a second."""
    task = getattr(record, "data", None)
    return record.levelno > logging.INFO or not isinstance(task, dict) or task.get("name") not in (SCAN_TASK, WORK_TASK)


@worker_init.connect
def _install(sender: Any, **kwargs: object) -> None:
    _stopping[0] = 0
    sender.app.steps["consumer"].add(Scanner)
    for name in ("celery.app.trace", "celery.worker.strategy"):
        logging.getLogger(name).addFilter(_is_not_routine)


@worker_shutting_down.connect
def _stop(**kwargs: object) -> None:
    _stopping[0] = 1
