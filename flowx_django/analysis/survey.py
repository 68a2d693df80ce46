"""The project's flows, each read once, and what follows from how they call each other."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeAlias

from flowx_django.analysis.outline import Reading, Use
from flowx_django.analysis.reader.engine_calls import read
from flowx_django.analysis.reader.recorder import Shared
from flowx_django.definitions import registry
from flowx_django.definitions.flows import Flow
from flowx_django.states import Profile

AnyFlow: TypeAlias = Flow[..., Any]


class Survey:
    def __init__(self) -> None:
        self.flows = registry.all_flows()
        self._shared = Shared()
        self._readings: dict[AnyFlow, Reading] = {}

    def reading(self, flow: AnyFlow) -> Reading:
        if flow not in self._readings:
            self._readings[flow] = read(flow, self._shared)
        return self._readings[flow]

    def uses(self, flow: AnyFlow) -> Iterator[Use]:
        return (use for use in self.reading(flow).uses if use.reachable)

    def family(self, *flows: AnyFlow) -> list[AnyFlow]:
        """These flows, and every flow that they run as a child or an undo, at any depth."""
        found, seen = list(flows), set(flows)
        for flow in found:
            for use in self.uses(flow):
                children = [child for child in use.definitions if isinstance(child, Flow) and child not in seen]
                seen.update(children)
                found.extend(children)
        return found

    @cached_property
    def journaled(self) -> set[AnyFlow]:
        """A child of a journaled flow is journaled too, whatever its own profile."""
        return set(self.family(*(flow for flow in self.flows if flow.profile is not Profile.EPHEMERAL)))

    def first_undo(self, flow: AnyFlow) -> Use | None:
        """The first call, in the flow or a child, that leaves an undo owed."""
        return next((use for member in self.family(flow) for use in self.uses(member) if use.undo), None)
