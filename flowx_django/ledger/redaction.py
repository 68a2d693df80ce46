"""Hiding secrets from everything that people read. The journal itself keeps the real values."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from django.views.debug import SafeExceptionReporterFilter
from msgspec import Raw

from flowx_django.codec import values
from flowx_django.ledger.fold import Ledger
from flowx_django.ledger.records import Record

HIDDEN = SafeExceptionReporterFilter.cleansed_substitute
_SHORTEST_SECRET = 3
_SHORTEST_INFIX = 8  # a shorter secret is hidden only where it stands as a word


@lru_cache(1024)
def _named_like_a_secret(name: str) -> bool:
    return bool(SafeExceptionReporterFilter.hidden_settings.search(name))


def _can_be_secret(data: object) -> bool:
    return type(data) in (str, int) and len(str(data)) >= _SHORTEST_SECRET


def _mark(secret: str) -> str:
    return "#" + hashlib.blake2s(secret.encode(), digest_size=8).hexdigest()


class Redactor:
    """Hides values by their names, and then wherever else those values turn up: in messages, or under other names."""

    def __init__(self, sensitive: Iterable[str] = ()) -> None:
        self._names = set(sensitive)
        self._inherits = any(name.startswith("#") for name in self._names)
        self._secrets: set[str] = set()
        self._records_read = 0

    def learn(self, arguments: Mapping[str, Raw]) -> None:
        for name, raw in arguments.items():
            self._learn_value(raw, self._is_secret(name))

    def learn_ledger(self, ledger: Ledger) -> None:
        """May be called again as the ledger grows: only what was still open is read twice."""
        records = list(islice(ledger.records.values(), self._records_read, None))
        for record in records:
            self._names.update(name for name in self._marks(record) if name != "result")
        for record in records:
            self.learn(record.call.args)
            if record.call.undo:
                self.learn(record.call.undo.args)
            self._learn_value(record.forward.value, self.hides_result(record))
        self._records_read = min(ledger.open, default=len(ledger.records))

    def marks_for_child(self, arguments: Mapping[str, Raw]) -> list[str]:
        """A mark for each value in these arguments that is, or quotes, a secret. A child couldn't tell by its name."""
        if not self._secrets:
            return []
        given = Redactor()
        for raw in arguments.values():
            given._collect(values.readable(raw), secret=True)
        return sorted(_mark(text) for text in given._secrets if self.text(text) != text)

    def hides_result(self, record: Record) -> bool:
        return "result" in record.call.sensitive or _named_like_a_secret(record.call.name)

    def arguments(self, arguments: Mapping[str, Raw]) -> dict[str, Any]:
        return {name: self.value(raw, self._is_secret(name)) for name, raw in arguments.items()}

    def value(self, raw: Raw | str, secret: bool = False) -> Any:
        """A stored value as readable JSON data."""
        return HIDDEN if secret else self._hide(values.readable(raw))

    def text(self, text: str) -> str:
        for secret in sorted((secret for secret in self._secrets if secret in text), key=len, reverse=True):
            if len(secret) >= _SHORTEST_INFIX:
                text = text.replace(secret, HIDDEN)
            else:
                text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
        return text

    @staticmethod
    def _marks(record: Record) -> tuple[str, ...]:
        return record.call.sensitive + (record.call.undo.sensitive if record.call.undo else ())

    def _is_secret(self, name: str) -> bool:
        return name in self._names or _named_like_a_secret(name)

    def _learn_value(self, raw: Raw, secret: bool) -> None:
        if raw and (secret or self._inherits or b"{" in bytes(raw)):  # only an object has names of its own
            self._collect(values.readable(raw), secret)

    def _collect(self, data: Any, secret: bool) -> None:
        if isinstance(data, dict):
            for name, item in data.items():
                self._collect(item, secret or self._is_secret(name))
        elif isinstance(data, list):
            for item in data:
                self._collect(item, secret)
        elif (secret or (self._inherits and _mark(str(data)) in self._names)) and _can_be_secret(data):
            self._secrets.update({str(data), repr(data).strip("'\"")} - {""})

    def _hide(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {
                self.text(name): HIDDEN if self._is_secret(name) else self._hide(item) for name, item in data.items()
            }
        if isinstance(data, list):
            return [self._hide(item) for item in data]
        if isinstance(data, str):
            return self.text(data)
        return HIDDEN if type(data) is int and str(data) in self._secrets else data
