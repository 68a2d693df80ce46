from contextlib import suppress
from typing import Any

from django.core.management.base import CommandError, CommandParser
from msgspec import UNSET

from flowx_django import client, reports
from flowx_django.api import documents
from flowx_django.api.arguments import build_call
from flowx_django.definitions import registry
from flowx_django.definitions.calls import Call
from flowx_django.exceptions import FlowCancelled, FlowFailed, FlowNotFinished
from flowx_django.management.base import Subcommand
from flowx_django.management.options import duration, read_json
from flowx_django.management.text import as_json, printable
from flowx_django.models import FlowInstance
from flowx_django.states import MOVING, Profile, State


class Command(Subcommand):
    help = "Start a flow."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("flow", metavar="FLOW", help="The flow's name.")
        given = parser.add_mutually_exclusive_group()
        given.add_argument(
            "--arg",
            "-a",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="One argument, as JSON or bare text. A model instance is given by its primary key.",
        )
        given.add_argument(
            "--arguments", "--args", metavar="JSON", help="All of them as one object, or - for standard input."
        )
        parser.add_argument("--key", help="At most one instance of the flow has this key.")
        parser.add_argument("--queue", help="The Celery queue that runs it.")
        parser.add_argument("--lock", help="Instances that share a lock run one at a time.")
        parser.add_argument("--delay", type=duration, metavar="TIME", help="Such as 90s, 15m, 2h or 7d.")
        how = parser.add_mutually_exclusive_group()
        how.add_argument("--run", action="store_true", help="Run it in this process, until it ends or has to wait.")
        how.add_argument("--wait", type=duration, metavar="TIME", help="Wait this long for a worker to finish it.")

    def handle(self, **options: Any) -> None:
        call = _call(options)
        if options["run"]:
            self._report_outcome(client.run(call), may_go_on=True)
            return
        instance = client.start(call)
        if options["wait"] is None:
            self.report_change(instance, f"{instance.flow_name} {instance.id} is {instance.state}.")
            return
        with suppress(FlowFailed, FlowCancelled, FlowNotFinished):
            instance.result(options["wait"])
        instance.refresh_from_db()
        self._report_outcome(instance, may_go_on=False)

    def _report_outcome(self, instance: FlowInstance, may_go_on: bool) -> None:
        document = documents.receipt(instance) | {"why": instance.reason}
        if instance.memory is None:
            detail = reports.detail(instance, payloads=True, limit=1)
            document |= {"why": detail.why} | ({} if detail.result is UNSET else {"result": detail.result})
        lines = [f"{instance.flow_name} {instance.id} is {instance.state}. {document['why']}".strip()]
        if "result" in document:
            lines.append(f"Result: {as_json(document['result'])}")
        self.report(document, map(printable, lines))
        if instance.state != State.COMPLETED and not (may_go_on and instance.state in MOVING):
            raise CommandError("The flow has not completed.")


def _call(options: dict[str, Any]) -> Call[Any]:
    if options["flow"].startswith(registry.COMMAND_PREFIX):
        raise CommandError("That is a command, which only run_command() runs.")
    flow = registry.get_flow(options["flow"].strip())
    if flow.profile is Profile.EPHEMERAL and not options["run"]:
        raise CommandError(f"Flow {flow.name!r} is ephemeral, so no worker can find it. Add --run.")
    configured = flow.options(**{name: options[name] for name in ("key", "queue", "lock", "delay")})
    if options["arguments"] is None:
        return build_call(configured, _pairs(options["arg"]), reports.parse_value)
    given = read_json(options["arguments"], "--arguments")
    if not isinstance(given, dict):
        raise CommandError("""--arguments must be an object, with each argument by name, as in '{"order": 12}'.""")
    return build_call(configured, given)


def _pairs(given: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not (equals and name.isidentifier()):
            raise CommandError("--arg takes NAME=VALUE, as in --arg order=12. For a JSON object, use --arguments.")
        if name in pairs:
            raise CommandError(f"--arg gives {name!r} twice.")
        pairs[name] = text
    return pairs
