"""Named points at which a test holds another process, to kill or freeze it exactly there."""

from pathlib import Path

from django.conf import settings

from tests.support.waiting import wait_until


class Gate:
    """Once closed, it holds the first thread that comes to it. Later ones pass."""

    def __init__(self, name):
        self.name = name
        self._closed = Path(settings.TEST_GATES, f"{name}.closed")
        self._holding = Path(settings.TEST_GATES, f"{name}.holding")

    def close(self):
        self._closed.touch()
        return self

    @property
    def is_closed(self):
        return self._closed.exists()

    def wait(self):
        wait_until(self._holding.exists, describe=lambda: f"nothing came to the gate {self.name!r}")

    def open(self):
        self._holding.unlink()

    def enter(self):
        try:
            self._closed.rename(self._holding)
        except FileNotFoundError:
            return
        wait_until(lambda: not self._holding.exists(), timeout=300)
