from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError

from flowx_django import reports
from flowx_django.management.base import Subcommand
from flowx_django.management.text import moment, printable, table
from flowx_django.reports.health import END_STATES
from flowx_django.reports.reasons import span


class Command(Subcommand):
    help = "Say what needs a person. The exit code is 1 if anything is stuck, indeterminate or left untaken."

    def handle(self, **options: Any) -> None:
        overview = reports.overview()
        self.report(overview, _describe(overview))
        if not overview.healthy:
            raise CommandError(f"Flows need attention: {'; '.join(_troubles(overview))}.")


def _troubles(overview: reports.Overview) -> Iterator[str]:
    for view, group in (("stuck", overview.stuck), ("indeterminate", overview.indeterminate)):
        if group.count:
            yield f"{group.count} {view} (`flowx list --{view}`)"
    if overview.backlogs:
        yield "due work is not being taken"


def _describe(overview: reports.Overview) -> Iterator[str]:
    groups = {name: getattr(overview, name) for name in (*reports.VIEWS, "paused")}
    yield from table(
        ((name, it.count, it.oldest and span(overview.now - it.oldest)) for name, it in groups.items()),
        ("", "count", "oldest"),
    )
    for backlog in overview.backlogs:
        yield ""
        yield printable(f"{backlog.message} Waiting: {backlog.count}.")
    outcomes = overview.outcomes
    if outcomes.flows:
        yield ""
        yield f"Ended since {moment(outcomes.since)}:" if outcomes.capped else "Ended in the last day:"
        rows = ((flow.flow, *(f"{flow.states[state]:,}" for state in END_STATES)) for flow in outcomes.flows)
        yield from table(rows, ("flow", *END_STATES))
    if overview.healthy:
        yield ""
        yield "Healthy."
