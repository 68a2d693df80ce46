"""The overview. It reads a bounded number of rows, however many are stored."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from flowx_django.definitions import registry
from flowx_django.models import LEASED, UNLEASED, FlowInstance
from flowx_django.reports import listing
from flowx_django.reports.listing import MOST_COUNTED, Count
from flowx_django.reports.reasons import patience, queue_title, span
from flowx_django.states import ENDED, State
from flowx_django.store import claims
from flowx_django.store.database import Database

DAY = timedelta(days=1)
PERIODS = 24
MOST_OUTCOMES = 10_000
MOST_QUEUES = 10
END_STATES = tuple(state.value for state in State if state in ENDED)


class Group(msgspec.Struct):
    count: Count
    oldest: datetime | None  # when the oldest of them was started


class Backlog(msgspec.Struct):
    """Work on one queue that has been due for longer than a takeover takes."""

    queue: str  # empty for the default queue
    count: Count
    since: datetime
    cause: str  # "no_worker", "busy" or "no_code"
    message: str


class FlowOutcomes(msgspec.Struct):
    flow: str
    total: int
    states: dict[str, int]  # every end state


class Period(msgspec.Struct):
    start: datetime
    completed: int = 0
    other: int = 0


class Outcomes(msgspec.Struct):
    since: datetime  # a day ago or, if `capped`, when the earliest that was counted ended
    capped: bool
    flows: list[FlowOutcomes]
    periods: list[Period]


class Overview(msgspec.Struct):
    now: datetime
    healthy: bool  # nothing is stuck, indeterminate or left untaken
    stuck: Group
    compensating: Group
    indeterminate: Group
    paused: Group
    backlogs: list[Backlog]
    outcomes: Outcomes


def overview() -> Overview:
    now = listing.now()
    stuck, compensating, indeterminate = (_group(view=view) for view in listing.VIEWS)
    untaken = backlogs(now)
    healthy = not (stuck.count or indeterminate.count or untaken)
    return Overview(now, healthy, stuck, compensating, indeterminate, _group(State.PAUSED), untaken, _outcomes(now))


def backlogs(now: datetime) -> list[Backlog]:
    limit = now - patience()
    late = {queue: since for queue, since in claims.due_queues(Database()).items() if since < limit}
    # With no worker left to scan, a dead worker's leases stay as they are. There are only as many as it had slots.
    held = FlowInstance.objects.filter(LEASED).order_by("due_at")
    leases: list[Any] = list(held.values_list("queue", "due_at")[:MOST_COUNTED])
    expired = Counter(queue for queue, until in leases if until < limit)
    for queue, until in leases:
        if until < late.get(queue, limit):
            late[queue] = until
    busy = {queue for queue, until in leases if until > now}
    return [
        _backlog(queue, late[queue], now, expired[queue], queue in busy)
        for queue in sorted(late, key=late.__getitem__)[:MOST_QUEUES]
    ]


def _group(*states: State, view: str | None = None) -> Group:
    found = listing.find(view=view, states=states, brief=True).order_by("created_at")
    started = list(found.values_list("created_at", flat=True)[: MOST_COUNTED + 1])
    return Group(Count.of(len(started)), started[0] if started else None)


def _backlog(queue: str, since: datetime, now: datetime, expired: int, busy: bool) -> Backlog:
    due = FlowInstance.objects.filter(UNLEASED, queue=queue, due_at__lt=now - patience()).order_by("due_at")
    rows = list(due.values_list("flow_name", "version", "needs_code", "reason")[: MOST_COUNTED + 1])
    # A worker marks the first instance of a flow that it lacks, and passes over the rest.
    refused = {(name, version) for name, version, _needs, reason in rows if reason.startswith(claims.NO_CODE)}
    wanted = {(name, version) for name, version, _needs, _reason in rows} - refused
    runnable = any(not row[2] for row in rows) or any(registry.find_flow(*flow) for flow in wanted)
    if not (expired or runnable):
        cause, advice = "no_code", _("Its flow's code is missing. Deploy that, or unwind it.")
    elif busy:
        cause, advice = "busy", _("Its workers are all busy. Look for hung steps, or add workers.")
    else:
        cause, advice = "no_worker", _("No worker is taking work from it. Check that one is running, on this queue.")
    fact = _("Work on %(queue)s has been due for %(age)s.") % {"queue": queue_title(queue), "age": span(now - since)}
    return Backlog(queue, Count.of(len(rows) + expired), since, cause, f"{fact} {advice}")


def _outcomes(now: datetime) -> Outcomes:
    latest = FlowInstance.objects.filter(ended_at__gt=now - DAY, ended_at__lte=now).order_by("-ended_at")
    rows: list[Any] = list(latest.values_list("flow_name", "state", "ended_at")[: MOST_OUTCOMES + 1])
    capped, rows = len(rows) > MOST_OUTCOMES, rows[:MOST_OUTCOMES]
    since = min(rows[-1][2], now - timedelta(seconds=1)) if capped else now - DAY
    length = (now - since) / PERIODS
    periods = [Period(since + length * number) for number in range(PERIODS)]
    counts: defaultdict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(END_STATES, 0))
    for flow, state, ended_at in rows:
        if state in END_STATES:  # a late result can reopen an instance
            counts[flow][state] += 1
            period = periods[min((ended_at - since) // length, PERIODS - 1)]
            period.completed += state == "completed"
            period.other += state != "completed"
    flows = [FlowOutcomes(flow, sum(states.values()), states) for flow, states in counts.items()]
    return Outcomes(since, capped, sorted(flows, key=lambda flow: (-flow.total, flow.flow)), periods)
