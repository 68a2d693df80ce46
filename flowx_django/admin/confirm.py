"""One action on one instance: say what will run, then do it only if the instance is as the page showed it."""

from datetime import timedelta
from uuid import UUID

from django.contrib import messages
from django.contrib.admin import AdminSite
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _

from flowx_django import reports
from flowx_django.admin import access, actions, pages
from flowx_django.admin.forms import FORMS, ActionForm
from flowx_django.exceptions import FlowError
from flowx_django.models import FlowInstance
from flowx_django.states import MOVING

DOUBLE_CLICK = timedelta(minutes=1)


def confirm(request: HttpRequest, site: AdminSite, object_id: UUID, name: str) -> HttpResponse:
    if name not in actions.ACTIONS:
        raise Http404
    action, posted = actions.ACTIONS[name], request.method == "POST"
    access.require(request, action.permission)
    instance = pages.fetch(object_id)
    detail = reports.detail(instance, payloads=access.may(request, access.PAYLOADS), limit=20)
    back = HttpResponseRedirect(pages.url(site, "change", instance.pk))
    if _is_stale(request, name, instance) or name not in actions.applicable(instance, detail):
        _refuse(request, instance, action)
        return back
    form = FORMS.get(name, ActionForm)(request.POST if posted else None, instance, detail)
    if form.is_valid():
        try:
            actions.perform(name, instance, by=access.operator(request), **form.cleaned_data)
        except FlowError as error:
            instance = pages.fetch(object_id)
            if instance.revision != detail.revision:
                _refuse(request, instance, action)
                return back
            form.add_error(None, str(error))
        else:
            summary = f"{action.label}: {form.cleaned_data['reason']}"
            site.get_model_admin(FlowInstance).log_change(request, instance, summary)
            messages.success(request, _("“%(action)s” was recorded.") % {"action": action.label})
            return back
    preview = reports.preview(name, instance, detail)
    return pages.render(
        request,
        site,
        "confirm",
        action.label,
        subtitle=str(instance),
        instance=instance,
        detail=detail,
        action=action,
        preview=preview,
        form=form,
    )


def _is_stale(request: HttpRequest, name: str, instance: FlowInstance) -> bool:
    if name == "signal":
        return False  # it is kept until the flow wants it, wherever the flow has got to
    if request.method == "POST":
        return request.POST.get("seen") != instance.revision
    # One that is moving changes all the time, and the confirmation shows it afresh.
    return instance.state not in MOVING and request.GET.get("seen", instance.revision) != instance.revision


def _refuse(request: HttpRequest, instance: FlowInstance, action: actions.Action) -> None:
    if _is_repeat(request, instance):
        messages.info(request, _("You had just done that. It was not done a second time."))
    elif request.POST.get("seen", request.GET.get("seen", instance.revision)) != instance.revision:
        messages.warning(request, _("Nothing was done. %(why)s") % {"why": actions.changed(instance)})
    else:
        messages.warning(request, _("Nothing was done: “%(action)s” doesn't apply now.") % {"action": action.label})


def _is_repeat(request: HttpRequest, instance: FlowInstance) -> bool:
    mine = (access.operator(request), request.POST.get("reason", "").strip())
    recently = reports.now() - DOUBLE_CLICK
    return any(
        (line.entry.by, line.entry.note) == mine and line.at > recently for line in reports.Journal(instance).lines
    )
