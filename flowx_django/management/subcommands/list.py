from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser

from flowx_django import reports
from flowx_django.api import documents
from flowx_django.api.paging import Page, page
from flowx_django.management.base import Subcommand
from flowx_django.management.options import comma_separated, duration, positive
from flowx_django.management.text import shortened, table
from flowx_django.reports.reasons import span
from flowx_django.states import State

WHY_LENGTH = 120


class Command(Subcommand):
    help = "List instances, newest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("search", nargs="?", default="", help='An id or its start, a key, or "shop.Order 12".')
        views = parser.add_mutually_exclusive_group()
        for view in reports.VIEWS:
            views.add_argument(f"--{view}", dest="view", action="store_const", const=view, help=f"Only {view} ones.")
        parser.add_argument("--state", action="append", default=[], help="Repeat it, or separate states by commas.")
        parser.add_argument("--flow", default="", help="Only this flow's.")
        parser.add_argument("--owner", default="", help="Only those of flows with this owner=.")
        parser.add_argument("--older-than", type=duration, metavar="AGE", help="Such as 90s, 15m, 2h or 7d.")
        parser.add_argument("--newer-than", type=duration, metavar="AGE")
        parser.add_argument("--limit", type=positive, default=50, help="How many to list. By default 50.")
        parser.add_argument("--cursor", help="Go on from where an earlier list stopped.")

    def handle(self, **options: Any) -> None:
        filters = {name: options[name] for name in ("view", "search", "flow", "owner", "older_than", "newer_than")}
        found = page(reports.find(states=_states(options["state"]), **filters), options["cursor"], options["limit"])
        results = documents.summaries(found.instances, payloads=True) if self.json else []
        self.report({"cursor": found.cursor, "results": results}, _describe(found))


def _states(given: list[str]) -> list[str]:
    states = [name.lower().replace("-", "_").replace(" ", "_") for name in comma_separated(given)]
    for name in states:
        if name not in list(State):
            fix = "Use --stuck." if name == "stuck" else f"The states are {', '.join(State)}."
            raise CommandError(f"There is no state {name!r}. {fix}")
    return states


def _describe(found: Page) -> Iterator[str]:
    if not found.instances:
        yield "No instance matches."
        return
    now = reports.now()
    rows = (
        (it.id, it.flow_name, it.key, it.state, span(now - it.created_at), shortened(reports.why(it, now), WHY_LENGTH))
        for it in found.instances
    )
    yield from table(rows, ("id", "flow", "key", "state", "age", "why"))
    if found.cursor:
        yield f"There are more. Raise --limit, or add --cursor {found.cursor}"
