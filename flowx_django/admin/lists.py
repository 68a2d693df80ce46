"""A list that costs the same however many instances are stored: a cursor for page numbers, and a capped count."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.http import HttpRequest

from flowx_django import reports
from flowx_django.admin import access, pages
from flowx_django.reports.health import backlogs
from flowx_django.reports.strips import described

CURSOR = "before"


class InstanceList(ChangeList):
    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> Any:
        # The cursor is no filter: links to other filters drop it, and "select all" isn't limited by it.
        self.params.pop(CURSOR, None)
        self.filter_params.pop(CURSOR, None)
        return super().get_queryset(request, exclude_parameters)

    def get_ordering(self, request: HttpRequest, queryset: Any) -> list[Any]:
        return ["-created_at", "-id"]

    def get_results(self, request: HttpRequest) -> None:
        now, size, self.cursor = reports.now(), self.list_per_page, request.GET.get(CURSOR)
        rows = list(self._past_cursor()[: size + 1])
        self.result_list = described(rows[:size], now, access.may(request, access.PAYLOADS))
        self.count = reports.capped_count(self.queryset)
        self.result_count = self.full_result_count = self.count.number  # equal, so the search box repeats no count
        self.show_full_result_count = False
        self.show_admin_actions, self.can_show_all, self.multi_page = bool(rows), False, False
        self.paginator = Paginator(self.result_list, size)
        self.backlogs = backlogs(now)
        self.newest_url = self.get_query_string()
        last = rows[size - 1] if len(rows) > size else None
        self.older_url = last and self.get_query_string({CURSOR: f"{last.created_at.isoformat()}_{last.pk.hex}"})

    def url_for_result(self, result: Any) -> str:
        return pages.url(self.model_admin.admin_site, "change", result.pk)

    def _past_cursor(self) -> Any:
        if not self.cursor:
            return self.queryset
        try:
            stamp, pk = self.cursor.split("_")
            moment = datetime.fromisoformat(stamp)
            return self.queryset.filter(created_at__lte=moment).exclude(created_at=moment, id__gte=UUID(pk))
        except ValueError as error:
            raise IncorrectLookupParameters from error
