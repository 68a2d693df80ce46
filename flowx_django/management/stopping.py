"""A polite stop on SIGTERM or SIGINT."""

import signal
import threading
import time
from typing import Any, Self

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_GLANCE_SECONDS = 0.05


class Stop:
    """The first signal asks for a stop at the next boundary. A second one acts as it usually does."""

    def __init__(self) -> None:
        # A plain flag, because a handler that takes a lock can deadlock with the code that it interrupts.
        self._asked = False
        self._previous: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._ask) for number in _SIGNALS}
        return self

    def __exit__(self, *exception: object) -> None:
        self._restore()

    def asked(self) -> bool:
        return self._asked

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self._asked and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _GLANCE_SECONDS))

    def _ask(self, *frame: object) -> None:
        self._asked = True
        self._restore()

    def _restore(self) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
