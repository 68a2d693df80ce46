from flowx_django import repair
from flowx_django.management.repairing import RepairSubcommand


class Command(RepairSubcommand):
    help = "End an instance and its unfinished children, with nothing undone."
    mend = staticmethod(repair.terminate)
