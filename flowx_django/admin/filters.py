"""The filters of a list. None of them reads the table to find its choices."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib.admin import SimpleListFilter
from django.contrib.admin.options import IncorrectLookupParameters
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from flowx_django import reports
from flowx_django.models import STATE_LABELS
from flowx_django.states import ENDED

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
AGES: dict[str, tuple[Any, dict[str, Any]]] = {
    "hour": (_("In the last hour"), {"newer_than": HOUR}),
    "day": (_("In the last day"), {"newer_than": DAY}),
    "week": (_("In the last week"), {"newer_than": 7 * DAY}),
    "over-hour": (_("Over an hour ago"), {"older_than": HOUR}),
    "over-day": (_("Over a day ago"), {"older_than": DAY}),
    "over-week": (_("Over a week ago"), {"older_than": 7 * DAY}),
}


class Filter(SimpleListFilter):
    def options(self, view: str | None) -> dict[str, Any]:
        return {}

    def narrow(self, queryset: Any, value: str) -> Any:
        return reports.find(among=queryset, **{str(self.parameter_name): value})  # type: ignore[arg-type]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        # The admin ignores a filter that has no choices, and a bulk action would then reach every row.
        options, value = self.options(model_admin.view), self.value()
        return list((options | {value: options.get(value, value)} if value else options).items())

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        try:
            return self.narrow(queryset, value) if (value := self.value()) else queryset
        except (KeyError, ValueError) as error:
            raise IncorrectLookupParameters from error


class FlowFilter(Filter):
    title, parameter_name = _("flow"), "flow"

    def options(self, view: str | None) -> dict[str, Any]:
        return {name: name for name in reports.flow_names()}


class StateFilter(Filter):
    title, parameter_name = _("state"), "state"

    def options(self, view: str | None) -> dict[str, Any]:
        if view == "stuck":
            return {state: label for state, label in STATE_LABELS.items() if state not in ENDED}
        return {} if view else STATE_LABELS

    def narrow(self, queryset: Any, value: str) -> Any:
        return reports.find(among=queryset, states=[value])


class OwnerFilter(Filter):
    title, parameter_name = _("owner"), "owner"

    def options(self, view: str | None) -> dict[str, Any]:
        return {owner: owner for owner in reports.owners()}


class AgeFilter(Filter):
    title, parameter_name = _("start"), "age"

    def options(self, view: str | None) -> dict[str, Any]:
        return {name: label for name, (label, _bounds) in AGES.items()}

    def narrow(self, queryset: Any, value: str) -> Any:
        return reports.find(among=queryset, **AGES[value][1])


class ParentFilter(Filter):
    """Shown only on the list that an instance's page links to."""

    title, parameter_name = _("parent"), "parent"

    def narrow(self, queryset: Any, value: str) -> Any:
        return queryset.filter(parent=UUID(value))


FILTERS = (ParentFilter, StateFilter, FlowFilter, OwnerFilter, AgeFilter)
