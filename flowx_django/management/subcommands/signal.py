from typing import Any

from django.core.management.base import CommandParser

from flowx_django.management.base import Subcommand
from flowx_django.management.options import add_instance, find_instance, read_json


class Command(Subcommand):
    help = "Send a signal to an instance."

    def add_arguments(self, parser: CommandParser) -> None:
        add_instance(parser)
        parser.add_argument("name", metavar="SIGNAL", help="The signal's name.")
        parser.add_argument("--payload", default="null", help="JSON, or - to read it from standard input.")
        parser.add_argument("--key", help="A second signal with the same key is dropped.")

    def handle(self, **options: Any) -> None:
        instance, name = find_instance(options), options["name"]
        instance.signal(name, read_json(options["payload"], "--payload"), key=options["key"])
        self.report_change(instance, f"Sent {name!r} to {instance}.")
