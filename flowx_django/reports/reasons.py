"""Why an instance is where it is, in a sentence, from its own row alone."""

from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from flowx_django.conf import config
from flowx_django.models import FlowInstance
from flowx_django.states import MOVING, State
from flowx_django.store.claims import NO_CODE


def why(instance: FlowInstance, now: datetime) -> str:
    """`now` is `reports.now()`, read once for a page of rows."""
    if instance.state not in MOVING:
        return instance.reason or (_("Ran to its end.") if instance.state == State.COMPLETED else "")
    late = now - (instance.due_at or now)
    if instance.lease_owner:
        return _while_held(instance, now, late)
    if late > patience() and not instance.reason.startswith(NO_CODE):
        return _("Due for %(age)s, and no worker has taken it from %(queue)s.") % {
            "age": span(late),
            "queue": queue_title(instance.queue),
        }
    if instance.reason:
        return instance.reason
    if instance.turn is not None:
        return _("Waiting for its turn in a gather.")
    if late < timedelta():
        return _("Due in %(span)s.") % {"span": span(-late)}
    return _("Due now, for the next free worker.")


def patience() -> timedelta:
    """How long due work may go untaken before that is worth saying. A takeover fits in it."""
    return timedelta(seconds=min(2 * config().lease_seconds, config().stuck_seconds))


def queue_title(queue: str) -> str:
    return _("the queue %(name)r") % {"name": queue} if queue else _("the default queue")


def span(length: timedelta) -> str:
    """Short enough for a table: "340 ms", "12 min", "3 h 5 min"."""
    seconds = max(length.total_seconds(), 0)
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if seconds < 1:
        return _("%d ms") % (seconds * 1000)
    if seconds < 60:
        return _("%s s") % (f"{seconds:.1f}" if seconds < 10 else int(seconds))
    if not hours:
        return _("%d min") % minutes
    if hours < 48:
        return _("%(hours)d h %(minutes)d min") % {"hours": hours, "minutes": minutes % 60}
    return _("%d days") % (hours // 24)


def _while_held(instance: FlowInstance, now: datetime, late: timedelta) -> str:
    facts = {"worker": instance.lease_owner, "step": instance.step_name}
    if instance.reason:
        return instance.reason
    if late > timedelta():
        return _("The lease of %(worker)s ran out %(age)s ago, and no worker has taken over.") % (
            facts | {"age": span(late)}
        )
    if instance.step_since is None:
        return _("Running on %(worker)s.") % facts
    facts["age"] = span(now - instance.step_since)
    if instance.step_name:
        return _("In step %(step)r for %(age)s, on %(worker)s.") % facts
    return _("In the flow's body for %(age)s, on %(worker)s.") % facts
