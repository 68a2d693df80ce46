from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser

from flowx_django.analysis.replay import Rehearsed, rehearse_all, unfinished
from flowx_django.definitions import registry
from flowx_django.management.base import Subcommand
from flowx_django.management.text import counted, printable, table

Section = tuple[object, list[str]]  # for --json, and for a person

PROGRESS_EVERY = 50


class Command(Subcommand):
    help = "Before a deploy: find instances that this code would block, and durability that no flow uses."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("flows", nargs="*", metavar="flow", help="Only these flows. By default, all.")
        parser.add_argument(
            "--replay",
            action="store_true",
            help="Replay unfinished instances against this code, running and writing nothing. Exits 1 on a problem.",
        )
        parser.add_argument("--cost", action="store_true", help="List durable flows with no undo, signal or timer.")

    def handle(self, **options: Any) -> None:
        names = [alias for name in options["flows"] for alias in _names_of(name)]
        both = not (options["cost"] or options["replay"])
        sections: dict[str, Section] = {}
        failing: list[Rehearsed] = []
        if options["cost"] or both:
            sections["cost"] = _cost(names)
        if options["replay"] or both:
            count, failing = self._rehearse(names)
            sections["replay"] = {"checked": count, "failing": failing}, list(_replay_lines(count, failing))
        self.report(
            {name: data for name, (data, _) in sections.items()},
            [line for _, lines in sections.values() for line in lines],
        )
        if failing:
            raise CommandError(f"This code would strand {counted(len(failing), 'instance')}.", returncode=1)

    def _rehearse(self, names: list[str]) -> tuple[int, list[Rehearsed]]:
        instances, on_terminal = unfinished(names), self.stderr.isatty()
        total = instances.count() if on_terminal else 0
        count, failing = 0, []
        for count, rehearsed in enumerate(rehearse_all(instances), 1):
            if rehearsed.problems:
                failing.append(rehearsed)
            if on_terminal and count % PROGRESS_EVERY == 1:
                self._show(f"Replaying {count:,} of {total:,}: {len(failing):,} with problems")
        if on_terminal:
            self._show("")
        return count, failing

    def _show(self, progress: str) -> None:
        self.stderr.write(f"\r\033[K{progress}", style_func=str, ending="")
        self.stderr.flush()


def _names_of(name: str) -> tuple[str, ...]:
    """A flow that the code has dropped can still be asked about, if it has instances."""
    if name not in registry.flows and unfinished([name]).exists():
        return (name,)
    return registry.get_flow(name).names


def _cost(names: list[str]) -> Section:
    from flowx_django.analysis.cost import unused_durability
    from flowx_django.analysis.survey import Survey

    found = [unused for unused in unused_durability(Survey()) if not names or unused.flow in names]
    if not found:
        return found, ["No durable flow is without compensation, signals and timers."]
    rows = [(it.flow, it.version, it.location, ", ".join(it.outside_steps) or None) for it in found]
    return found, [
        f"{counted(len(found), 'durable flow')} with no compensation, signal or timer:",
        *table(rows, ("flow", "version", "defined at", "outside steps"), indent="  "),
        "Profile.EPHEMERAL would save their journal writes. Keep a flow durable if it is begun with start(), must",
        "finish after a crash, or has an outside step whose outcome must be on record.",
    ]


def _replay_lines(count: int, failing: list[Rehearsed]) -> Iterator[str]:
    for instance in failing:
        key = f" key {instance.key}" if instance.key else ""
        yield printable(f"{instance.id} {instance.flow} v{instance.version}{key} ({instance.state})")
        yield from (f"  {printable(problem)}" for problem in instance.problems)
    yield f"Replayed {counted(count, 'unfinished instance')}: {len(failing) or 'none'} with problems."
