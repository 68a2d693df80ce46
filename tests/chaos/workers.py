"""The Celery workers, kept up as a supervisor would, and what can be done to them."""

import os
import signal
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from tests.support.waiting import wait_until

COUNT = 3
PROCESSES = 2


class Freeze(NamedTuple):
    began: float
    ends: float
    worker: object
    processes: int


class Workers:
    def __init__(self, cluster, lease_seconds):
        self._cluster = cluster
        self._lease_seconds = lease_seconds
        self._freezes = []
        self._thaws = []
        self._workers = [self._start() for _ in range(COUNT)]
        for worker in self._workers:
            worker.wait_for_log(" ready.")

    def wait_for_a_spare(self):
        """Until a process would be left to take over, even if the next fault took a whole worker."""
        wait_until(lambda: sum(map(self._running_processes, self.healthy())) > PROCESSES, interval=0.1)

    def replace_the_dead(self):
        """Besides those that are killed, a Celery worker can exit by itself when its broker goes away."""
        self._workers = [worker if worker.alive else self._start() for worker in self._workers]

    def count_own_exits(self):
        return sum(not worker.alive and worker.wait() != -signal.SIGKILL for worker in self._cluster.processes)

    def healthy(self):
        return [
            worker
            for worker in self._workers
            if worker.alive and self._running_processes(worker) > 0 and " ready." in worker.log
        ]

    def owner_of(self, pid):
        with suppress(ProcessLookupError):
            group = os.getpgid(pid)
            return next((worker for worker in self._workers if worker.pid == group), None)
        return None

    def kill_all(self):
        for worker in self._workers:
            worker.kill()

    def kill_process(self, pid):
        self._signal(pid, signal.SIGKILL)

    def freeze_process(self, pid):
        self._signal(pid, signal.SIGSTOP)
        self._thaw_later(lambda: self._signal(pid, signal.SIGCONT), self.owner_of(pid), 1)

    def freeze(self, worker):
        worker.freeze()
        self._thaw_later(worker.thaw, worker, PROCESSES)

    def may_act_on(self, moment):
        """Whether a process that was frozen by this moment has yet to finish what it was doing."""
        now = time.monotonic()
        return any(freeze.began <= moment and now < freeze.ends + self._lease_seconds for freeze in self._freezes)

    def wait_for_thaws(self):
        for timer in self._thaws:
            timer.join()

    def _running_processes(self, worker):
        now = time.monotonic()
        return PROCESSES - sum(each.processes for each in self._freezes if each.worker is worker and each.ends > now)

    def _start(self):
        name = f"chaos{len(self._cluster.processes)}@localhost"
        return self._cluster.celery_worker(
            "--hostname", name, pool="prefork", concurrency=PROCESSES, app="tests.chaos.worker", wait=False
        )

    def _signal(self, pid, signum):
        if self.owner_of(pid):  # Once its worker is gone, the id may be someone else's.
            with suppress(ProcessLookupError):
                os.kill(pid, signum)

    def _thaw_later(self, thaw, worker, processes):
        seconds, now = 2.5 * self._lease_seconds, time.monotonic()
        self._freezes.append(Freeze(now, now + seconds, worker, processes))
        timer = threading.Timer(seconds, thaw)
        timer.daemon = True
        timer.start()
        self._thaws.append(timer)
