"""What people are shown about instances. The admin, the API and the command line all read through this.

Reports are `msgspec` structs, so `msgspec.to_builtins` turns any of them into JSON data.
"""

from flowx_django.reports.answers import parse_result, parse_value
from flowx_django.reports.details import Detail, detail
from flowx_django.reports.health import Overview, overview
from flowx_django.reports.journals import Journal
from flowx_django.reports.listing import VIEWS, Count, capped_count, find, flow_names, now, owners
from flowx_django.reports.previews import Preview, preview
from flowx_django.reports.reasons import why
from flowx_django.reports.strips import Strip, strips
from flowx_django.reports.timelines import Event, entries

__all__ = [
    "VIEWS",
    "Count",
    "Detail",
    "Event",
    "Journal",
    "Overview",
    "Preview",
    "Strip",
    "capped_count",
    "detail",
    "entries",
    "find",
    "flow_names",
    "now",
    "overview",
    "owners",
    "parse_result",
    "parse_value",
    "preview",
    "strips",
    "why",
]
