import signal

from flowx_django.models import FlowInstance, JournalEntry
from flowx_django.retention import prune
from tests.processes.outcomes import settles
from tests.processes.sagas import effects, parent
from tests.support.waiting import wait_until

DIE_MIDWAY = """
import os, signal
from django.db import connection
from flowx_django.retention import prune

def die_after_deleting_entries(execute, sql, *rest):
    result = execute(sql, *rest)
    if "DELETE FROM flowx_journal" in sql:
        os.kill(os.getpid(), signal.SIGKILL)
    return result

with connection.execute_wrapper(die_after_deleting_entries):
    prune(0)
"""


def test_a_prune_killed_midway_leaves_whole_trees_and_a_reused_key_inherits_nothing(cluster):
    first = parent.options(key="order-7").start("proc_external")
    assert settles(first, working=True) == "completed"
    entries = JournalEntry.objects.count()

    assert cluster.python("manage.py", "shell", "--command", DIE_MIDWAY).wait() == -signal.SIGKILL
    assert (FlowInstance.objects.count(), JournalEntry.objects.count()) == (2, entries)

    wait_until(lambda: prune(0))  # The server may not yet have noticed the death, and still hold its locks.
    second = parent.options(key="order-7").start("proc_external")
    assert settles(second, working=True) == "completed"
    assert effects() == ["proc_external"] * 2
    assert JournalEntry.objects.count() == entries
