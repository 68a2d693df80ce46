import time
from collections.abc import Callable, Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import Error, connections, reset_queries

from flowx_django.clock import DatabaseNow
from flowx_django.conf import config
from flowx_django.management.base import Subcommand
from flowx_django.management.options import comma_separated
from flowx_django.management.reminders import Reminders
from flowx_django.management.stopping import Stop
from flowx_django.management.text import counted, printable, queue_name, table
from flowx_django.models import LEASED, UNLEASED, FlowInstance, InboxMessage
from flowx_django.store.database import Database
from flowx_django.tasks.hints import broker_url, celery_app, stored_queues
from flowx_django.worker.scan import run_due, scan

LISTED = 1_000


class Command(Subcommand):
    help = "Find what a crash or a lost message left behind, and have it run."

    queues: list[str] | None  # as stored; None for all

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--inline", action="store_true", help="Run what is due in this process.")
        parser.add_argument("--loop", action="store_true", help="Keep scanning until SIGTERM or SIGINT.")
        parser.add_argument("--dry-run", action="store_true", help="List what is due, and change nothing.")
        parser.add_argument(
            "--queue", "-Q", action="append", help="Only these Celery queues. Repeat it, or separate them by commas."
        )

    def handle(self, **options: Any) -> None:
        self.queues = _stored_queues(options["queue"])
        if options["dry_run"]:
            if options["loop"]:
                raise CommandError("--dry-run lists once. Leave out --loop.")
            self._list_due()
            return
        with Stop() as self.stop:
            self.reminders = Reminders(config().scan_seconds)
            one_pass = self._run if options["inline"] else self._hint
            if options["loop"]:
                self._loop(one_pass)
            else:
                one_pass(False)

    def _loop(self, one_pass: Callable[[bool], None]) -> None:
        down = False
        while not self.stop.asked():
            try:
                one_pass(True)
            except Error as error:  # any kind: after a failover, the old primary answers that it is read-only
                if not down:
                    self.stderr.write(f"The database failed, and is tried again at each scan: {printable(error)}")
                down = True
                connections.close_all()
            else:
                if down:
                    self.stderr.write("The database is back.")
                down = False
            reset_queries()
            self.stop.wait(config().scan_seconds)

    def _run(self, looping: bool) -> None:
        ran = run_due(self.queues, stopping=self.stop.asked)
        if ran or not looping:
            self.report({"ran": ran}, [f"Ran what was due, in {counted(ran, 'run')}." if ran else "Nothing is due."])

    def _hint(self, looping: bool) -> None:
        db = Database()
        due = {queue: since for queue, since in scan(db).items() if self.queues is None or queue in self.queues}
        queues = self.reminders.queues_to_hint(due, time.monotonic())
        for queue in queues:
            db.announce(queue)
        if queues or not looping:
            rows = [{"queue": queue, "due_since": due[queue]} for queue in queues]
            has_broker = bool(broker_url(celery_app()))
            self.report({"queues": rows, "has_broker": has_broker}, _describe_hints(rows, has_broker))

    def _list_due(self) -> None:
        instances = FlowInstance.objects.without_payloads()
        if self.queues is not None:
            instances = instances.filter(queue__in=self.queues)
        unwoken = InboxMessage.objects.filter(delivered=False).values("instance")
        found: dict[object, dict[str, object]] = {}
        for why, matching in {
            "lease_expired": instances.filter(LEASED, due_at__lte=DatabaseNow()),
            "due": instances.filter(UNLEASED, due_at__lte=DatabaseNow()),
            "undelivered_message": instances.filter(pk__in=unwoken),
        }.items():
            for it in matching.order_by("due_at")[: LISTED + 1]:
                row = {"id": it.id, "flow": it.flow_name, "key": it.key, "state": it.state, "queue": it.queue}
                found.setdefault(it.id, row | {"due_at": it.due_at, "why": why})
        rows, more = list(found.values())[:LISTED], len(found) > LISTED
        self.report({"instances": rows, "more": more}, _describe_due(rows, more))


def _stored_queues(given: list[str] | None) -> list[str] | None:
    if given is None:
        return None
    return [stored for name in comma_separated(given) for stored in stored_queues(celery_app(), name)]


def _describe_hints(rows: list[dict[str, Any]], has_broker: bool) -> Iterator[str]:
    if not rows:
        yield "Nothing is due."
        return
    yield from table(((queue_name(row["queue"]), row["due_since"]) for row in rows), ("queue", "due since"))
    if not has_broker:
        yield "No broker is configured, so no worker was told. Add --inline to run the work here."


def _describe_due(rows: list[dict[str, Any]], more: bool) -> Iterator[str]:
    if not rows:
        yield "Nothing is due."
        return
    shown = (row | {"queue": queue_name(row["queue"]), "why": row["why"].replace("_", " ")} for row in rows)
    yield from table((list(row.values()) for row in shown), ("id", "flow", "key", "state", "queue", "due", "why"))
    if more:
        yield f"These are the first {LISTED:,}."
