"""Notes each call of a step or an undo, in any process, and puts three gates around it.

"before NAME": the engine has decided to call it, and nothing has happened.
"inside NAME": the function has acted, and the journal doesn't know.
"after NAME": its outcome has just been committed.
"""

import os
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection, transaction

from flowx_django import Step, current_step
from flowx_django.models import JournalEntry
from tests.processes.gates import Gate

MOMENTS = ("before", "inside", "after")
JOURNAL_WRITE = f"INSERT INTO {JournalEntry._meta.db_table}"

_invoke = Step.invoke


class Call(NamedTuple):
    step: str
    instance_id: str
    worker_pid: int


def watched_invoke(step, arguments):
    Gate(f"before {step.name}").enter()
    with _calls_file().open("a") as file:
        file.write(f"{step.name} {current_step().instance_id} {os.getpgid(0)}\n")
    try:
        return _invoke(step, arguments)
    finally:
        Gate(f"inside {step.name}").enter()
        if (gate := Gate(f"after {step.name}")).is_closed:
            _enter_after_next_entry(gate)


def calls(instance=None):
    _calls_file().touch()
    lines = map(str.split, _calls_file().read_text().splitlines())
    return [Call(step, id_, int(pid)) for step, id_, pid in lines if instance is None or id_ == str(instance.pk)]


def steps_called(instance=None):
    return [call.step for call in calls(instance)]


def _calls_file():
    return Path(settings.TEST_GATES, "calls")


def _enter_after_next_entry(gate):
    def wrapper(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if JOURNAL_WRITE in sql:
            if connection.vendor == "sqlite":  # It commits a statement only once its rows have been read.
                rows = context["cursor"].fetchall()
                context["cursor"].fetchall = lambda: rows
            transaction.on_commit(gate.enter)
        return result

    # At the front, because the engine takes its own wrappers off the back.
    connection.execute_wrappers.insert(0, wrapper)
