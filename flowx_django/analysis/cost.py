"""Durable flows that may be paying for a journal they don't use."""

from dataclasses import dataclass

from flowx_django.analysis.outline import Site
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.definitions.steps import Step
from flowx_django.states import OUTSIDE, Profile


@dataclass(frozen=True)
class UnusedDurability:
    flow: str
    version: int
    location: str
    outside_steps: list[str]  # whose outcome would go unrecorded in a crash, without the journal


def unused_durability(survey: Survey) -> list[UnusedDurability]:
    return [
        UnusedDurability(flow.name, flow.version, str(Site.of(flow)), _outside_steps(flow, survey))
        for flow in survey.flows
        if flow.profile is Profile.DURABLE and not any(_needs_journal(member, survey) for member in survey.family(flow))
    ]


def _needs_journal(flow: AnyFlow, survey: Survey) -> bool:
    """A body that couldn't be read in full gets the benefit of the doubt."""
    reading = survey.reading(flow)
    declared = flow.compensate_with or flow.signals or flow.tracks
    return bool(declared or reading.waits or not reading.complete or any(use.undo for use in reading.uses))


def _outside_steps(flow: AnyFlow, survey: Survey) -> list[str]:
    called = {use.target for member in survey.family(flow) for use in survey.uses(member)}
    return sorted(step.name for step in called if isinstance(step, Step) and step.effect in OUTSIDE)
