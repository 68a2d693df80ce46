"""Why an instance is where it is, in a sentence, from its own row alone."""

import math
import re
from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from flowx_django.conf import config
from flowx_django.definitions import registry
from flowx_django.models import FlowInstance
from flowx_django.states import MOVING, State
from flowx_django.store.claims import NO_CODE

LONGEST_GIST = 170
_QUOTES_NO_ERROR = ("Waiting for ", "Sleeping until ", "Starts at ", "Paused by ", "An earlier worker ")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


def why(instance: FlowInstance, now: datetime, *, payloads: bool = True) -> str:
    """`now` is `reports.now()`, read once for a page of rows. Without `payloads`, it quotes no error's message."""
    reason: str = instance.reason if payloads else _without_message(instance.state, instance.reason)
    if instance.state not in MOVING:
        return reason or (_("Ran to its end.") if instance.state == State.COMPLETED else "")
    late = now - (instance.due_at or now)
    if instance.lease_owner:
        return reason or _while_held(instance, now, late)
    if late > patience() and not reason.startswith(NO_CODE):
        facts = {"age": span(late), "queue": queue_title(instance.queue)}
        if instance.needs_code and registry.find_flow(instance.flow_name, instance.version) is None:
            return _("Due for %(age)s with no taker, and this version of its flow has no code here.") % facts
        return _("Due for %(age)s, and no worker has taken it from %(queue)s.") % facts
    if reason:
        return reason
    if instance.turn is not None:
        return _("Waiting for its turn in a gather.")
    if late < timedelta():
        return _("Due in %(span)s.") % {"span": span(-late)}
    return _("Due now, for the next free worker.")


def split_gist(reason: str) -> tuple[str, str]:
    """The sentences that fit in a list's row, and the rest, which is mostly advice for the flow's developer."""
    if len(reason) <= LONGEST_GIST:
        return reason, ""
    ends = [found.start() for found in _SENTENCE_END.finditer(reason)] or [len(reason)]
    end = max((end for end in ends if end <= LONGEST_GIST), default=ends[0])
    return reason[:end], reason[end + 1 :]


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
        return _("%d ms") % math.ceil(seconds * 1000)
    if seconds < 60:
        return _("%s s") % (f"{seconds:.1f}" if seconds < 10 else int(seconds))
    if not hours:
        return _("%d min") % minutes
    if hours < 48:
        return _("%(hours)d h %(minutes)d min") % {"hours": hours, "minutes": minutes % 60}
    return _("%d days") % (hours // 24)


def _without_message(state: str, reason: str) -> str:
    if not reason or reason.startswith(_QUOTES_NO_ERROR):
        return reason
    sentences: dict[str, str] = {
        State.BLOCKED: _("It can't go on until its code or its data has been mended."),
        State.INDETERMINATE: _("Something may or may not have happened, and a person has to say which."),
        State.COMPENSATION_FAILED: _("An undo failed. It has to be retried, or done by hand."),
        State.COMPENSATED: _("It failed, and its undos have run."),
        State.FAILED: _("It failed with nothing to undo."),
    }
    return _("Waiting to retry a step.") if reason.startswith("Waiting to retry") else sentences.get(state, "")


def _while_held(instance: FlowInstance, now: datetime, late: timedelta) -> str:
    facts = {"worker": instance.lease_owner, "step": instance.step_name}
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
