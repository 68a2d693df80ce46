"""One action on many instances. Each is acted on alone, as the confirmation showed it, or is skipped with a reason."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.contrib.admin import AdminSite, ModelAdmin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from flowx_django import repair, reports
from flowx_django.admin import access, actions, pages
from flowx_django.admin.forms import BulkForm, BulkResolveForm
from flowx_django.exceptions import FlowError
from flowx_django.models import FlowInstance
from flowx_django.reports.listing import MOST_COUNTED

BULK = {
    action.name: action
    for action in (
        actions.Action(
            "retry",
            _("Retry the selected instances"),
            _(
                "A blocked instance is replayed, failed undos run again, a step in doubt is repeated only if that is "
                "safe, and a hung step is taken from its worker. No finished step runs again."
            ),
        ),
        actions.Action(
            "resolve",
            _("Resolve the selected instances"),
            _("One answer is recorded for every step or undo below. Check each of them with its provider first."),
        ),
        actions.Action(
            "cancel",
            _("Cancel the selected instances"),
            _("Cancelled is raised in each flow when it next runs. Unless it catches that, its undos run."),
            access.CANCEL,
        ),
        actions.Action(
            "unwind",
            _("Unwind the selected instances"),
            _("Each stops going forward, and its undos run once anything in doubt has been resolved."),
        ),
    )
}
MOST_UNDOS_NAMED = 5


@dataclass
class Candidate:
    instance: FlowInstance
    skipped: str = ""
    question: repair.Question | None = None
    undos: tuple[str, ...] = ()
    more_undos: int = 0


def admin_action(action: actions.Action) -> Callable[..., HttpResponse]:
    """The entry in a list's menu, which leads to the confirmation."""

    def choose(admin: "ModelAdmin[Any]", request: HttpRequest, queryset: QuerySet[FlowInstance]) -> HttpResponse:
        found = list(queryset[: MOST_COUNTED + 1])
        candidates = [_weigh(action.name, instance) for instance in found[:MOST_COUNTED]]
        chosen = BulkForm.pack([candidate.instance for candidate in candidates if not candidate.skipped])
        form = _form(action)(initial={"chosen": chosen})
        return _page(request, admin.admin_site, action, candidates, form=form, cut=len(found) > MOST_COUNTED)

    choose.__name__ = action.name
    choose.short_description = action.label  # type: ignore[attr-defined]
    choose.allowed_permissions = ["cancel" if action.permission == access.CANCEL else "repair"]  # type: ignore[attr-defined]
    return choose


def apply(request: HttpRequest, site: AdminSite, name: str) -> HttpResponse:
    if name not in BULK:
        raise Http404
    action = BULK[name]
    access.require(request, action.permission)
    if request.method != "POST":
        return HttpResponseRedirect(pages.url(site, "changelist"))
    form = _form(action)(request.POST)
    is_valid, given = form.is_valid(), form.cleaned_data
    chosen = dict(list(given.get("chosen", {}).items())[:MOST_COUNTED])
    candidates = []
    for instance in reports.find().filter(pk__in=chosen):
        seen = chosen[instance.pk]
        candidate = (
            _weigh(name, instance) if instance.revision == seen else Candidate(instance, actions.changed(instance))
        )
        if is_valid and not candidate.skipped:
            candidate.skipped = _act(given.get("verdict", name), candidate, access.operator(request), given["reason"])
        candidates.append(candidate)
    return _page(request, site, action, candidates, form=None if is_valid else form, gone=len(chosen) - len(candidates))


def _form(action: actions.Action) -> type[BulkForm]:
    return BulkResolveForm if action.name == "resolve" else BulkForm


def _weigh(name: str, instance: FlowInstance) -> Candidate:
    if instance.has_ended:
        return Candidate(instance, gettext("It has ended."))
    ledger = reports.Journal(instance).trusted
    asked = repair.question(instance, ledger)
    if name == "cancel" and not actions.can_cancel(instance, unwinding=ledger.failure is not None):
        return Candidate(instance, gettext("It is unwinding already, or is a command."))
    if name != "cancel" and name not in repair.available(instance, ledger):
        return Candidate(instance, gettext("This doesn't apply to it in its present state."))
    if name == "resolve" and asked and asked.subject not in (repair.Subject.STEP, repair.Subject.UNDO):
        return Candidate(instance, gettext("Its question has to be answered on its own page."))
    records = {"retry": ledger.failed_undos(), "resolve": []}.get(name, ledger.owed())
    undos = tuple(record.name(undo=True) for record in records[:MOST_UNDOS_NAMED])
    return Candidate(instance, "", asked, undos, len(records) - len(undos))


def _act(name: str, candidate: Candidate, by: str, reason: str) -> str:
    """Returns why it was skipped, if it was."""
    if name == "happened" and candidate.question and candidate.question.takes_result:
        return gettext("%(name)r returns a result. Give that on its own page.") % {"name": candidate.question.name}
    try:
        actions.perform(name, candidate.instance, by=by, reason=reason, seen=candidate.instance.revision)
    except FlowError as error:
        return str(error)
    return ""


def _page(
    request: HttpRequest, site: AdminSite, action: actions.Action, candidates: list[Candidate], **context: Any
) -> HttpResponse:
    return pages.render(
        request,
        site,
        "bulk",
        action.label,
        action=action,
        chosen=[candidate for candidate in candidates if not candidate.skipped],
        skipped=[candidate for candidate in candidates if candidate.skipped],
        most=MOST_COUNTED,
        **context,
    )
