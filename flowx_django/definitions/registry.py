"""Steps and flows by name, which is how the journal refers to them."""

import difflib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django.utils.module_loading import autodiscover_modules

from flowx_django.exceptions import DefinitionError, UnknownFlow

if TYPE_CHECKING:
    from flowx_django.definitions.flows import Flow
    from flowx_django.definitions.steps import Step

BRANCH_PREFIX = "step:"  # the one-step flow in which a gather runs a bare step
COMMAND_PREFIX = "command:"

steps: "dict[str, Step[..., Any]]" = {}
flows: "dict[str, dict[int, Flow[..., Any]]]" = {}
autostarted: set[str] = set()
triggered: set[str] = set()
# Definitions that are built from a name such as "command:shop.Book", by that name's prefix.
derivers: dict[str, Callable[[str], Any]] = {}


def discover() -> None:
    autodiscover_modules("flows")


def add_step(step: "Step[..., Any]") -> None:
    for name in step.names:
        if name in steps and not step.redefines(steps[name]):
            raise DefinitionError(
                f"Two steps are named {name!r}: {steps[name].location} and {step.location}. The journal finds a step "
                'by its name, so set name= on one of them, as in @step(name="billing.charge").'
            )
    steps.update(dict.fromkeys(step.names, step))


def add_flow(flow: "Flow[..., Any]") -> None:
    for name in flow.names:
        other = flows.get(name, {}).get(flow.version)
        if other is not None and not flow.redefines(other):
            raise DefinitionError(
                f"Two flows are named {name!r} with version {flow.version}: {other.location} and {flow.location}. "
                "Rename one, or give it a higher version=."
            )
    for name in flow.names:
        flows.setdefault(name, {})[flow.version] = flow
    if flow.tracks and flow.tracks.autostart:
        autostarted.add(flow.name)
    if flow.trigger:
        triggered.add(flow.name)


def find_flow(name: str, version: int) -> "Flow[..., Any] | None":
    """The definition that runs a stored instance, if this process has it."""
    if name.startswith(BRANCH_PREFIX):
        step = steps.get(name.removeprefix(BRANCH_PREFIX))
        return step.branch if step else None
    return flows.get(name, {}).get(version) or _derive(name)


def find_step(name: str) -> "Step[..., Any] | None":
    return steps.get(name) or _derive(name)


def _derive(name: str) -> Any:
    prefix, _, rest = name.partition(":")
    return derivers[prefix](rest) if prefix in derivers else None


def get_flow(name: str) -> "Flow[..., Any]":
    """The highest version of a flow, which is the one that a start takes."""
    if name not in flows:
        close = difflib.get_close_matches(name, flows, n=1)
        fix = f"Did you mean {close[0]!r}?" if close else "Flows are found in each installed app's flows.py."
        raise UnknownFlow(f"There is no flow named {name!r}. {fix}")
    versions = flows[name]
    return versions[max(versions)]


def all_flows() -> "list[Flow[..., Any]]":
    found = {flow for versions in flows.values() for flow in versions.values()}
    return sorted(found, key=lambda flow: (flow.name, flow.version))


def all_steps() -> "list[Step[..., Any]]":
    return sorted(set(steps.values()), key=lambda step: step.name)


@contextmanager
def isolated() -> Iterator[None]:
    """Forget on leaving whatever was defined inside. For tests that define steps and flows of their own."""
    saved_steps, saved_flows = dict(steps), {name: dict(versions) for name, versions in flows.items()}
    try:
        yield
    finally:
        steps.clear()
        steps.update(saved_steps)
        flows.clear()
        flows.update(saved_flows)
