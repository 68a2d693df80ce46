from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from asgiref.sync import async_to_sync
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection, transaction

from flowx_django import InvalidArguments, UsageError
from flowx_django.commands import (
    CancellationToken,
    Command,
    CommandOperation,
    CommandOperationFailure,
    CommandOperations,
    CommandScope,
    Save,
    Write,
    arun_command,
    run_command,
    validate_command,
)
from flowx_django.commands.checks import check_commands, messages_for
from flowx_django.models import FlowInstance
from tests.commands.parts import HOOKS, LOG, Log, Op, Participant, Returns, Scope, ops, run
from tests.testapp.models import Ticket


@dataclass(frozen=True)
class Later(CommandOperation):
    async def execute(self, log: Log) -> None:
        log.append("do later")

    async def compensate(self, log: Log) -> None:
        log.append("undo later")


@dataclass(frozen=True)
class Full(Command):
    seat: str

    def authorize(self, user):
        LOG.append("authorize")
        return user == "member"

    def validate(self):
        LOG.append("validate")
        return [] if self.seat else ["Choose a seat."]

    def provide(self, log: Log):
        log.append("provide")
        return 35, "EUR"

    async def handle(self, price, currency, log: Log):
        log.append("handle")
        return f"{price} {currency}", Op("a"), Later(), Write(lambda: log.append("write"))


def test_the_stages_run_in_order(log):
    result = run_command(Full("C1"), user="member", scopes=[Scope])
    assert log == ["begin", "authorize", "validate", "provide", "handle", "do a", "do later", "write", "commit"]
    assert (result.is_success, result.response, result.errors) == (True, "35 EUR", [])
    assert FlowInstance.objects.get(pk=result.correlation_id).state == "completed"


def test_a_command_can_be_awaited():
    assert async_to_sync(arun_command)(Full("C1"), user="member").response == "35 EUR"


def test_a_denied_or_invalid_command_starts_nothing_and_has_no_recovery(log):
    denied, invalid = run_command(Full("C1")), run_command(Full(""), user="member")
    assert (denied.is_authorized, denied.is_valid, denied.recovery) == (False, True, None)
    assert (invalid.is_authorized, invalid.is_valid, invalid.errors) == (True, False, ["Choose a seat."])
    assert (log, FlowInstance.objects.count()) == (["authorize", "authorize", "validate"], 0)


def test_validating_or_calling_handle_performs_nothing(log):
    assert validate_command(Full("C1"), user="member").is_success
    assert Returns(Op("a")).handle() == Op("a")
    assert log == ["authorize", "validate"]


@pytest.mark.parametrize(
    ("returned", "response", "done"),
    [
        (None, None, ""),
        (Op("a"), None, "a"),
        (CommandOperations(), None, ""),
        (CommandOperations(Op("a"), Op("b")), None, "ab"),
        ((Op("a"), {"id": 1}, None, (ops("bc"),)), {"id": 1}, "abc"),
        ([1, 2], [1, 2], ""),
        (0, 0, ""),
    ],
)
def test_what_handle_returns_is_classified(log, returned, response, done):
    result = run_command(Returns(returned))
    assert (result.is_success, result.response, log) == (True, response, [f"do {name}" for name in done])
    assert (result.recovery is None) == (not done)


def test_a_batch_is_copied_once_and_refuses_anything_else():
    members = [Op("a")]
    batch = CommandOperations(members)
    members.append(Op("b"))
    assert list(batch) == [Op("a")]
    with pytest.raises(AttributeError):
        batch.operations = ()
    with pytest.raises(InvalidArguments, match="NoneType"):
        CommandOperations(Op("a"), None)


class Unregistered: ...


class Retired:
    __slots__ = ()


@contextmanager
def defined(cls):
    """Importable from this module, and afterwards out of the way of the project's own checks."""
    globals()["Odd"] = cls
    try:
        yield cls
    finally:
        cls.__bases__ = (Retired,)


def returns_receipt(self) -> str: ...
def unannotated(self, log) -> None: ...
def optional(self, log: Log | None = None) -> None: ...
def locator(self, **services: Log) -> None: ...
def two_tokens(self, one: CancellationToken, two: CancellationToken) -> None: ...
def wants_failure(self, failure: CommandOperationFailure) -> None: ...
def wants_unregistered(self, service: Unregistered) -> None: ...
def fine(self) -> None: ...
def generator(self):
    yield


@pytest.mark.parametrize(
    ("members", "code"),
    [
        ({}, "E2016"),
        *[
            ({"execute": each}, "E2016")
            for each in (
                returns_receipt,
                unannotated,
                optional,
                locator,
                two_tokens,
                wants_failure,
                generator,
                staticmethod(fine),
            )
        ],
        ({"execute": fine, "compensate": returns_receipt}, "E2016"),
        ({"execute": fine, "__qualname__": "view.<locals>.Odd"}, "E2018"),
        ({"execute": fine, "compensate": wants_unregistered}, "W2019"),
    ],
)
def test_a_malformed_operation_is_refused_by_the_check_and_before_any_starts(log, members, code):
    with defined(type("Odd", (CommandOperation,), {"__module__": __name__, **members})) as cls:
        assert [message.id for message in messages_for([cls])] == [f"flowx.{code}"]
        result = run(Op("a"), cls())
    assert (result.is_success, result.recovery, log) == (False, None, [])
    assert (code if code[0] == "E" else "SERVICES") in result.errors[0]


def annotated_list(self) -> tuple[dict, list[Op]]: ...
def literal_list(self):
    return {}, [Op(name) for name in "ab"]


def wrapped_list(self) -> tuple[list[int], Op]:
    return [int("1")], CommandOperations([Op("a")])


@pytest.mark.parametrize(
    ("handle", "codes"), [(annotated_list, ["flowx.E2017"]), (literal_list, ["flowx.E2017"]), (wrapped_list, [])]
)
def test_the_check_finds_a_bare_list(handle, codes):
    with defined(type("Odd", (Command,), {"handle": handle})) as cls:
        assert [message.id for message in messages_for([cls])] == codes


def test_the_check_finds_every_declared_class_and_passes_the_well_formed():
    with defined(type("Odd", (CommandOperation,), {"__module__": __name__})):
        messages = [message for message in check_commands() if message.is_serious()]
    assert [
        message.id for message in messages if "tests.commands" in message.obj or "tests/commands" in message.obj
    ] == ["flowx.E2016"]


@pytest.mark.parametrize(
    ("returned", "names"),
    [
        ((Op("a"), [Op("b")]), "E2017"),
        ((Op("a"), {"hidden": [Write(print)]}), "E2017"),
        ((Op("a"), Later), "E2017"),
        ((Op("a"), 1, 2), "more than one response"),
        ((Op("a"), ValidationError("Sold out.")), "Sold out."),
        ((Op("a"), Op(object())), "can't be stored"),
    ],
)
def test_a_bad_return_fails_before_any_operation(log, returned, names):
    result = run(*returned)
    assert (names in result.errors[0], result.response, log) == (True, None, [])


def raw_write():
    try:
        with connection.cursor() as cursor:
            cursor.execute("/* note */ WITH x AS (SELECT 1) DELETE FROM testapp_ticket")
    except UsageError:
        return Op("a")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("handle", [lambda: (Ticket.objects.create(), Op("a")), raw_write])
def test_a_write_in_handle_is_refused_with_the_fix(log, handle):
    Ticket.objects.create()
    result = run_command(Returns(handle))
    assert ("Save(obj) or Write(fn)" in result.errors[0], Ticket.objects.count(), log) == (True, 1, [])


def test_handle_may_read():
    assert run_command(Returns(lambda: Ticket.objects.filter(title="; update x").count())).response == 0


@pytest.mark.parametrize(
    ("scopes", "writes", "names"),
    [
        ([CommandScope], None, "is_commit_participant"),
        ([object()], None, "is_commit_participant"),
        ([Participant("committed"), Participant("committed")], None, "one commit participant"),
        ([Participant("not_committed")], Save(Ticket()), "one commit participant"),
    ],
)
def test_scopes_that_cannot_keep_the_contract_are_refused(log, scopes, writes, names):
    assert names in run(Op("a"), writes, scopes=scopes).errors[0]
    assert "do a" not in log


def test_a_command_is_refused_in_a_transaction():
    with transaction.atomic(), pytest.raises(UsageError, match="non_atomic_requests"):
        run(Op("a"))


def test_a_nested_command_rejects_the_batch_even_if_ignored(log):
    HOOKS["do a"] = lambda token: run(Op("inner"))
    result = run(ops("ab"))
    assert (result.is_success, log) == (False, ["do a", "undo a"])


def falls_off_the_end(self, user):  # noqa: RET503
    if user:
        return True


def only_refuses(self, user):
    if user:
        raise PermissionDenied


@pytest.mark.parametrize(
    ("authorize", "allowed"),
    [
        (falls_off_the_end, False),
        (only_refuses, True),
        (lambda self, user: PermissionDenied(), False),
        (lambda self, user: "not allowed", False),
    ],
)
def test_authorize_fails_closed(authorize, allowed, monkeypatch):
    monkeypatch.setattr(Returns, "authorize", authorize, raising=False)
    assert bool(run(Op("a"))) is allowed
