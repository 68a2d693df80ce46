from typing import Any

from django.core.management.base import CommandError, CommandParser

from flowx_django.conf import config
from flowx_django.management.base import Subcommand
from flowx_django.management.text import counted
from flowx_django.retention import prune

_CLEAR_LINE = "\r\x1b[K"


class Command(Subcommand):
    help = "Delete instances that ended long ago, with their journals and children."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--days", type=float, help="Keep what ended within this many days. By default FLOWX['RETENTION_DAYS']."
        )
        parser.add_argument("--dry-run", action="store_true", help="Count, and delete nothing.")

    def handle(self, **options: Any) -> None:
        days = config().retention_days if options["days"] is None else options["days"]
        if days is None:
            raise CommandError("Say how much to keep: give --days, or set FLOWX['RETENTION_DAYS'].")
        dry_run, watched = options["dry_run"], self.stderr.isatty()
        try:
            count = prune(days, dry_run=dry_run, progress=self._show_progress if watched else None)
        finally:
            if watched:
                self._rewrite_line("")
        done = "Would delete" if dry_run else "Deleted"
        self.report(
            {"instances": count, "days": days, "dry_run": dry_run},
            [f"{done} {counted(count, 'instance')} that ended over {days:g} day{'' if days == 1 else 's'} ago."],
        )

    def _show_progress(self, count: int) -> None:
        self._rewrite_line(f"{counted(count, 'instance')} so far")

    def _rewrite_line(self, text: str) -> None:
        self.stderr.write(_CLEAR_LINE + text, style_func=str, ending="")
        self.stderr.flush()
