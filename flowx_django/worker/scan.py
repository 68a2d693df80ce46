"""The recovery scan: whatever a crash or a lost message left behind becomes ordinary due work."""

import time
from collections.abc import Callable, Collection
from datetime import datetime

from flowx_django.store import claims, inbox
from flowx_django.store.database import Database
from flowx_django.telemetry import logger
from flowx_django.worker.loop import Shift

# After an outage or a long SQLite writer, healthy workers' leases have expired too. They get this long to renew.
GRACE_SECONDS = 0.4

# Other work of the scan, such as closing stream windows and pruning.
chores: list[Callable[[], object]] = []


def scan(db: Database, grace: float = GRACE_SECONDS) -> dict[str, datetime]:
    """Returns each queue that has work due, with when its oldest became due."""
    if db.patiently(lambda: claims.any_expired(db), seconds=0.2):
        db.patiently(db.take_write_lock, seconds=0)
        began = time.monotonic()
        time.sleep(grace)
        db.patiently(lambda: claims.revoke_expired(db, time.monotonic() - began if grace else 0), seconds=0)
    inbox.deliver(db)
    for chore in chores:
        try:
            chore()
        except Exception:
            logger.exception("A chore of the recovery scan failed.")
    return claims.due_queues(db)


def run_due(
    queues: Collection[str] | None = None, stopping: Callable[[], bool] = lambda: False, grace: float = GRACE_SECONDS
) -> int:
    """Scan and work in this thread until nothing is due. Returns how many times an instance was run."""
    total = 0
    while not stopping():
        due = scan(Database(), grace)
        shift = Shift(seconds=1, stopping=stopping)
        if not shift.work(queue for queue in due if queues is None or queue in queues):
            break
        total += shift.ran
    return total
