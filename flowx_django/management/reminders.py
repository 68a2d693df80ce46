"""When a looping scan hints a queue again."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

LONGEST_SECONDS = 60


@dataclass
class _Reminder:
    oldest: datetime
    sent_at: float
    pause: float


class Reminders:
    """While a queue's oldest work doesn't move nothing is consuming it, and more messages would only pile up."""

    def __init__(self, first_pause: float) -> None:
        self.first_pause = first_pause
        self._sent: dict[str, _Reminder] = {}

    def queues_to_hint(self, due: Mapping[str, datetime], now: float) -> list[str]:
        self._sent = {queue: sent for queue, sent in self._sent.items() if due.get(queue) == sent.oldest}
        hinted = []
        for queue, oldest in due.items():
            sent = self._sent.get(queue)
            if sent is None or now >= sent.sent_at + sent.pause:
                pause = min(sent.pause * 2 if sent else self.first_pause, LONGEST_SECONDS)
                self._sent[queue] = _Reminder(oldest, now, pause)
                hinted.append(queue)
        return hinted
