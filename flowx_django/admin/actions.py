"""The console's buttons: which apply to an instance, and what each calls."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from flowx_django import repair
from flowx_django.admin import access
from flowx_django.definitions import registry
from flowx_django.definitions.verdicts import Happened, NotHappened
from flowx_django.exceptions import RepairRefused
from flowx_django.models import STATE_LABELS, FlowInstance
from flowx_django.reports import Detail
from flowx_django.states import State

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Action:
    name: str
    label: "StrOrPromise"
    hint: "StrOrPromise"
    permission: str = access.REPAIR
    mends: bool = False  # it is a way forward for an instance that needs a person
    drastic: bool = False


ACTIONS = {
    action.name: action
    for action in (
        Action("happened", _("It happened"), _("Record it as done, and go on."), mends=True),
        Action("not_happened", _("It didn't happen"), _("Record that it had no effect."), mends=True),
        Action("retry", _("Retry"), _("Finished steps never run again."), mends=True),
        Action("mark_compensated", _("Mark compensated"), _("You have undone it by hand."), mends=True),
        Action("resume", _("Resume"), _("Go on from where it stopped."), mends=True),
        Action("signal", _("Send a signal"), _("Tell the flow something that it waits for."), access.SIGNAL),
        Action("pause", _("Pause"), _("Start nothing more until it is resumed.")),
        Action("cancel", _("Cancel"), _("Ask the flow to stop and undo its work."), access.CANCEL),
        Action("unwind", _("Unwind"), _("Run the undos that are owed, without the flow's code.")),
        Action("terminate", _("Terminate"), _("End it with nothing undone."), drastic=True),
    )
}


def applicable(instance: FlowInstance, detail: Detail) -> dict[str, Action]:
    names = set(detail.repairs)
    if asked := detail.question:
        names |= {"happened"} if asked.subject == repair.Subject.RESULT else {"happened", "not_happened"}
    if can_cancel(instance, unwinding=detail.failure is not None) and not detail.cancel_requested:
        names.add("cancel")
    if instance.ended_at is None and (declared_signals(instance) or any(w.type == "signal" for w in detail.waits)):
        names.add("signal")
    actions = dict(ACTIONS)
    if instance.state == State.BLOCKED or not detail.has_code:
        actions["unwind"] = replace(actions["unwind"], mends=True, hint=_("Give up, and run the undos that are owed."))
    if instance.lease_owner:
        actions["retry"] = replace(actions["retry"], hint=_("Take it from the worker that hangs."))
    if asked and asked.subject == repair.Subject.LATE_RESULT:
        actions["happened"] = replace(actions["happened"], hint=_("The effect stands."))
        actions["not_happened"] = replace(actions["not_happened"], hint=_("The effect isn't there."))
    return {name: action for name, action in actions.items() if name in names}


def can_cancel(instance: FlowInstance, unwinding: bool) -> bool:
    return instance.ended_at is None and not (unwinding or instance.flow_name.startswith(registry.COMMAND_PREFIX))


def declared_signals(instance: FlowInstance) -> list[str]:
    flow = registry.find_flow(instance.flow_name, instance.version)
    return list(flow.signals or ()) if flow else []


def perform(name: str, instance: FlowInstance, *, by: str, reason: str, seen: str, **given: Any) -> None:
    """Raises a `FlowError` that says why nothing was done."""
    match name:
        case "happened":
            repair.resolve(instance, Happened(given.get("result")), by=by, reason=reason, seen=seen)
        case "not_happened":
            repair.resolve(instance, NotHappened(), by=by, reason=reason, seen=seen)
        case "signal":
            instance.signal(given["signal"], given["payload"], key=given["key"])
        case "cancel":
            if instance.revision != seen or not instance.cancel(by=by, reason=reason):
                raise RepairRefused(changed(instance))
        case _:
            getattr(repair, name)(instance, by=by, reason=reason, seen=seen, **given)


def changed(instance: FlowInstance) -> str:
    state = STATE_LABELS.get(instance.state, instance.state)
    return gettext("It has changed since you looked at it, and is now %(state)s.") % {"state": str(state).lower()}
