"""Hiding secrets from everything that people read. The journal itself keeps the real values."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from django.views.debug import SafeExceptionReporterFilter
from msgspec import Raw

from flowx_django.codec import values
from flowx_django.ledger.fold import Ledger
from flowx_django.ledger.records import Record

HIDDEN = SafeExceptionReporterFilter.cleansed_substitute
_SECRET_NAME = SafeExceptionReporterFilter.hidden_settings
_SHORTEST_SECRET = 3
_SHORTEST_INFIX = 8  # a shorter secret is hidden only where it stands as a word


class Redactor:
    """Hides values by their names, and then wherever else those values turn up: in messages, or under other names."""

    def __init__(self, sensitive: Iterable[str] = ()) -> None:
        self._names = set(sensitive)
        self._secrets: set[str] = set()
        self._records_read = 0

    def learn(self, arguments: Mapping[str, Raw]) -> None:
        for name, raw in arguments.items():
            if raw:
                self._collect(values.readable(raw), self._is_secret(name))

    def learn_ledger(self, ledger: Ledger) -> None:
        """May be called again as the ledger grows: only what was still open is read twice."""
        records = list(islice(ledger.records.values(), self._records_read, None))
        for record in records:
            self._names.update(name for name in self._marks(record) if name != "result")
        for record in records:
            self.learn(record.call.args)
            self.learn(record.call.undo.args if record.call.undo else {})
            if record.forward.value:
                self._collect(values.readable(record.forward.value), self.hides_result(record))
        self._records_read = min(ledger.open, default=len(ledger.records))

    def names_holding_secrets(self, arguments: Mapping[str, Raw]) -> list[str]:
        """Arguments that a child couldn't know to hide: they are, or quote, a secret of this instance."""
        texts = {name: values.readable(raw) for name, raw in arguments.items()} if self._secrets else {}
        return [name for name, data in texts.items() if self._hide(data) != data]

    def hides_result(self, record: Record) -> bool:
        return "result" in record.call.sensitive or bool(_SECRET_NAME.search(record.call.name))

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
        return name in self._names or bool(_SECRET_NAME.search(name))

    def _collect(self, data: Any, secret: bool) -> None:
        if isinstance(data, dict):
            for name, item in data.items():
                self._collect(item, secret or self._is_secret(name))
        elif isinstance(data, list):
            for item in data:
                self._collect(item, secret)
        elif secret and type(data) in (str, int) and len(str(data)) >= _SHORTEST_SECRET:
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
