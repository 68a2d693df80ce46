"""A Celery broker that is only a folder (`folder:///path`), for demos and tests.

Kombu's own file transport writes a message in place, so a worker can read half of one. This one renames it in.
"""

import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any
from uuid import uuid4

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):
    def _folder(self, queue: str) -> Path:
        transport: Any = self.connection
        folder = Path("/", transport.client.virtual_host, queue)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _messages(self, queue: str) -> list[Path]:
        return sorted(self._folder(queue).glob("*.json"))

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        draft = self._folder(queue) / f"{time.time_ns()}-{uuid4().hex}"
        draft.write_text(dumps(message))
        draft.rename(draft.with_suffix(".json"))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in self._messages(queue):
            with suppress(FileNotFoundError):  # Another worker took it.
                text = path.read_text()
                path.unlink()
                return loads(text)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "folder"
    polling_interval = 0.05
