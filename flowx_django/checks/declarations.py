"""Whether `signals=`, `tracks=` and `sensitive=` agree with the code and the databases."""

import difflib
from collections.abc import Iterator

from django.db import router

from flowx_django.analysis.outline import Site, Target
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.checks.findings import Finding, through
from flowx_django.models import FlowInstance


def check(flow: AnyFlow, survey: Survey) -> Iterator[Finding]:
    yield from _unlisted_signals(flow, survey)
    yield from _untracked_status(flow, survey)
    yield from _tracked_database(flow)
    yield from misspelt_secrets(flow)


def misspelt_secrets(target: Target) -> Iterator[Finding]:
    """A name may also be a field deep inside a value, so only a near miss of a plain parameter is reported."""
    signature = target.signature
    for name in sorted({*target.sensitive} - {*signature.parameters, "result"}):
        plain = [other for other in signature.parameters if signature.annotations[other] in (str, int)]
        for meant in difflib.get_close_matches(name.lower(), {*plain, "result"} - {*target.sensitive}, 1, 0.9):
            text = f"sensitive= names {name!r}, which isn't a parameter of {signature.title}, so {meant!r} is shown."
            yield Finding("W1055", Site.of(target), text, f"Name {meant!r} in sensitive=.")


def _unlisted_signals(flow: AnyFlow, survey: Survey) -> Iterator[Finding]:
    if flow.signals is None:
        return
    for wait in survey.reading(flow).waits:
        for name in wait.signals if wait.reachable else ():
            if name is not None and name not in flow.signals:
                yield Finding(
                    "E1052",
                    wait.site,
                    f"Flow {flow.name!r} waits for the signal {name!r}{through(wait)}, which its signals= doesn't "
                    "list. The instance would be blocked there.",
                    f"Correct the name, or add it to signals={list(flow.signals)!r}.",
                )


def _untracked_status(flow: AnyFlow, survey: Survey) -> Iterator[Finding]:
    for write in survey.reading(flow).status_writes:
        if write.reachable and flow.tracks is None:
            text = (
                f"Flow {flow.name!r} calls set_status(){through(write)}, but tracks no row. It would fail and unwind."
            )
            yield Finding("E1054", write.site, text, "Add tracks=Tracks(Model.status), or write the status in a step.")


def _tracked_database(flow: AnyFlow) -> Iterator[Finding]:
    if flow.tracks is None:
        return
    rows, journal = router.db_for_write(flow.tracks.model), router.db_for_write(FlowInstance)
    if rows != journal:
        label = flow.tracks.model._meta.label
        yield Finding(
            "E1053",
            Site.of(flow),
            f"Flow {flow.name!r} tracks {label}, on the database {rows!r}, but the journal is on {journal!r}. "
            "A status can't be committed with the journal, so a crash could leave the two disagreeing.",
            f"Route {label} and the app flowx_django to one database. Or remove tracks=, and use a step.",
        )
