from typing import Any

from django.core.management.base import CommandError, CommandParser

from flowx_django import repair, reports
from flowx_django.definitions.verdicts import Happened, NotHappened
from flowx_django.management.options import read_text
from flowx_django.management.repairing import RepairSubcommand
from flowx_django.models import FlowInstance


class Command(RepairSubcommand):
    help = "Say whether a step or an undo that is in doubt happened."
    mend = staticmethod(repair.resolve)

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        answer = parser.add_mutually_exclusive_group(required=True)
        answer.add_argument("--happened", action="store_true", help="It had its effect, and is not run again.")
        answer.add_argument("--not-happened", action="store_true", help="It had no effect, and may be run again.")
        parser.add_argument("--result", help="What the step returned: JSON, bare text, or - for standard input.")

    def keywords(self, instance: FlowInstance, options: dict[str, Any]) -> dict[str, Any]:
        given = options["result"]
        if not options["happened"]:
            if given is not None:
                raise CommandError("What didn't happen has no result. Leave out --result.")
            return {"verdict": NotHappened()}
        asked = repair.question(instance, reports.Journal(instance).trusted)
        if asked is None:
            raise CommandError(f"{instance} has changed, and nothing is in doubt now. Look at it again.")
        if given is None and asked.takes_result:
            raise CommandError(f"Say what {asked.name!r} returned with --result. If it returned None, that is null.")
        return {"verdict": Happened(reports.parse_result(asked, read_text(given or "")))}
