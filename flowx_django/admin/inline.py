"""A tracked row's flows, on that row's own page."""

from typing import TYPE_CHECKING, Any

from django.contrib.admin import options
from django.contrib.admin.checks import BaseModelAdminChecks
from django.db.models import Model
from django.forms import BaseModelFormSet, modelformset_factory
from django.http import HttpRequest

from flowx_django import reports
from flowx_django.admin import access
from flowx_django.client import flows_for
from flowx_django.models import FlowInstance
from flowx_django.reports.strips import described

if TYPE_CHECKING:
    Inline, FormSet = options.InlineModelAdmin[FlowInstance, Any], BaseModelFormSet[FlowInstance, Any]
else:
    Inline, FormSet = options.InlineModelAdmin, BaseModelFormSet

MOST_SHOWN = 20


class NothingToEdit(FormSet):  # type: ignore[misc,valid-type]
    """The admin wants a formset of an inline. This one has no forms, and reads nothing that is posted."""

    payloads = False

    def __init__(self, *args: Any, instance: Model, prefix: str, **kwargs: Any) -> None:
        super().__init__(prefix=prefix, queryset=FlowInstance.objects.none())
        self.instance = instance
        self.new_objects = self.changed_objects = self.deleted_objects = ()

    @classmethod
    def get_default_prefix(cls) -> str:
        return "flowx"

    def is_valid(self) -> bool:
        return True

    def save(self, commit: bool = True) -> list[Any]:
        return []

    def rows(self) -> list[Any]:
        return described(flows_for(self.instance).without_payloads()[:MOST_SHOWN], reports.now(), self.payloads)


class FlowsInline(access.ReadOnly, Inline):  # type: ignore[misc,valid-type]
    """Add it to the `inlines` of any model that a flow tracks."""

    model = FlowInstance
    checks_class = BaseModelAdminChecks  # the others look for a foreign key
    fields = ["flow_name"]
    template = "flowx_django/inline.html"

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is not None and access.may(request)

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        formset: Any = modelformset_factory(FlowInstance, formset=NothingToEdit, fields=self.fields, extra=0)
        formset.payloads = access.may(request, access.PAYLOADS)
        return formset
