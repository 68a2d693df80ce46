"""What the repair subcommands share: saying what will run, asking, and naming the revision that was shown."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from django.core.management.base import CommandError, CommandParser

from flowx_django import reports
from flowx_django.api import documents
from flowx_django.management import describing
from flowx_django.management.base import Subcommand
from flowx_django.management.options import add_author, add_instance, author, find_instance
from flowx_django.management.text import printable
from flowx_django.models import FlowInstance


class RepairSubcommand(Subcommand):
    mend: Callable[..., None]
    asks = True

    def add_arguments(self, parser: CommandParser) -> None:
        add_instance(parser)
        add_author(parser)
        parser.add_argument("--revision", help="Act only if the instance is still at this revision, from `flowx show`.")
        parser.add_argument("--dry-run", action="store_true", help="Say what would run, and change nothing.")
        parser.add_argument(
            "--noinput", "--no-input", action="store_false", dest="interactive", help="Don't ask for confirmation."
        )

    def keywords(self, instance: FlowInstance, options: dict[str, Any]) -> dict[str, Any]:
        """This repair's own arguments."""
        return {}

    def handle(self, **options: Any) -> None:
        instance, action = find_instance(options), self.mend.__name__
        if not (options["reason"].strip() or options["dry_run"]):
            raise CommandError("A repair is journaled with why it was made. Add --reason.")
        detail = reports.detail(instance, payloads=True, limit=1)
        _require_applicable(action, instance, detail, options["revision"])
        keywords, preview = self.keywords(instance, options), reports.preview(action, instance, detail)
        if keywords.get("position") is not None:
            preview.undos = [debt for debt in preview.undos if debt.position == keywords["position"]]
        if options["dry_run"]:
            document = documents.receipt(instance) | {"preview": msgspec.to_builtins(preview)}
            self.report(document, _describe(instance, detail, preview))
            return
        if self.asks and options["interactive"] and not self.json and sys.stdin.isatty():
            self.report(None, _describe(instance, detail, preview))
            _confirm()
        self.mend(instance, by=author(options), reason=options["reason"], seen=detail.revision, **keywords)
        next_step = " It goes on when a worker takes it." if instance.due_at else ""
        self.report_change(instance, f"Recorded. {instance} is now {instance.state}.{next_step}")


def _require_applicable(action: str, instance: FlowInstance, detail: reports.Detail, revision: str | None) -> None:
    """The repair checks both again, under a lock. This is so that nobody is asked to confirm what can't be done."""
    if revision is not None and revision.strip() != detail.revision:
        raise CommandError(
            f"{instance} is no longer at revision {revision!r}, and is now {instance.state}. Nothing was done. "
            "Look at it again with `flowx show`."
        )
    if action not in detail.repairs:
        typed, *others = (name.replace("_", "-") for name in (action, *detail.repairs))
        fix = f"What applies: {', '.join(others)}." if others else "There is nothing to repair."
        raise CommandError(f"{typed} doesn't apply to {instance}, which is {instance.state}. {fix}")


def _describe(instance: FlowInstance, detail: reports.Detail, preview: reports.Preview) -> Iterator[str]:
    yield from describing.heading(instance, detail)
    if detail.question:
        yield ""
        yield from describing.question(detail.question)
    yield ""
    yield printable(preview.summary)
    yield from describing.debts(preview.undos)
    if preview.warning:
        yield printable(preview.warning)


def _confirm() -> None:
    try:
        answer = input("Go ahead? [y/N] ")
    except (EOFError, KeyboardInterrupt):
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise CommandError("Nothing was done.")
