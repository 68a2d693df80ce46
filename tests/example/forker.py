"""Reads numbers. For each, forks a worker that gets SIGKILL at that boundary, and prints how it ended.

A boundary is the moment before any statement that writes, in a transaction or not, so every state that the database
passes through is one that a worker dies in. This process never runs the engine, so its forks inherit no connection.
"""

import gc
import os
import signal
import sys
import traceback
from itertools import count

import django
from django.db import connection
from django.db.models.signals import post_save


def note_undo(sender, instance, update_fields, **kwargs):
    """In the undo's own transaction, with the order's status at that time."""
    from example_project.fulfilment.models import Order
    from tests.processes.models import Write

    if update_fields and update_fields <= {"undone", "points"}:
        order = getattr(instance, "order", None) or Order.objects.get(customer=instance)
        Write.objects.create(name=f"{sender.__name__} while {order.status}", reference=order.pk)


def work_until(boundary):
    from flowx_django.worker.scan import run_due

    boundaries = count(1)

    def wrapper(execute, sql, *rest):
        if ("INSERT" in sql or "UPDATE" in sql) and next(boundaries) == boundary:
            os.kill(os.getpid(), signal.SIGKILL)
        return execute(sql, *rest)

    with connection.execute_wrapper(wrapper):
        run_due(grace=0)


def main():
    django.setup()
    post_save.connect(note_undo)
    gc.freeze()  # Or each fork's first collection would copy every page.
    for line in sys.stdin:
        if pid := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
            continue
        try:
            work_until(int(line))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


if __name__ == "__main__":
    main()
