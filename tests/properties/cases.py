"""What Hypothesis generates: a flow as a tree, and a schedule of what befalls it."""

from dataclasses import dataclass

from hypothesis import strategies as st


@dataclass(frozen=True)
class Act:
    """A step. Each script says what its provider does on successive calls, after which it works."""

    effect: str = "external"
    undo: str | None = None  # the undo's effect, or "flow"
    script: tuple[str, ...] = ()
    undo_script: tuple[str, ...] = ()
    reconcile: str | None = None  # "answers" or "raises", for the undo too
    compensate_in_doubt: bool = False
    retries: bool = False


@dataclass(frozen=True)
class Saga:
    body: tuple
    completes: bool = True
    on_unwind: bool = False


@dataclass(frozen=True)
class Try:
    body: tuple
    catches_cancel: bool = False


@dataclass(frozen=True)
class Child:
    body: tuple
    has_deadline: bool = False
    locks: bool = False  # children at one depth share a lock


@dataclass(frozen=True)
class Gather:
    body: tuple  # of acts and children
    limit: int | None = None
    return_exceptions: bool = False


@dataclass(frozen=True)
class Do:
    what: str  # "raise", "sleep", "wait", "wait_briefly" or "now"


@dataclass(frozen=True)
class Event:
    """Befalls the worker that comes to a point, `gap` points after the previous event."""

    gap: int
    what: str
    amount: int = 0  # how many points a freeze lasts, or which instance a cancel or a repair is for
    at_step: str | None = None  # "before" or "after": it waits for such a point of a step


@dataclass(frozen=True)
class Case:
    body: tuple
    events: tuple[Event, ...] = ()
    fails_at_end: bool = False
    has_deadline: bool = False
    undoes_by_hand: bool = False
    order: int = 0  # seeds which due instance is taken next


def _tuples(elements, least, most):
    return st.lists(elements, min_size=least, max_size=most).map(tuple)


_scripts = st.just(()) | _tuples(st.sampled_from(["refuse", "raise_after", "raise_before", "later", "work"]), 1, 3)
_acts = st.builds(
    Act,
    effect=st.sampled_from(["external", "idempotent", "database", "read_only"]),
    undo=st.sampled_from(["idempotent", "external", "database", "flow", None]),
    script=_scripts,
    undo_script=_scripts,
    reconcile=st.sampled_from([None, "answers", "raises"]),
    compensate_in_doubt=st.booleans(),
    retries=st.booleans(),
)
_others = st.builds(Do, st.sampled_from(["raise", "sleep", "wait", "wait_briefly", "now"]))


def _bodies(depth):
    if not depth:
        return _tuples(_acts | _others, 1, 2)
    inner = _bodies(depth - 1)
    child = st.builds(Child, inner, st.booleans(), st.booleans())
    nodes = st.one_of(
        _acts,
        _others,
        child,
        st.builds(Saga, inner, st.booleans(), st.booleans()),
        st.builds(Try, inner, st.booleans()),
        st.builds(Gather, _tuples(_acts | child, 0, 3), st.sampled_from([None, 1, 2]), st.booleans()),
    )
    return _tuples(nodes, 1, 3 if depth > 1 else 2)


_faults = ["go_stale", "crash", "stall", "disconnect"]
_interventions = ["cancel", "unwind", "pause", "retry", "signal", "terminate"]
_amounts = st.sampled_from([999, 12, 0, 1, 2, 3, 4, 5, 7, 9, 16, 24])
_events = st.one_of(
    st.builds(Event, st.integers(0, 9), st.sampled_from(_faults), _amounts),
    st.builds(Event, st.integers(0, 9), st.sampled_from(_interventions), _amounts),
    # Most races need a worker that is lost in the middle of a step.
    st.builds(Event, st.integers(0, 3), st.just("go_stale"), _amounts, st.just("before")),
    st.builds(Event, st.integers(0, 3), st.sampled_from(_faults[:2]), _amounts, st.sampled_from(["after", "before"])),
)

cases = st.builds(
    Case,
    body=st.one_of(_tuples(_acts, 1, 3), _bodies(1), _bodies(2), _bodies(3)),
    events=_tuples(_events, 2, 8),
    fails_at_end=st.booleans(),
    has_deadline=st.booleans(),
    undoes_by_hand=st.booleans(),
    order=st.integers(0, 3),
)

# Several frozen workers in one step, which the general search seldom lines up.
_freezes = st.builds(
    Event, st.just(0), st.just("go_stale"), st.integers(0, 30) | st.just(999), st.sampled_from(["before", "after"])
)
_outside_acts = _tuples(_acts.filter(lambda act: act.effect in ("external", "idempotent")), 1, 1)
crowded_cases = st.builds(
    Case,
    body=_outside_acts | st.tuples(st.builds(Child, _outside_acts)),
    events=_tuples(_freezes, 2, 3),
    fails_at_end=st.booleans(),
    undoes_by_hand=st.booleans(),
    order=st.integers(0, 3),
)
