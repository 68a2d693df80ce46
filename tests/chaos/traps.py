"""Catching a worker at a chosen point, so that a fault lands there. A trap is a file, and renaming it takes it."""

import os
from contextlib import contextmanager, suppress
from typing import NamedTuple

from tests.support.waiting import wait_until

WRITE = "write"  # of the journal
STEPS = ("reserve_stock", "charge", "ship", "refund", "release_stock", "call_off", "revoke_points")
POINTS = [f"{moment}-{place}" for place in (*STEPS, WRITE) for moment in ("before", "after")]


class Catch(NamedTuple):
    pid: int
    instance_id: str


class Traps:
    def __init__(self, directory):
        self.directory = directory / "traps"
        self.directory.mkdir(exist_ok=True)

    @contextmanager
    def set(self, point, seconds):
        """Gives the process that was caught, or None if none came by. It is let go at the end of the block."""
        trap = self.directory / point
        trap.touch()
        with suppress(TimeoutError):
            wait_until(lambda: not trap.exists(), timeout=seconds)
        trap.unlink(missing_ok=True)
        held = next(self.directory.iterdir(), None)
        if held is None:
            yield None
            return
        try:
            yield Catch(int(held.stem), held.suffix[1:])
        finally:
            held.unlink()

    def pass_by(self, point, instance_id):
        held = self.directory / f"{os.getpid()}.{instance_id}"
        with suppress(FileNotFoundError):
            (self.directory / point).rename(held)
            wait_until(lambda: not held.exists())
