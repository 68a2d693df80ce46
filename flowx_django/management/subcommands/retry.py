from flowx_django import repair
from flowx_django.management.repairing import RepairSubcommand


class Command(RepairSubcommand):
    help = "Try again what is blocked, an undo that failed, or a repeatable step in doubt; or take over a hung step."
    mend = staticmethod(repair.retry)
