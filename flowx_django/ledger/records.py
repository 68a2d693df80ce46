"""What the journal says about one call."""

from datetime import datetime

from msgspec import Raw

from flowx_django.codec.failures import Failure
from flowx_django.ledger.entries import NOTHING, CallSpec, CallType, Entry
from flowx_django.states import OUTSIDE, Effect, State


class Progress:
    """How far a call, or its undo, has got. Defaults are on the class because most calls change few of them."""

    effect: Effect | None = None
    attempts = 0
    spent = 0  # attempts counted against the retry policy
    in_flight = False
    unknown: tuple[int, ...] = ()  # attempts that may have had their effect
    lost: tuple[int, ...] = ()  # attempts that never reported, whatever was decided about them since
    turned_away = 0  # times that the database did, which cost no attempt
    last_unknown = False
    refused = False
    retry_at: datetime | None = None
    deadline: datetime | None = None  # of the latest attempt
    error: Failure | None = None

    unanswered = 0  # times that `reconcile` couldn't tell
    no_answer: Entry | None = None  # the latest of those
    ruled_out = 0  # times that it said "not happened"

    done = False
    succeeded = False
    credited = 0  # the attempt that the success is put down to
    by_verdict = False
    borne_out = False  # an attempt has since reported the verdict's result
    by_hand = False
    interrupted = False
    value: Raw = NOTHING
    corrected: Raw = NOTHING  # the true result, which its undo gets, if the body was told another
    unstorable: Failure | None = None
    signal = ""
    child: str | None = None
    child_state: State | None = None

    def __init__(self, undo: bool, effect: Effect | None) -> None:
        self.undo = undo
        self.effect = effect

    @property
    def in_doubt(self) -> bool:
        return bool(self.unknown) and not self.succeeded

    @property
    def may_be_acting(self) -> bool:
        return self.in_flight and self.effect in OUTSIDE


class Record:
    """One position in the body: the call made there, and the undo that it may owe."""

    undoing: Progress | None = None
    incurred = False  # an undo has been owed at some time
    released = False  # and was dropped at a point of no return
    cause: Failure | None = None  # set once the undo is called for

    def __init__(self, position: int, call: CallSpec) -> None:
        self.position = position
        self.call = call
        self.scope = call.scope
        self.forward = Progress(False, call.effect)

    def progress(self, undo: bool) -> Progress:
        if not undo:
            return self.forward
        if self.undoing is None:
            self.undoing = Progress(True, None)
        return self.undoing

    def name(self, undo: bool) -> str:
        return self.call.undo.name if undo and self.call.undo else self.call.name

    @property
    def unwinds_child(self) -> bool:
        """Its undo is the default one of a child: unwind that instance."""
        return self.call.undo is None and self.call.type in (CallType.FLOW, CallType.BRANCH)

    @property
    def undo_failed(self) -> bool:
        return self.undoing is not None and self.undoing.done and not self.undoing.succeeded
