"""The Celery workers, kept up as a supervisor would, and what can be done to them."""

import os
import signal
import threading
import time
from contextlib import suppress

from tests.support.waiting import wait_until

COUNT = 3
PROCESSES = 2


class Workers:
    def __init__(self, cluster, lease_seconds):
        self._cluster = cluster
        self._lease_seconds = lease_seconds
        self._freezes = []  # when each began and ends, and the worker if all of it is frozen
        self._thaws = []
        self._workers = [self._start() for _ in range(COUNT)]
        for worker in self._workers:
            worker.wait_for_log(" ready.")

    def wait_for_two(self):
        """One to suffer the next fault, and one to take over."""
        wait_until(lambda: len(self.healthy()) >= 2, interval=0.1)

    def healthy(self):
        self._workers = [worker if worker.alive else self._start() for worker in self._workers]
        frozen = [worker for _, ends, worker in self._freezes if ends > time.monotonic()]
        return [worker for worker in self._workers if worker not in frozen and " ready." in worker.log]

    def owner_of(self, pid):
        with suppress(ProcessLookupError):
            group = os.getpgid(pid)
            return next((worker for worker in self._workers if worker.pid == group), None)
        return None

    def kill_process(self, pid):
        self._signal(pid, signal.SIGKILL)

    def freeze_process(self, pid):
        self._signal(pid, signal.SIGSTOP)
        self._thaw_later(lambda: self._signal(pid, signal.SIGCONT), None)

    def freeze(self, worker):
        worker.freeze()
        self._thaw_later(worker.thaw, worker)

    def may_act_on(self, moment):
        """Whether a process that was frozen by this moment has yet to finish what it was doing."""
        now = time.monotonic()
        return any(began <= moment and now < ends + self._lease_seconds for began, ends, _ in self._freezes)

    def wait_for_thaws(self):
        for timer in self._thaws:
            timer.join()

    def _start(self):
        name = f"chaos{len(self._cluster.processes)}@localhost"
        return self._cluster.celery_worker(
            "--hostname", name, pool="prefork", concurrency=PROCESSES, app="tests.chaos.worker", wait=False
        )

    def _signal(self, pid, signum):
        if self.owner_of(pid):  # Once its worker is gone, the id may be someone else's.
            with suppress(ProcessLookupError):
                os.kill(pid, signum)

    def _thaw_later(self, thaw, worker):
        seconds, now = 2.5 * self._lease_seconds, time.monotonic()
        self._freezes.append((now, now + seconds, worker))
        timer = threading.Timer(seconds, thaw)
        timer.daemon = True
        timer.start()
        self._thaws.append(timer)
