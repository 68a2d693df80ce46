"""Workers that can be stopped at any point. Only one thread runs at a time, so they share the test's connection."""

import threading

from django.db import connections

from flowx_django.worker.execution import execute


class Worker(threading.Thread):
    finished = False
    error = None
    wakes_at = 0  # the count of points before which it stays frozen
    was_frozen = False
    is_spared = False  # it acted after others had ruled on its step, and only its own report can tell of that

    def __init__(self, lease):
        super().__init__(daemon=True)
        self.lease = lease
        self.unconfirmed = []  # what its body has seen since its last write
        self._go, self._stopped = threading.Semaphore(0), threading.Semaphore(0)
        self.start()

    def run(self):
        connections[self.lease.db.alias] = self.lease.db.connection
        self._go.acquire()
        try:
            execute(self.lease)
        except BaseException as error:
            self.error = error
        self.finished = True
        self._stopped.release()

    def resume(self):
        """Returns when it has stopped again, or finished."""
        self._go.release()
        self._stopped.acquire()

    def stop(self):
        self._stopped.release()
        self._go.acquire()
