from flowx_django import repair
from flowx_django.management.repairing import RepairSubcommand


class Command(RepairSubcommand):
    help = "Go on after a pause."
    mend = staticmethod(repair.resume)
