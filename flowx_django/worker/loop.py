"""Claim, run, claim again: the loop behind the Celery task, `flowx recover --inline` and `run()`."""

import logging
import math
import time
from collections.abc import Callable, Iterable
from functools import partial

from django.db import InterfaceError, OperationalError

from flowx_django.context import is_interruption
from flowx_django.definitions import registry
from flowx_django.engine.run import Run, log_about
from flowx_django.store import claims
from flowx_django.store.database import Database, Statement
from flowx_django.store.lease import Lease
from flowx_django.worker.execution import UnknownHere, execute

# An instance keeps its worker for at least this many times what it cost to resume, so replays stay a small share.
REPLAY_RATIO = 20

_unknown: set[tuple[str, int]] = set()


def _unknown_flows() -> list[tuple[str, int]]:
    return [flow for flow in tuple(_unknown) if registry.find_flow(*flow) is None]


class Shift:
    """One stretch of work in this thread."""

    def __init__(
        self,
        seconds: float = math.inf,
        stopping: Callable[[], bool] = lambda: False,
        on_backlog: Callable[[str], None] | None = None,
        tree: str | None = None,
        claims_ahead: bool = False,
    ) -> None:
        """`on_backlog` is told of a queue where the first claim left more work due. `tree` keeps to one root's.

        With `claims_ahead`, a claim shares the commit that releases the instance before it.
        """
        self.db = Database()
        self.ends = time.monotonic() + seconds
        self.stopping = stopping
        self.on_backlog = on_backlog
        self.tree = tree
        self.claims_ahead = claims_ahead
        self.ran = 0
        self._asked_at = self._claimed_at = self._keep_until = 0.0

    @property
    def is_over(self) -> bool:
        return self.stopping() or time.monotonic() >= self.ends

    def work(self, queues: Iterable[str]) -> int:
        """Run what is due on these queues, in turn, until nothing is or the shift is over. Returns how many ran."""
        before, active = self.ran, list(queues)
        while active and not self.is_over:
            active = [queue for queue in active if not self.is_over and self._run_next(queue, len(active) == 1)]
        return self.ran - before

    def _run_next(self, queue: str, only_queue: bool) -> bool:
        self._claimed_at = time.monotonic()
        look_ahead = self.on_backlog is not None
        lease = self.db.patiently(lambda: claims.claim(self.db, queue, _unknown_flows(), self.tree, look_ahead), 0.2)
        if lease is None:
            return False
        if self.on_backlog:
            on_backlog, self.on_backlog = self.on_backlog, None
            if lease.more_due:
                on_backlog(queue)
        while True:
            if self.claims_ahead and only_queue:
                lease.next_claim = partial(self._next_claim, queue)
            self._run(lease)
            if lease.claimed is None:
                return True
            self._claimed_at = time.monotonic()
            lease = claims.lease_claimed(self.db, lease.claimed)
            lease.pulse.renewed = self._asked_at  # the project's hooks have run since, and may have been slow

    def _next_claim(self, queue: str) -> Statement | None:
        self._asked_at = time.monotonic()
        return None if self.is_over else claims.claim_statement(self.db, queue, _unknown_flows())

    def _run(self, lease: Lease) -> None:
        lease.quiet = self.tree is not None
        try:
            execute(lease, should_yield=self._should_yield)
        except UnknownHere:
            _unknown.add((lease.row.flow_name, lease.row.version))
            return
        except Exception as error:
            if isinstance(error, OperationalError | InterfaceError) or is_interruption(error):
                raise
            # It was abandoned, so it counts as a crash: it can fail like this only a few times before it is blocked.
            log_about(lease.row, logging.ERROR, "the engine failed.", exc_info=True)
        self.ran += 1

    def _should_yield(self, run: Run) -> bool:
        now = time.monotonic()
        if run.attempts_made == 0:
            self._keep_until = now + REPLAY_RATIO * (now - self._claimed_at)
            return self.stopping()
        return self.stopping() or now >= max(self.ends, self._keep_until)
