"""The words and tones in which reports are shown. A tone is "good", "bad", "doubt", "busy", "undone" or "quiet"."""

from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext_lazy as _

from flowx_django.ledger import Kind
from flowx_django.models import STATE_LABELS
from flowx_django.reports.timelines import Event

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Label(NamedTuple):
    text: "StrOrPromise"
    tone: str


_STATE_TONES = {
    "running": "busy",
    "waiting": "busy",
    "compensating": "undone",
    "blocked": "bad",
    "indeterminate": "doubt",
    "compensation_failed": "bad",
    "paused": "doubt",
    "completed": "good",
    "compensated": "undone",
}

# Of a step in a strip, and of an undo that is owed.
STATUSES = {
    "owed": Label(_("Owed"), "quiet"),
    "running": Label(_("Running"), "busy"),
    "retrying": Label(_("To be retried"), "busy"),
    "done": Label(_("Done"), "good"),
    "in_doubt": Label(_("In doubt"), "doubt"),
    "failed": Label(_("Failed"), "bad"),
    "undoing": Label(_("Being undone"), "busy"),
    "undone": Label(_("Undone"), "undone"),
    "undo_in_doubt": Label(_("Undo in doubt"), "doubt"),
    "undo_failed": Label(_("Undo failed"), "bad"),
}

RECOVERY = {
    "not_needed": Label(_("Not needed"), "quiet"),
    "pending": Label(_("Owed"), "busy"),
    "completed": Label(_("Undone"), "undone"),
    "failed": Label(_("Undo failed"), "bad"),
    "not_available": Label(_("Has no undo"), "doubt"),
    "budget_expired": Label(_("Out of time"), "doubt"),
    "suppressed": Label(_("Kept"), "quiet"),
    "incomplete": Label(_("Incomplete"), "bad"),
    "indeterminate": Label(_("Indeterminate"), "doubt"),
}

_EVENTS = {
    Kind.CALLED: Label(_("Reached"), "quiet"),
    Kind.STARTED: Label(_("Started"), "busy"),
    Kind.SUCCEEDED: Label(_("Done"), "good"),
    Kind.ATTEMPT_FAILED: Label(_("Failed"), "bad"),
    Kind.UNKNOWN: Label(_("Outcome unknown"), "doubt"),
    Kind.DEFERRED: Label(_("Put off"), "quiet"),
    Kind.WITHDRAWN: Label(_("Did not run"), "quiet"),
    Kind.UNANSWERED: Label(_("Reconcile couldn't tell"), "doubt"),
    Kind.NOT_HAPPENED: Label(_("Did not happen"), "quiet"),
    Kind.FAILED: Label(_("Failed"), "bad"),
    Kind.LATE_RESULT: Label(_("Late result"), "doubt"),
    Kind.MARKED_COMPENSATED: Label(_("Done by hand"), "undone"),
    Kind.PATCHED: Label(_("Patch taken"), "quiet"),
    Kind.CANCEL_REQUESTED: Label(_("Cancel requested"), "quiet"),
    Kind.CANCEL_FORWARDED: Label(_("Cancel sent to children"), "quiet"),
    Kind.UNWINDING: Label(_("Unwinding"), "undone"),
    Kind.BUDGET_EXPIRED: Label(_("Out of time for undos"), "doubt"),
    Kind.COMMIT: Label(_("Commit"), "quiet"),
    Kind.DISPUTED: Label(_("Contradicted"), "doubt"),
    Kind.DISPUTE_SETTLED: Label(_("Settled"), "quiet"),
    Kind.TAKEN_OVER: Label(_("Taken over"), "doubt"),
    Kind.RETRIED: Label(_("Retried"), "busy"),
    Kind.PAUSED: Label(_("Paused"), "doubt"),
    Kind.RESUMED: Label(_("Resumed"), "busy"),
    Kind.TERMINATED: Label(_("Terminated"), "quiet"),
}

CALL_TYPES = {
    "flow": _("child flow"),
    "branch": _("branch"),
    "once": _("once"),
    "value": _("value"),
    "sleep": _("sleep"),
    "wait": _("signal"),
    "on_unwind": _("undo registered"),
    "complete": _("saga completed"),
    "unwind": _("saga unwinds"),
}


def of_state(state: str) -> Label:
    return Label(STATE_LABELS.get(state, state), _STATE_TONES.get(state, "quiet"))


def of_event(event: Event) -> Label:
    if event.kind in (Kind.STOPPED, Kind.ENDED):
        return of_state(event.state or event.kind)
    if event.kind == Kind.SUCCEEDED and event.undo:
        return Label(_("Done"), "undone")
    if event.kind == Kind.SUCCEEDED and event.verdict:
        return Label(_("Happened"), "good")
    if event.kind == Kind.CALLED and event.call_type in ("wait", "sleep"):
        return of_state("waiting")
    if event.declared:
        return Label(_("Refused"), "bad")
    return _EVENTS.get(Kind(event.kind), Label(event.kind, "quiet"))
