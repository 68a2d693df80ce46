"""The one gate between stored payloads and a report."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec import UNSET, Raw, UnsetType

from flowx_django.codec.failures import Failure
from flowx_django.ledger import Record
from flowx_django.ledger.redaction import HIDDEN, Redactor
from flowx_django.models import FlowInstance, InboxMessage, JournalEntry
from flowx_django.reports.journals import Journal
from flowx_django.states import State
from flowx_django.store.lease import UNREADABLE

MOST_DESCENDANTS = 250
MOST_SIGNALS = 100


class Fault(msgspec.Struct):
    type: str
    step: str | None
    message: str | UnsetType = UNSET
    traceback: str | UnsetType = UNSET


class _Secrets(Redactor):
    """Secrets travel up and down a family as arguments, results and errors, so each member's are hidden on all."""

    def learn_member(self, journal: Journal) -> None:
        instance = journal.instance
        self._names.update(instance.sensitive.splitlines())
        self._records_read = 0
        self.learn_ledger(journal.ledger)
        for record in journal.ledger.records.values():
            if record.forward.signal:
                self.learn({record.forward.signal: record.forward.value})
        self.learn(instance.stored_arguments())
        self.learn({self.result_name(instance): Raw(instance.returned or "")})

    def result_name(self, instance: FlowInstance) -> str:
        """A flow's result is hidden if "result" is marked, or if the flow is named like a secret."""
        return "result" if "result" in instance.sensitive.splitlines() else instance.flow_name

    def named(self, name: str, raw: Raw | str, secret: bool = False) -> Any:
        return self.value(raw, secret or self._is_secret(name))


class Privacy:
    """Without `payloads`, everything that passes through here comes out unset, and so is absent from JSON."""

    def __init__(self, journal: Journal, payloads: bool) -> None:
        self.payloads = payloads
        self._instance = instance = journal.instance
        self._secrets = _Secrets()
        self._read: set[str] = set()  # the relatives whose secrets are known
        self._readable = True
        unconsumed = InboxMessage.objects.filter(instance=instance, kind=InboxMessage.SIGNAL, consumed=False)
        self.signals = list(unconsumed.order_by("id")[:MOST_SIGNALS])
        try:
            self._secrets.learn_member(journal)
            for signal in self.signals:
                self._secrets.learn({signal.name: Raw(signal.payload)})
        except UNREADABLE:
            self._readable = False  # with its secrets unknown, nothing is safe to show
        for relative in _journals([*_ancestors(instance), *_descendants(instance)]):
            with suppress(*UNREADABLE):
                self._secrets.learn_member(relative)
                self._read.add(relative.instance.id.hex)

    def sentence(self, text: str) -> str:
        return self._secrets.text(text)

    def arguments(self, arguments: Mapping[str, Raw]) -> dict[str, Any] | UnsetType:
        return {name: self.value(name, raw) for name, raw in arguments.items()} if self.payloads else UNSET

    def value(self, name: str, raw: Raw | str | None, secret: bool = False) -> Any:
        if not (self.payloads and raw):
            return UNSET
        try:
            return self._secrets.named(name, raw, secret or not self._readable)
        except UNREADABLE:
            return HIDDEN

    def flow_arguments(self) -> dict[str, Any] | UnsetType:
        return self.arguments(self._instance.stored_arguments()) if self._readable else UNSET

    def flow_result(self) -> Any:
        return self.value(self._secrets.result_name(self._instance), self._instance.returned)

    def result(self, record: Record, raw: Raw) -> Any:
        secret = self._secrets.hides_result(record) or self._is_unread(record.forward.child)
        return self.value(record.forward.signal, raw, secret)

    def fault(self, failure: Failure | None, child: str | None = None) -> Fault | None:
        if failure is None:
            return None
        fault = Fault(failure.type, failure.step)
        if self.payloads and (self._is_unread(child) or not self._readable):
            fault.message, fault.traceback = HIDDEN, ""
        elif self.payloads:
            fault.message, fault.traceback = self.sentence(failure.message), self.sentence(failure.traceback)
        return fault

    def _is_unread(self, child: str | None) -> bool:
        return child is not None and child not in self._read


def _ancestors(instance: FlowInstance) -> Iterator[FlowInstance]:
    while instance.parent_id and (parent := FlowInstance.objects.filter(pk=instance.parent_id).first()):
        yield (instance := parent)


def _descendants(instance: FlowInstance) -> list[FlowInstance]:
    """A generation at a time. Past the limit, those that didn't complete come first: their errors travel up."""
    found: list[FlowInstance] = []
    generation = [instance]
    while generation:
        children = FlowInstance.objects.filter(parent__in=generation).order_by("-position")
        room = MOST_DESCENDANTS - len(found)
        generation = list(children.exclude(state=State.COMPLETED)[:room])
        generation += children.filter(state=State.COMPLETED)[: room - len(generation)]
        found += generation
    return found


def _journals(instances: list[FlowInstance]) -> list[Journal]:
    rows: defaultdict[UUID, list[tuple[int, datetime, str, str]]] = defaultdict(list)
    stored = JournalEntry.objects.filter(instance__in=instances).order_by("instance_id", "sequence")
    for pk, sequence, at, name, data in stored.values_list("instance_id", "sequence", "created_at", "name", "data"):
        rows[pk].append((sequence, at, name, data))
    return [Journal(instance, rows[instance.pk]) for instance in instances]
