"""What an action will run, said before a person confirms it."""

import msgspec
from django.utils.translation import gettext as _

from flowx_django.models import FlowInstance
from flowx_django.reports.details import Debt, Detail, OpenQuestion
from flowx_django.states import State


class Preview(msgspec.Struct):
    summary: str
    undos: list[Debt] = []  # those that the summary speaks of
    warning: str = ""


def preview(action: str, instance: FlowInstance, detail: Detail) -> Preview:
    """`action` is a repair's name, "cancel", "signal", or an answer: "happened" or "not_happened"."""
    owed = detail.owed
    nothing_owed = _("No undo is owed so far.")
    match action:
        case "retry":
            return _retry(instance, detail)
        case "resolve":
            return Preview(_("Your answer is recorded as a fact, and the flow acts on it."))
        case "happened" | "not_happened" if detail.question:
            return _answer(action == "happened", detail.question)
        case "mark_compensated":
            return _mark_compensated(detail)
        case "unwind":
            summary = _("The flow stops going forward. Its body is not run again, so its own except blocks don't run.")
            rest = _("These undos run, in this order:") if owed else nothing_owed
            return Preview(f"{summary} {rest}", owed, _unsettled(detail))
        case "cancel":
            summary = _("Cancelled is raised in the flow and its running children, once any running step has finished.")
            rest = _("Unless the flow catches it, these undos run, in this order:") if owed else nothing_owed
            held = instance.state in (State.BLOCKED, State.INDETERMINATE, State.PAUSED) or not detail.has_code
            warning = _("It takes effect only once the instance can run again.") if held else ""
            return Preview(f"{summary} {rest}", owed, warning)
        case "pause":
            return Preview(_("Nothing more starts until someone resumes it. A running step finishes, and is kept."))
        case "resume":
            return Preview(_("The flow goes on from where it stopped. No finished step runs again."))
        case "signal":
            return Preview(_("The signal is kept until the flow waits for it, and can't be taken back."))
    summary = _("The instance and its unfinished children end now, and nothing is undone.")
    rest = _("These undos will never run:") if owed else nothing_owed
    warning = _("This can't be reversed.")
    if detail.question:
        warning += " " + _("If %(name)r had its effect, that stays too.") % {"name": detail.question.name}
    if "unwind" in detail.repairs:
        warning += " " + _("To have effects undone, unwind instead.")
    return Preview(f"{summary} {rest}", owed, warning)


def _retry(instance: FlowInstance, detail: Detail) -> Preview:
    if instance.state == State.COMPENSATION_FAILED:
        summary = _("These undos run again, with the same idempotency keys. Those that have finished don't.")
        return Preview(summary, [debt for debt in detail.owed if debt.status == "failed"])
    if instance.state == State.BLOCKED:
        return Preview(
            _(
                "The flow is replayed with the code that is deployed now. No finished step runs again. "
                "If the cause is still there, it is blocked again and nothing is lost."
            )
        )
    if detail.question:
        return Preview(
            _(
                "%(name)r runs again with the same idempotency key if it is declared idempotent. "
                "If it isn't, only its reconcile function is asked again."
            )
            % {"name": detail.question.name}
        )
    return Preview(
        _(
            "The instance is taken from %(worker)s, and the running attempt counts as unknown. A step that is safe to "
            "repeat runs again on another worker. Any other is put in doubt, for its reconcile function or for you."
        )
        % {"worker": instance.lease_owner},
        warning=_("The hung call is not stopped and may still have its effect. If it ever returns, that is recorded."),
    )


def _answer(happened: bool, question: OpenQuestion) -> Preview:
    twice = _("If it did happen, it will then have happened twice. Check with the provider first.")
    match question.subject, happened:
        case "step" | "result", True:
            summary, warning = _("%(name)r is recorded as done, and does not run again. The flow goes on."), ""
        case "step", False:
            summary, warning = _("%(name)r runs again, unless the flow is being cancelled or unwound."), twice
        case "undo", True:
            summary, warning = _("The undo %(name)r is recorded as done. Any other undos that are owed run."), ""
        case "undo", False:
            summary, warning = _("The undo %(name)r runs again."), twice
        case "late_result", True if question.undoes:
            summary = _("This effect of %(name)r is recorded as one that the flow never knew of, and its undo runs.")
            warning = _("Answer so only if the provider shows it besides any effect that the flow has recorded.")
        case "late_result", True:
            summary = _("The effect of %(name)r is recorded as standing, and no undo runs for it now.")
            warning = _("If the provider shows one effect too many, take that back yourself and mark this compensated.")
        case "late_result", False:
            summary, warning = _("The effect of %(name)r is recorded as absent, and no undo runs for it."), ""
        case _, True:
            summary, warning = _("The writes of %(name)s are recorded as committed. Nothing is undone."), ""
        case _:
            summary = _("The writes of %(name)s are recorded as lost, and every undo that it owes runs.")
            warning = _("If the writes did commit, they will describe effects that have been undone.")
    return Preview(summary % {"name": question.name}, warning=warning)


def _mark_compensated(detail: Detail) -> Preview:
    asked, warning = detail.question, _("Do this only once the effect has really been undone.")
    if asked and asked.subject == "late_result":
        return Preview(_("The late result is recorded as dealt with by hand. Nothing runs for it."), warning=warning)
    in_doubt = asked.position if asked and asked.subject == "undo" else None
    undos = [
        debt for debt in detail.owed if (debt.status == "failed" if in_doubt is None else debt.position == in_doubt)
    ]
    return Preview(_("These undos are recorded as done by hand and never run. Any others then run."), undos, warning)


def _unsettled(detail: Detail) -> str:
    if detail.unreadable_at is not None:
        return _("Nothing can be undone until the journal is readable again.")
    if detail.question and detail.question.subject != "result":
        return _("Nothing is undone until the doubt about %(name)r is resolved.") % {"name": detail.question.name}
    return ""
