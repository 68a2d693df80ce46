"""Driving the real engine by hand: no stubs, only the clock is moved."""

from datetime import timedelta

from flowx_django import clock, step
from flowx_django.worker.scan import run_due

OPERATOR = {"by": "tester", "reason": "checked"}


def drain(instance=None, *, after=0):
    """Run what is due `after` seconds from now, and return the instance's state."""
    clock.offset += timedelta(seconds=after)
    run_due(grace=0)
    if instance is not None:
        instance.refresh_from_db()
        return instance.state
    return None


def settle(instance):
    """The same, through every retry's delay."""
    for _ in range(10):
        drain(after=100)
    return drain(instance)


def take_over():
    """From inside a step: its lease runs out, and another worker does all it can before the step goes on."""
    drain(after=16)


def undoable(name, calls, effect="external", **options):
    """A step that records `name`, whose undo records `undo name`."""

    def undo(n=None):
        calls.append(f"undo {name}" if n is None else f"undo {name} {n}")

    def forward(n=None):
        calls.append(name if n is None else f"{name} {n}")
        return n

    compensate = step(undo, name=f"undo_{name}", effect="idempotent")
    return step(forward, name=name, effect=effect, compensate_with=compensate, **options)


def raising(error, name="fail", **options):
    def fail():
        raise error

    return step(fail, name=name, **options)
