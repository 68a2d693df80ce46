"""An `except` that waits for an exception which an outside step never hands to the body."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ObjectDoesNotExist

from flowx_django.analysis.outline import Handler
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.checks.findings import Finding, through
from flowx_django.definitions.steps import Step
from flowx_django.exceptions import FlowError, StepTimeout
from flowx_django.states import OUTSIDE


class Handlers:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        # An `except` in a shared helper is in order if it can fire for any one of its callers.
        self._live = {
            (handler.site, handler.catches)
            for flow in survey.flows
            for handler in survey.reading(flow).handlers
            if _can_fire(handler)
        }

    def check(self, flow: AnyFlow) -> Iterator[Finding]:
        for handler in self._survey.reading(flow).handlers:
            if handler.reachable and (handler.site, handler.catches) not in self._live:
                name = handler.catches.__name__
                steps = " or ".join(dict.fromkeys(repr(use.target.name) for use in handler.uses if use.target))
                yield Finding(
                    "W1050",
                    handler.site,
                    f"`except {name}` in flow {flow.name!r}{through(handler)} never sees what step {steps} raises, "
                    f"because {name} is not a declared failure. It leaves the outcome unknown: the step is in doubt, "
                    "and the handler doesn't run.",
                    f"If {name} proves that nothing happened, add fails_on={name} to the step. If not, give the step "
                    "reconcile= or compensate_in_doubt=True.",
                )


def _can_fire(handler: Handler) -> bool:
    caught = handler.catches
    # A step's rows are fetched before it is attempted, so a missing one is a plain failure.
    if not issubclass(caught, Exception) or issubclass(caught, FlowError | ObjectDoesNotExist):
        return True
    targets = [use.target for use in handler.uses if use.target]
    steps = [target for target in targets if isinstance(target, Step) and _hides_undeclared(target)]
    if not steps or len(steps) < len(targets):
        return True
    raised = handler.other_errors.union(*(step.fails_on for step in steps))
    if any(step.timeout for step in steps):
        raised.add(StepTimeout)
    return any(issubclass(cls, caught) for cls in raised) or _descends(caught, tuple(raised))


def _hides_undeclared(step: Step[..., Any]) -> bool:
    return step.effect in OUTSIDE and step.reconcile is None and not step.compensate_in_doubt


def _descends(cls: type[BaseException], bases: tuple[type, ...]) -> bool:
    """Whether the class, or any subclass of it, is one of these."""
    own = (child for child in cls.__subclasses__() if not issubclass(child, FlowError))
    return issubclass(cls, bases) or any(_descends(child, bases) for child in own)
