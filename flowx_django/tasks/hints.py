"""Publishing hints: in bounded time, and few of them however much work there is."""

import os
import threading
import time
from dataclasses import dataclass
from typing import Any

from celery import Celery, current_app
from kombu import Producer

from flowx_django.conf import config
from flowx_django.telemetry import logger

WORK_TASK = "flowx.work"
SCAN_TASK = "flowx.scan"

# A queue gets this many hints at once, then a steady trickle. The worker that takes one claims all that is due.
BURST = 16
PER_SECOND = 20
TIMEOUT_SECONDS = 1
BACK_OFF_SECONDS = 5
_BOUNDED = {
    "max_retries": 0,
    "socket_timeout": TIMEOUT_SECONDS,
    "socket_connect_timeout": TIMEOUT_SECONDS,
    "read_timeout": TIMEOUT_SECONDS,
    "write_timeout": TIMEOUT_SECONDS,
}


def celery_app() -> Celery:
    app: Celery = current_app._get_current_object()  # type: ignore[attr-defined]
    return app


def celery_queue(app: Celery, queue: str) -> str:
    return queue or config().queue or str(app.conf.task_default_queue)


def stored_queues(app: Celery, name: str) -> list[str]:
    """The values of `FlowInstance.queue` that this Celery queue serves."""
    return ["", name] if name == celery_queue(app, "") else [name]


def broker_url(app: Celery) -> Any:
    return app.conf.broker_write_url or app.conf.broker_url


@dataclass
class _Allowance:
    tokens: float = BURST
    counted_at: float = 0
    owed: bool = False  # a hint was held back, and a timer will send it


class Publisher:
    """Has a broker connection of its own, because Celery's pool and its defaults can block without limit."""

    _connected: tuple[Any, Producer] | None = None

    def __init__(self) -> None:
        self._inherited: list[object] = []
        self.reset()

    def reset(self) -> None:
        self._inherited.append(self._connected)  # after a fork the socket is the parent's, and must never be closed
        self._connected = None
        self._counting, self._sending = threading.Lock(), threading.Lock()
        self._allowances: dict[str, _Allowance] = {}
        self._down: tuple[Any, float] = (None, 0.0)

    def hint(self, app: Celery, queue: str) -> None:
        with self._counting:
            allowance, now = self._allowances.setdefault(queue, _Allowance()), time.monotonic()
            if allowance.owed or not broker_url(app):
                return
            allowance.tokens = min(BURST, allowance.tokens + (now - allowance.counted_at) * PER_SECOND) - 1
            allowance.counted_at = now
            if allowance.tokens < 0:
                allowance.owed = True
                threading.Timer(-allowance.tokens / PER_SECOND, self._send_owed, (app, queue, allowance)).start()
                return
        self.send(app, WORK_TASK, queue)

    def _send_owed(self, app: Celery, queue: str, allowance: _Allowance) -> None:
        allowance.owed = False
        self.send(app, WORK_TASK, queue)

    def send(self, app: Celery, task: str, queue: str) -> None:
        """Never raises: the scan finds whatever a lost hint was about."""
        url = broker_url(app)
        if not url or not self._sending.acquire(timeout=TIMEOUT_SECONDS):
            return
        try:
            if self._down[0] != url or time.monotonic() >= self._down[1]:
                self._publish(app, url, task, queue)
        except Exception as error:
            self._down = url, time.monotonic() + BACK_OFF_SECONDS
            logger.warning(
                "The broker can't be reached (%s). Flows go on once a worker's scan finds them.", type(error).__name__
            )
        finally:
            self._sending.release()

    def _publish(self, app: Celery, url: Any, task: str, queue: str) -> None:
        reused = self._connected is not None and self._connected[0] == url
        began = time.monotonic()
        try:
            if not reused:
                self._disconnect()
                connection = app.connection_for_write(connect_timeout=TIMEOUT_SECONDS, transport_options=_BOUNDED)
                self._connected = url, app.amqp.Producer(connection, auto_declare=False)
            assert self._connected is not None
            app.send_task(
                task,
                (queue, time.time()),
                queue=celery_queue(app, queue),
                producer=self._connected[1],
                retry=False,
                ignore_result=True,
                add_to_parent=False,
            )
        except Exception:
            self._disconnect()
            # A connection that the broker closed while it was idle fails at once, and a new one is worth a try.
            if not reused or time.monotonic() - began > TIMEOUT_SECONDS / 4:
                raise
            self._publish(app, url, task, queue)

    def _disconnect(self) -> None:
        if self._connected:
            producer, self._connected = self._connected[1], None
            producer.connection.collect()  # type: ignore[union-attr]


publisher = Publisher()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=publisher.reset)
