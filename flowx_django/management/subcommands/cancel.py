from typing import Any

from django.core.management.base import CommandError, CommandParser

from flowx_django.management.base import Subcommand
from flowx_django.management.options import add_author, add_instance, author, find_instance
from flowx_django.states import NEEDS_PERSON


class Command(Subcommand):
    help = "Ask an instance to stop at its next boundary, and to undo what it has done."

    def add_arguments(self, parser: CommandParser) -> None:
        add_instance(parser)
        add_author(parser)

    def handle(self, **options: Any) -> None:
        instance = find_instance(options)
        if not instance.cancel(by=author(options), reason=options["reason"]):
            raise CommandError(f"{instance} has ended, so there is nothing to cancel.")
        held = f" It is {instance.state}, so that waits for a repair." if instance.state in NEEDS_PERSON else ""
        self.report_change(instance, f"Asked {instance} to cancel.{held}")
