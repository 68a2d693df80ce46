"""What every subcommand is."""

import json
from collections.abc import Iterable
from typing import Any

import msgspec
from django.core.management.base import BaseCommand, CommandParser, OutputWrapper
from django.core.management.color import Style

from flowx_django.api import documents
from flowx_django.management.text import printable
from flowx_django.models import FlowInstance


class Subcommand:
    help = ""
    json = False  # whether --json was given

    def __init__(self, command: BaseCommand) -> None:
        self._command = command

    @property
    def stdout(self) -> OutputWrapper:
        return self._command.stdout

    @property
    def stderr(self) -> OutputWrapper:
        return self._command.stderr

    @property
    def style(self) -> Style:
        return self._command.style

    def add_arguments(self, parser: CommandParser) -> None:
        pass

    def handle(self, **options: Any) -> None:
        raise NotImplementedError

    def report(self, data: object, lines: Iterable[str]) -> None:
        """Print `data` as one line of JSON under --json, and otherwise `lines`."""
        for line in [json.dumps(msgspec.to_builtins(data, enc_hook=str))] if self.json else lines:
            self.stdout.write(line)
        self.stdout.flush()

    def report_change(self, instance: FlowInstance, sentence: str) -> None:
        self.report(documents.receipt(instance), [printable(sentence)])
