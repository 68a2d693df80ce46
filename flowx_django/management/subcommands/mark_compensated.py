from typing import Any

from django.core.management.base import CommandParser

from flowx_django import repair
from flowx_django.management.repairing import RepairSubcommand
from flowx_django.models import FlowInstance


class Command(RepairSubcommand):
    help = "Record that undos which failed or are in doubt were done by hand."
    mend = staticmethod(repair.mark_compensated)

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--position", type=int, help="Only the undo at this position, from `flowx show`.")

    def keywords(self, instance: FlowInstance, options: dict[str, Any]) -> dict[str, Any]:
        return {"position": options["position"]}
