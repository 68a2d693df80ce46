"""Types that a journaled flow would have to store, and can't."""

from collections.abc import Iterator

from flowx_django.analysis.outline import Site, Target
from flowx_django.analysis.storable import storage_problem
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.checks.findings import Finding
from flowx_django.definitions.signatures import UNDO_EXTRAS
from flowx_django.definitions.steps import Step

HINT = (
    "Use plain values, a model instance, a dataclass of those, or a pydantic model. Make clients, files and "
    "querysets inside the step that uses them."
)


def check(flow: AnyFlow, survey: Survey) -> Iterator[Finding]:
    if flow not in survey.journaled:
        return
    yield from _check_signature(flow)
    for use in survey.uses(flow):
        if isinstance(use.target, Step):
            yield from _check_signature(use.target)
        elif use.target is None and isinstance(use.undo, Step):
            yield from _check_signature(use.undo, skip=UNDO_EXTRAS | {"return"})


def _check_signature(definition: Target, skip: frozenset[str] = frozenset()) -> Iterator[Finding]:
    signature = definition.signature
    for name, annotation in signature.annotations.items():
        # A parameter that is left to its default is not stored.
        if name not in skip and name not in signature.defaults and (problem := storage_problem(annotation)):
            cost = (
                "The instance would be blocked after the work is done"
                if name == "return"
                else "The call would be refused"
            )
            text = f"The {signature.descriptions[name]} can't be stored in the journal: {problem}. {cost}."
            yield Finding("E1006", Site.of(definition), text, HINT)
