"""One thread a process renews its leases. It starts with the first lease, and ends when there have been none."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connections

from flowx_django.conf import config
from flowx_django.engine.run import log_about
from flowx_django.store import renewals
from flowx_django.store.database import Database, own_connection
from flowx_django.store.lease import Lease

TICK_SECONDS = 0.05
IDLE_TICKS = 100


class Heartbeat:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._leases: set[Lease] = set()
        self._lock = threading.Lock()
        self._running = False

    @contextmanager
    def keeping(self, lease: Lease) -> Iterator[None]:
        # Under a test's transaction no other connection can see the instance, so nobody could take it either.
        if not lease.db.connection.in_atomic_block:
            with self._lock:
                self._leases.add(lease)
                if not self._running:
                    threading.Thread(target=self._run, name="flowx-heartbeat", daemon=True).start()
                    self._running = True
        try:
            yield
        finally:
            with self._lock:
                self._leases.discard(lease)

    def _run(self) -> None:
        alias, idle = Database().alias, 0
        connections[alias] = own_connection(alias)
        while True:
            time.sleep(TICK_SECONDS)
            with self._lock:
                leases = list(self._leases)
                idle = 0 if leases else idle + 1
                if idle > IDLE_TICKS:
                    self._running = False
                    return
            if due := [lease for lease in leases if _needs_beat(lease)]:
                for lease in due:
                    _beat(lease)
                # Beats are seconds apart, so no connection is held, or left to go stale, between them.
                connections.close_all()


def _needs_beat(lease: Lease) -> bool:
    pulse = lease.pulse
    if pulse.stopped or not lease.created or (pulse.in_transaction and not lease.db.postgres):
        return False  # on SQLite, the step's transaction keeps out the heartbeat and any rival alike
    if pulse.overdue():
        return not pulse.surrendered
    interval = min(config().lease_seconds / 3, config().stuck_seconds / 2)
    return time.monotonic() > max(pulse.renewed + interval, pulse.failed + interval / 20)


def _beat(lease: Lease) -> None:
    pulse = lease.pulse
    try:
        db = Database()
        if pulse.overdue():
            renewals.give_up(db, lease.row)
            pulse.surrendered = True
            db.announce(lease.row.queue)
        elif lease.renew(db, skip_locked=True):
            lease.flush_report(db)
        else:
            pulse.failed = time.monotonic()
    except Exception as error:
        first, pulse.failed = pulse.failed < pulse.renewed, time.monotonic()
        level = logging.WARNING if first else logging.DEBUG
        log_about(lease.row, level, f"a heartbeat failed ({type(error).__name__}), and will be tried again.")


heartbeat = Heartbeat()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=heartbeat.reset)
