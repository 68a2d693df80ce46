"""Store an instance in every state: `python -m tests.production.stored.make_dump`.

Each release adds a dump under its version. A dump that has been released is never made again.
"""

import io
import multiprocessing
import os
import signal
from datetime import timedelta
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import django
from django.core.management import call_command
from django.db import connection

HERE = Path(__file__).parent


def fill():
    from flowx_django import StepFailed, repair
    from flowx_django.commands import run_command
    from flowx_django.models import InboxMessage
    from tests.processes.outcomes import BY
    from tests.production.stored.flows import BookSeat, mishaps, order

    def run(key, **arguments):
        return order.options(key=key).run(key, **arguments)

    mishaps.update(
        {
            ("in", "body", "blocked"): InboxMessage.objects.count,
            ("after", "ship", "indeterminate"): mock.Mock(side_effect=TimeoutError("No answer.")),
            ("before", "refund", "compensation_failed"): mock.Mock(side_effect=StepFailed("The account is frozen.")),
            ("before", "reserve", "failed"): mock.Mock(side_effect=StepFailed("Out of stock.")),
            ("after", "charge", "running"): _die,
            ("after", "refund", "compensating"): _die,
            ("after", "hold", "command"): _die,
        }
    )
    for key in ("completed", "blocked", "indeterminate", "failed"):
        run(key)
    for key in ("compensated", "compensation_failed"):
        run(key, possible=False)
    run("waiting", approval=True)
    run("waiting for a child", pause=timedelta(hours=1))
    run("cancelled", approval=True).cancel()
    run("cancelled", approval=True)
    repair.pause(run("paused", approval=True), **BY)
    repair.terminate(run("terminated", approval=True), **BY)
    run("signalled", approval=True).signal("approved", {"tip": Decimal("2.00")}, key="event-1")
    run("to be cancelled", approval=True).cancel(by="customer")
    order.options(key="pending").start("pending")
    _in_a_process_that_dies(lambda: run("running"))
    _in_a_process_that_dies(lambda: run("compensating", possible=False))
    _in_a_process_that_dies(lambda: run_command(BookSeat("command")))


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def _in_a_process_that_dies(action):
    connection.close()
    process = multiprocessing.get_context("fork").Process(target=action)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    with mock.patch("socket.gethostname", return_value="worker"):
        django.setup()
    name = connection.creation.create_test_db(verbosity=0, serialize=False)
    try:
        fill()
        call_command("dumpdata", "flowx_django", "processes.Write", indent=1, stdout=(dump := io.StringIO()))
    finally:
        connection.creation.destroy_test_db(name, verbosity=0)
    # Tracebacks name files.
    text = dump.getvalue().replace(f"{HERE.parents[2]}/", "").replace(f"{Path(mock.__file__).parents[1]}/", "")
    (HERE / f"{version('flowx-django')}.json").write_text(text)


if __name__ == "__main__":
    main()
