from flowx_django import repair
from flowx_django.management.repairing import RepairSubcommand


class Command(RepairSubcommand):
    help = "Run every undo that is owed, from the journal alone."
    mend = staticmethod(repair.unwind)
