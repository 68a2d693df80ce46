"""What every page of the console has in common, and the instance's own page."""

from contextlib import suppress
from typing import Any
from uuid import UUID

import msgspec
from django.apps import apps
from django.contrib.admin import AdminSite
from django.contrib.admin.utils import quote
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import NoReverseMatch, reverse
from django.utils.translation import gettext as _

from flowx_django import reports
from flowx_django.admin import access, actions
from flowx_django.models import FlowInstance
from flowx_django.reports.health import backlogs
from flowx_django.states import MOVING


def render(request: HttpRequest, site: AdminSite, page: str, title: object, **context: Any) -> TemplateResponse:
    request.current_app = site.name
    context |= {"opts": FlowInstance._meta, "title": title}
    return TemplateResponse(request, f"flowx_django/{page}.html", site.each_context(request) | context)


def url(site: AdminSite, view: str, *args: object) -> str:
    return reverse(f"admin:flowx_django_flowinstance_{view}", args=args, current_app=site.name)


def fetch(object_id: str | UUID, payloads: bool = True) -> FlowInstance:
    with suppress(ValueError, FlowInstance.DoesNotExist):
        found: FlowInstance = (FlowInstance.objects if payloads else reports.find()).get(pk=UUID(str(object_id)))
        return found
    raise Http404(_("There is no such instance. It may have been pruned."))


def instance_page(request: HttpRequest, site: AdminSite, object_id: str) -> HttpResponse:
    access.require(request)
    instance = fetch(object_id)
    detail = _detail(request, instance)
    applicable = actions.applicable(instance, detail).values()
    allowed = [action for action in applicable if access.may(request, action.permission)]
    is_due = instance.state in MOVING and instance.due_at is not None and instance.due_at <= detail.now
    return render(
        request,
        site,
        "instance",
        instance.flow_name,
        subtitle=instance.key or str(instance.pk),
        instance=instance,
        detail=detail,
        holders=[detail.held_by],
        pulse=_pulse(instance),
        strip=reports.strips([instance])[instance.pk],
        mends=[action for action in allowed if action.mends],
        others=[action for action in allowed if not action.mends],
        lacks_permission=any(action.mends and action not in allowed for action in applicable),
        backlogs=[backlog for backlog in backlogs(detail.now) if backlog.queue == instance.queue] if is_due else [],
        tracked_url=_tracked_url(site, instance),
    )


def report(request: HttpRequest, site: AdminSite, object_id: UUID) -> HttpResponse:
    """The page's data with no value cut short."""
    access.require(request)
    text = msgspec.json.format(msgspec.json.encode(_detail(request, fetch(object_id))))
    headers = {"Content-Disposition": f'attachment; filename="flow-{object_id}.json"'}
    return HttpResponse(text, content_type="application/json", headers=headers)


def pulse(request: HttpRequest, site: AdminSite, object_id: UUID) -> HttpResponse:
    """An open page asks for this, and reads the journal again only when it has changed."""
    access.require(request)
    return HttpResponse(_pulse(fetch(object_id, payloads=False)), content_type="text/plain")


def _pulse(instance: FlowInstance) -> str:
    return f"{instance.revision}.{instance.wakes}.{instance.claims}"


def _detail(request: HttpRequest, instance: FlowInstance) -> reports.Detail:
    before = None
    with suppress(ValueError):
        before = int(request.GET.get("before", ""))
    return reports.detail(instance, payloads=access.may(request, access.PAYLOADS), before=before)


def _tracked_url(site: AdminSite, instance: FlowInstance) -> str | None:
    if instance.tracked_model:
        with suppress(LookupError, NoReverseMatch):
            meta = apps.get_model(instance.tracked_model)._meta
            name = f"admin:{meta.app_label}_{meta.model_name}_change"
            return reverse(name, args=[quote(instance.tracked_pk)], current_app=site.name)
    return None
