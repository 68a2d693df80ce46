"""Whether a flow's profile can give what the flow asks for."""

from collections.abc import Iterator

from flowx_django.analysis.outline import Site
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.checks.findings import Finding, through
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.triggers import Window
from flowx_django.exceptions import DefinitionError
from flowx_django.states import Profile
from flowx_django.streams import events_parameter

MAKE_DURABLE = "Set profile=Profile.DURABLE, and run `manage.py migrate` so that the journal's tables exist"


def check(flow: AnyFlow, survey: Survey) -> Iterator[Finding]:
    if flow.profile is Profile.EPHEMERAL:
        yield from _lost_unwind(flow, survey)
        yield from _needs_journal(flow, survey)
    yield from _trigger(flow)


def _lost_unwind(flow: AnyFlow, survey: Survey) -> Iterator[Finding]:
    use = survey.first_undo(flow)
    if use and use.undo:
        undo = f"it owes the undo {use.undo.name!r} from {use.site}"
    elif flow.compensate_with:
        undo = "it has compensate_with="
    else:
        return
    yield Finding(
        "W1012",
        Site.of(flow),
        f"Flow {flow.name!r} is ephemeral, and {undo}. If the process dies in a crash or a deploy, the undo never "
        "runs, the effect stays, and nothing records that it was owed.",
        f"{MAKE_DURABLE}: without them a durable flow refuses to start. If the effect expires by itself or the loss "
        'is acceptable, say so on the flow: suppress={"W1012": "why"}.',
    )


def _needs_journal(flow: AnyFlow, survey: Survey) -> Iterator[Finding]:
    def finding(site: Site, what: str, otherwise: str) -> Finding:
        text = f"Flow {flow.name!r} is ephemeral, but it {what}, which needs a journal. It would fail at that point."
        return Finding("E1017", site, text, f"{MAKE_DURABLE}. Or {otherwise}.")

    if flow.tracks:
        yield finding(Site.of(flow), "tracks a row", "remove tracks=")
    for wait in survey.reading(flow).waits:
        if wait.reachable:
            yield finding(
                wait.site, f"{'waits for a signal' if wait.signals else 'sleeps'}{through(wait)}", "remove the wait"
            )
    for use in survey.uses(flow):
        for child in use.definitions:
            if isinstance(child, Flow) and child.profile is not Profile.EPHEMERAL:
                what = f"runs the {child.profile} flow {child.name!r}{through(use)}"
                yield finding(use.site, what, "make that flow ephemeral, or .start() it from a step")


def _trigger(flow: AnyFlow) -> Iterator[Finding]:
    example = 'trigger=Window("stream", size=60)'
    if flow.trigger is not None and not isinstance(flow.trigger, Window):
        text = f"trigger= of flow {flow.name!r} is {flow.trigger!r}, which is not a Window, so nothing starts the flow."
        yield Finding("E1042", Site.of(flow), text, f"Write {example}.")
    elif flow.trigger and flow.profile is not Profile.STREAMING:
        yield Finding(
            "E1042",
            Site.of(flow),
            f"Flow {flow.name!r} has a trigger on the stream {flow.trigger.stream!r}, but it is {flow.profile}. "
            "A stream starts only streaming flows, so its events would never reach this one.",
            "Set profile=Profile.STREAMING, which journals as a durable flow does. Or remove trigger=.",
        )
    elif flow.trigger:
        try:
            events_parameter(flow)
        except DefinitionError as error:
            yield Finding(
                "E1043", Site.of(flow), f"{error} Publishing to its stream would fail.", "Change its parameters."
            )
    elif flow.trigger is None and flow.profile is Profile.STREAMING:
        yield Finding(
            "W1028",
            Site.of(flow),
            f"Flow {flow.name!r} is streaming, but no stream starts it. It runs only when code starts it, as a durable "
            "flow does.",
            f"Add {example}, or set profile=Profile.DURABLE.",
        )
