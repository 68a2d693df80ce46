"""The one `ModelAdmin` behind the list of all instances and its three views."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db import DEFAULT_DB_ALIAS, router, transaction
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from flowx_django import reports
from flowx_django.admin import access, bulk, pages
from flowx_django.admin.confirm import confirm
from flowx_django.admin.filters import FILTERS
from flowx_django.admin.lists import CURSOR, InstanceList
from flowx_django.admin.stand_in import stand_in
from flowx_django.models import CompensatingFlowInstance, FlowInstance, IndeterminateFlowInstance, StuckFlowInstance
from flowx_django.reports import labels
from flowx_django.reports.reasons import span
from flowx_django.templatetags.flowx_admin import badge, gist

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[FlowInstance]
else:
    ModelAdmin = admin.ModelAdmin

VIEWS: dict[type[FlowInstance], str] = {
    StuckFlowInstance: "stuck",
    CompensatingFlowInstance: "compensating",
    IndeterminateFlowInstance: "indeterminate",
}


class FlowInstanceAdmin(access.ReadOnly, ModelAdmin):
    actions = [bulk.admin_action(action) for action in bulk.BULK.values()]
    change_list_template = "flowx_django/list.html"
    list_display = ["instance", "status", "why", "started"]
    list_filter = FILTERS
    list_per_page = 50
    search_fields = ["key"]  # shows the box; `get_search_results` does the searching
    search_help_text = _("An id or its start, a key, or a tracked row as in “shop.Order 12”.")
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ()

    @property
    def view(self) -> str | None:
        return VIEWS.get(self.model)

    def get_urls(self) -> list[URLPattern]:
        if self.model is not FlowInstance:
            return super().get_urls()
        return [
            self._route("bulk/<slug:name>/", bulk.apply, "bulk"),
            self._route("stand-in/", stand_in, "stand_in"),
            self._route("<uuid:object_id>/do/<slug:name>/", confirm, "confirm"),
            self._route("<uuid:object_id>/report/", pages.report, "report"),
            self._route("<uuid:object_id>/pulse/", pages.pulse, "pulse"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> Any:
        return reports.find(view=self.view, brief=not request.GET.keys() - {CURSOR})

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        return reports.find(among=queryset, search=search_term), False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[InstanceList]:
        return InstanceList

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """By default any column may be filtered on, and `?arguments__contains=` would spell out a secret."""
        return lookup in {choice.parameter_name for choice in FILTERS}

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        context = {"title": capfirst(self.opts.verbose_name_plural), "view": self.view or "all"}
        return super().changelist_view(request, context | (extra_context or {}))

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return pages.instance_page(request, self.admin_site, object_id)

    def has_repair_permission(self, request: HttpRequest) -> bool:
        return access.may(request, access.REPAIR)

    def has_cancel_permission(self, request: HttpRequest) -> bool:
        return access.may(request, access.CANCEL)

    @admin.display(description=_("instance"))
    def instance(self, row: Any) -> str:
        return format_html('{} <span class="flowx-key">{}</span>', row.flow_name, row.key or row.pk)

    @admin.display(description=_("state"))
    def status(self, row: Any) -> str:
        return badge(labels.of_state(row.state))

    @admin.display(description=_("why"))
    def why(self, row: Any) -> str:
        strip = render_to_string("flowx_django/parts/strip.html", {"strip": row.strip})
        return format_html("<div>{}</div>{}", gist(row.why), strip)

    @admin.display(description=_("age"))
    def started(self, row: Any) -> str:
        return span(row.age)

    def _route(self, route: str, page: Callable[..., HttpResponse], name: str) -> URLPattern:
        view = self.admin_site.admin_view(lambda request, **given: page(request, self.admin_site, **given))
        view = sensitive_post_parameters("result", "payload")(view)
        # Under ATOMIC_REQUESTS a bulk action would hold every row that it had repaired until its last.
        for alias in {DEFAULT_DB_ALIAS, router.db_for_write(FlowInstance)}:
            view = transaction.non_atomic_requests(alias)(view)
        return path(route, view, name=f"flowx_django_flowinstance_{name}")
