"""What the console's templates need. It is loaded even where the admin isn't installed, so it can't import that."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import django
from django import template
from django.template.context import Context
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from msgspec import UNSET

from flowx_django import reports
from flowx_django.reports import health, labels
from flowx_django.reports.reasons import span, split_gist
from flowx_django.reports.strips import described

register = template.Library()

LONGEST_VALUE = 4_000
LONGEST_ROW = 240
CHART_HEIGHT = 100
MOST_URGENT = 5


@register.filter
def badge(label: labels.Label) -> SafeString:
    return format_html('<span class="flowx-badge flowx-{}">{}</span>', label.tone, label.text)


register.filter("split_gist", split_gist)
register.filter("state_label", labels.of_state)
register.filter("event_label", labels.of_event)
register.filter("status_label", lambda status: labels.STATUSES[status])
register.filter("recovery_label", lambda status: labels.RECOVERY[status])
register.filter("call_type", lambda name: labels.CALL_TYPES.get(name, ""))


@register.filter
def gist(reason: str) -> str:
    return Truncator(split_gist(reason)[0]).chars(LONGEST_ROW)


@register.filter
def age(moment: datetime, now: datetime) -> str:
    return span(now - moment)


@register.filter
def duration(seconds: float) -> str:
    return span(timedelta(seconds=seconds))


@register.filter
def is_shown(value: object) -> bool:
    return value is not UNSET and value != {}


@register.inclusion_tag("flowx_django/parts/value.html")
def value(data: object) -> dict[str, Any]:
    text = json.dumps(data, ensure_ascii=False, indent=2)
    return {"text": text[:LONGEST_VALUE], "cut": max(len(text) - LONGEST_VALUE, 0)}


@register.simple_tag
def longest(events: Iterable[reports.Event]) -> float:
    return max((event.seconds or 0 for event in events), default=0)


@register.inclusion_tag("flowx_django/parts/chart.html")
def chart(outcomes: health.Outcomes) -> dict[str, Any]:
    peak = max(period.completed + period.other for period in outcomes.periods)

    def height(count: int) -> int:
        return count and max(round(count * CHART_HEIGHT / peak), 2)

    bars = [
        {"period": period, "x": 10 * number + 1, "completed": height(period.completed), "other": height(period.other)}
        for number, period in enumerate(outcomes.periods)
    ]
    return {"bars": bars, "peak": peak, "since": outcomes.since}


@register.simple_tag
def overview() -> reports.Overview:
    return reports.overview()


@register.simple_tag
def needing_a_person(overview: reports.Overview, payloads: bool) -> list[Any]:
    """The oldest few of each kind."""
    groups = {"indeterminate": overview.indeterminate, "stuck": overview.stuck}
    oldest = (
        reports.find(view=view, brief=True).reverse()[:MOST_URGENT] for view, group in groups.items() if group.count
    )
    rows = {row for found in oldest for row in found}
    return described(sorted(rows, key=lambda row: row.created_at), overview.now, payloads)


@register.inclusion_tag("flowx_django/parts/breadcrumbs.html", takes_context=True)
def breadcrumbs(context: Context) -> dict[str, Any]:
    def link(name: str, *args: object) -> str:
        return reverse(f"admin:{name}", args=args, current_app=context["request"].current_app)

    trail = [(link("index"), _("Home")), (link("app_list", "flowx_django"), _("Flows"))]
    if instance := context.get("instance"):
        trail.append((link("flowx_django_flowinstance_changelist"), _("All instances")))
        trail.append((link("flowx_django_flowinstance_change", instance.pk), str(instance)))
    if "form" in context:
        trail.append(("", context["title"]))
    trail[-1] = ("", trail[-1][1])
    return {"trail": trail, "as_list": django.VERSION >= (6, 1)}
