"""The saga that every engine runs: each step adds one to a number, and has an undo."""

from collections import Counter
from typing import NamedTuple

EFFECTS_TABLE = "CREATE TABLE bench_effect (kind text NOT NULL, number integer NOT NULL)"
WRITE_EFFECT = "INSERT INTO bench_effect (kind, number) VALUES (%s, %s)"
UNDONE = "undone"

calls = Counter()


class Declined(Exception):
    pass


class Work(NamedTuple):
    steps: int = 3
    fails: bool = False  # the last step does, and the others are undone
    database: bool = False  # each step and undo inserts a row, in one transaction with its checkpoint

    def __str__(self):
        kind = '`"database"` steps' if self.database else "steps"
        return f"{self.steps} {kind}{', the last failing, and the unwind' if self.fails else ''}"

    @property
    def outcome(self):
        return UNDONE if self.fails else self.steps

    @property
    def effects(self):
        done = range(self.steps - self.fails)
        return [(kind, number) for kind in ("do", "undo")[: 1 + self.fails] for number in done]


def act(kind, number, declines=False, execute=None):
    """What a step or an undo does. `execute` runs a statement on the engine's connection."""
    if declines:
        raise Declined("no stock")
    calls[kind, number] += 1
    if execute:
        execute(WRITE_EFFECT, (kind, number))
    return number + 1


def saga_by_hand(work, perform):
    """The saga for an engine with no undos of its own. `perform(kind, number, declines)` is one checkpointed step.

    It returns after an unwind, which costs those engines less than failing does.
    """
    number = 0
    try:
        while number < work.steps:
            number = perform("do", number, work.fails and number == work.steps - 1)
    except Declined:
        for done in reversed(range(number)):
            perform("undo", done, False)
        return UNDONE
    return number
