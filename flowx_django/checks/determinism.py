"""What a body must leave to its steps, because the body runs again on every replay."""

from collections.abc import Iterator
from typing import NamedTuple

from flowx_django.analysis.outline import Danger
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.checks.findings import Finding, through
from flowx_django.states import Profile


class Rule(NamedTuple):
    number: int
    deed: str
    cost: str
    fix: str
    replay_only: bool = False  # correct as it stands in a flow that is never replayed


_DIVERGES = "so the flow can take another path and be blocked"
_IN_ONCE = 'once("name", lambda: ...)'
RULES = {
    Danger.CLOCK: Rule(
        1007,
        "reads the clock",
        f"A replay reads a later time, {_DIVERGES}",
        "Use flowx_django.now(), which records the time, or read the clock in a step.",
    ),
    Danger.PAUSE: Rule(
        1007,
        "pauses its worker",
        "Every replay pauses again, and holds a worker meanwhile",
        "Use flowx_django.sleep(), which parks the instance.",
        replay_only=True,
    ),
    Danger.RANDOMNESS: Rule(
        1008,
        "draws a random value",
        f"A replay draws another, {_DIVERGES}",
        f"Use flowx_django.new_id() for an id, or record the value with {_IN_ONCE}.",
    ),
    Danger.SHARED_STATE: Rule(
        1009,
        "changes state that outlives it",
        "Every replay changes it again, and other workers never see the change",
        "Keep the value in a local variable, or change it in a step.",
    ),
    Danger.ROW_FIELD: Rule(
        1011,
        "reads a row that it holds only by reference",
        "Anything but its pk raises RowNotLoaded in a body",
        f"Use .pk, pass the row to a step, or read it with {_IN_ONCE}.",
        replay_only=True,
    ),
    Danger.QUERY: Rule(
        1011,
        "uses the database",
        "A replay could get another answer, so the query blocks the instance",
        f'Move it to a step with effect="database" or "read_only", or into {_IN_ONCE}.',
    ),
    Danger.START: Rule(
        1011,
        "starts or looks up an instance",
        "That is a query, which blocks the instance",
        'Call the flow to run it as a child, or do this in a step with effect="database".',
        replay_only=True,
    ),
    Danger.IO: Rule(
        1011,
        "does I/O",
        "Every replay does it again, and nothing records or undoes it",
        "Move it to a step.",
    ),
    Danger.THREAD: Rule(
        1051,
        "starts a thread or a process",
        "A step called there is a plain call, which is neither journaled nor undone",
        "Run steps side by side with gather(a.bind(x), b.bind(y)), or use threads inside one step.",
    ),
}


def check(flow: AnyFlow, survey: Survey) -> Iterator[Finding]:
    journaled, reported = flow in survey.journaled, set()
    for hazard in survey.reading(flow).hazards:
        rule = RULES[hazard.danger]
        if not hazard.reachable or (rule.replay_only and not journaled) or (rule.number, hazard.site) in reported:
            continue
        reported.add((rule.number, hazard.site))
        text = f"The body of flow {flow.name!r} {rule.deed} in `{hazard.code}`{through(hazard)}. "
        if hazard.danger is not Danger.THREAD and flow.profile is Profile.EPHEMERAL:
            text += (
                "A journaled flow runs it as a child, so it is replayed. "
                if journaled
                else "It is ephemeral, so this matters once it is made durable or becomes a durable flow's child. "
            )
        yield Finding(f"{'E' if journaled else 'W'}{rule.number}", hazard.site, f"{text}{rule.cost}.", rule.fix)
