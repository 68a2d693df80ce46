from typing import Any

from django.core.management.base import CommandParser

from flowx_django import reports
from flowx_django.api import documents
from flowx_django.management.base import Subcommand
from flowx_django.management.describing import describe
from flowx_django.management.options import add_instance, find_instance, positive


class Command(Subcommand):
    help = "Show an instance: why it is where it is, what it owes, its timeline, and the repairs that apply."

    def add_arguments(self, parser: CommandParser) -> None:
        add_instance(parser)
        parser.add_argument("--full", action="store_true", help="With tracebacks and steps' arguments, and uncut.")
        parser.add_argument("--limit", type=positive, default=50, help="How many of the latest events. By default 50.")
        parser.add_argument("--before", type=positive, metavar="SEQUENCE", help="Only the events before this one.")

    def handle(self, **options: Any) -> None:
        instance = find_instance(options)
        detail = reports.detail(instance, payloads=True, before=options["before"], limit=options["limit"])
        self.report(documents.whole(instance, detail, payloads=True), describe(instance, detail, full=options["full"]))
