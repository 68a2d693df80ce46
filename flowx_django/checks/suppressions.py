"""`@flow(suppress=...)`: which checks it silences, and whether it says why."""

import re
from collections.abc import Mapping

from flowx_django.analysis.outline import Site
from flowx_django.analysis.survey import AnyFlow
from flowx_django.checks.findings import Finding

# A check that is an error or a warning by the flow's profile is silenced under either letter.
SUPPRESSIBLE = (
    "E1006",
    "E1007",
    "E1008",
    "E1009",
    "E1011",
    "W1012",
    "E1017",
    "W1028",
    "W1050",
    "E1051",
    "E1052",
    "E1053",
    "E1054",
    "W1055",
)
_NUMBERS = {code[1:] for code in SUPPRESSIBLE}
_CODE = re.compile(r"\s*(?:flowx\.?)?[EW]?(\d{4})\s*", re.IGNORECASE)
_EXAMPLE = 'suppress={"W1012": "holds expire after 15 minutes"}'


def read(flow: AnyFlow) -> tuple[set[str], list[Finding]]:
    """The numbers of the checks that are silenced, and the mistakes in asking for that."""
    given: object = flow.suppress
    if not isinstance(given, Mapping):
        return set(), [_no_reason(flow, repr(given))]
    silenced, mistakes = set(), []
    for code, reason in given.items():
        match = _CODE.fullmatch(str(code))
        if match is None or match[1] not in _NUMBERS:
            text = f"Flow {flow.name!r} suppresses {code!r}, which is not a check that a flow can silence."
            mistakes.append(Finding("E1061", Site.of(flow), text, f"Name one of {', '.join(SUPPRESSIBLE)}."))
        elif isinstance(reason, str) and reason.strip():
            silenced.add(match[1])
        else:
            mistakes.append(_no_reason(flow, repr(code)))
    return silenced, mistakes


def _no_reason(flow: AnyFlow, what: str) -> Finding:
    text = f"Flow {flow.name!r} suppresses {what} with no reason, so nobody can tell whether that is still right."
    return Finding("E1060", Site.of(flow), text, f"Give a reason that a reviewer can weigh, as in {_EXAMPLE}.")
