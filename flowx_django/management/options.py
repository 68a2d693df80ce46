"""Arguments that several subcommands take."""

import getpass
import re
import sys
from argparse import ArgumentTypeError
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

import msgspec
from django.core.management.base import CommandError, CommandParser

from flowx_django.codec.failures import clean
from flowx_django.definitions import registry
from flowx_django.models import FlowInstance

_CANDIDATES = 10
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]*)")
_UNITS = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600, "days": 86_400}
_LONGEST = timedelta(days=100_000)


def add_instance(parser: CommandParser) -> None:
    parser.add_argument("flow", nargs="?", metavar="FLOW", help="Needed only when several flows use the same key.")
    parser.add_argument("instance", metavar="INSTANCE", help="The instance's id, or its key.")


def find_instance(options: dict[str, Any]) -> FlowInstance:
    flow, name = options["flow"], options["instance"]
    instances = FlowInstance.objects.filter(flow_name__in=flow_names(flow)) if flow else FlowInstance.objects.all()
    found: list[FlowInstance] = []
    with suppress(ValueError):
        found = list(instances.filter(pk=UUID(name.strip())))
    # A key may itself begin or end with a space, so it is tried as typed first.
    for key in dict.fromkeys([name, name.strip()]):
        if not found and key.isprintable():
            found = list(instances.filter(key=key).order_by("flow_name")[:_CANDIDATES])
    if not found:
        of_flow = f" of flow {flow!r}" if flow else ""
        raise CommandError(f"No instance{of_flow} has the id or key {name!r}. `flowx list` shows what there is.")
    if len(found) > 1:
        candidates = "".join(f"\n  {instance.id}  {instance.flow_name}" for instance in found)
        raise CommandError(f"Several instances have the key {name!r}. Give the flow before it, or an id:{candidates}")
    return found[0]


def flow_names(name: str) -> tuple[str, ...]:
    """A flow's instances may be stored under an earlier name, and may outlive its code."""
    return registry.get_flow(name).names if name in registry.flows else (clean(name),)


def add_author(parser: CommandParser) -> None:
    parser.add_argument("--reason", default="", help="Why. It is kept in the journal.")
    parser.add_argument("--by", help="Who. By default, your login name.")


def author(options: dict[str, Any]) -> str:
    try:
        return options["by"] or getpass.getuser()
    except (KeyError, OSError):
        raise CommandError("This user has no login name. Say who you are with --by.") from None


def read_text(given: str) -> str:
    """`-` is standard input, which keeps secrets out of the process list and the shell's history."""
    return sys.stdin.read() if given == "-" else given


def read_json(given: str, what: str) -> Any:
    try:
        return msgspec.json.decode(read_text(given))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CommandError(f"{what} must be JSON, with text in double quotes as in '\"text\"': {error}.") from None


def comma_separated(given: list[str]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",")]


def positive(text: str) -> int:
    if not (text.strip().isdecimal() and 0 < int(text) < 2**31):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to {2**31 - 1:,}")
    return int(text)


def duration(text: str) -> timedelta:
    """A number with the start of a unit's name. Alone, it is seconds."""
    match = _DURATION.fullmatch(text.strip().lower())
    unit = match and next((seconds for name, seconds in _UNITS.items() if name.startswith(match[2])), None)
    if not (match and unit and float(match[1]) * unit <= _LONGEST.total_seconds()):
        raise ArgumentTypeError(f"{text!r} is not a length of time such as 90s, 15m, 2h or 7d")
    return timedelta(seconds=float(match[1]) * unit)
