"""Finds the subcommands, and turns what they raise into messages."""

import argparse
import os
import pkgutil
import sys
from importlib import import_module
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import Error as DatabaseError

from flowx_django.exceptions import FlowError
from flowx_django.management import subcommands
from flowx_django.management.base import Subcommand
from flowx_django.management.text import paragraph
from flowx_django.store.errors import is_missing_table


class Command(BaseCommand):
    help = "Inspect, start and repair flows."
    # A failing check elsewhere in the project must not stand between an operator and a repair.
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        shared = self._shared_options()
        choices = parser.add_subparsers(dest="subcommand", required=True, metavar="SUBCOMMAND")
        for module in pkgutil.iter_modules(subcommands.__path__):
            command: Subcommand = import_module(f"{subcommands.__name__}.{module.name}").Command(self)
            own = choices.add_parser(
                module.name.replace("_", "-"), help=command.help, description=command.help, parents=[shared]
            )
            own.add_argument("--json", action="store_true", help="Print JSON.")
            own.set_defaults(chosen=command)
            command.add_arguments(own)

    def _shared_options(self) -> CommandParser:
        """Django's own options, so that they may also come after the subcommand."""
        parser = BaseCommand().create_parser("", "", add_help=False)
        for action in parser._actions:
            action.default = action.help = argparse.SUPPRESS
        return parser

    def handle(self, *args: Any, chosen: Subcommand, **options: Any) -> None:
        chosen.json = options["json"]
        try:
            chosen.handle(**options)
        except BrokenPipeError:
            # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stdout.fileno())
            sys.exit(1)
        except (CommandError, FlowError, ImproperlyConfigured, DatabaseError) as error:
            raise CommandError(_explain(error), returncode=getattr(error, "returncode", 1)) from error


def _explain(error: Exception) -> str:
    message = "\n".join(paragraph(str(error)))
    if not isinstance(error, DatabaseError):
        return message
    if is_missing_table(error):
        return f"A table is missing. Run `manage.py migrate`. The database said: {message}"
    return f"The database failed: {message}"
