from flowx_django import repair
from flowx_django.management.repairing import RepairSubcommand


class Command(RepairSubcommand):
    help = "Start nothing more until the instance is resumed."
    mend = staticmethod(repair.pause)
    asks = False  # it can be taken back, and a running instance would move on while the question was open
