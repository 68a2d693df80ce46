"""Finding instances, on the database that the engine writes to."""

from typing import Any, Self

from django.db import models, router
from django.db.models import Q
from django.db.models.expressions import RawSQL

from flowx_django.clock import DatabaseNow
from flowx_django.conf import config
from flowx_django.states import State

PAYLOAD_FIELDS = ("arguments", "returned", "error", "context")

LEASED = Q(lease_owner__isnull=False)
UNLEASED = Q(lease_owner__isnull=True)

# The queues that have anything timed, by one probe of the due index each, however many instances are parked.
_TIMED = "FROM flowx_instance WHERE lease_owner IS NULL AND due_at IS NOT NULL"
QUEUES_SQL = (
    f"WITH RECURSIVE queues (name) AS (SELECT MIN(queue) {_TIMED} "
    f"UNION ALL SELECT (SELECT MIN(queue) {_TIMED} AND queue > name) FROM queues WHERE name IS NOT NULL) "
    "SELECT name FROM queues WHERE name IS NOT NULL"
)


class PrimaryQuerySet(models.QuerySet[Any]):
    """Reads where the engine writes, because a replica's view of a flow is not one to act on."""

    @property
    def db(self) -> str:
        return self._db or router.db_for_write(self.model)  # type: ignore[attr-defined]


class FlowInstanceQuerySet(PrimaryQuerySet):
    def stuck(self, most_overdue: int | None = None) -> Self:
        """Blocked, compensation failed, due for too long with no taker, or in one step for too long.

        `most_overdue` bounds the one part that an outage makes large.
        """
        long_ago = DatabaseNow(-config().stuck_seconds)
        everything = self.model._base_manager.values("pk")
        overdue = everything.filter(UNLEASED, queue__in=RawSQL(QUEUES_SQL, ()), due_at__lt=long_ago)
        if most_overdue is not None:
            overdue = everything.filter(pk__in=overdue.order_by("queue", "due_at")[:most_overdue])
        # A union, so that each part uses its own small index however the result is sorted or cut.
        stuck = everything.filter(state__in=[State.BLOCKED, State.COMPENSATION_FAILED]).union(
            overdue,
            everything.filter(LEASED, Q(due_at__lt=long_ago) | Q(step_since__lt=long_ago) | ~Q(reason="")),
            all=True,
        )
        return self.filter(pk__in=stuck)

    def compensating(self) -> Self:
        return self.filter(state=State.COMPENSATING)

    def indeterminate(self) -> Self:
        return self.filter(state=State.INDETERMINATE)

    def without_payloads(self) -> Self:
        return self.defer(*PAYLOAD_FIELDS)
