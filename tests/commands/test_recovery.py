import contextvars

import pytest
from django.db import transaction

from flowx_django import Happened, NotHappened, RetryLater, repair
from flowx_django.commands import CancellationToken, CommandOperationFailure, Save, Write
from flowx_django.ledger import Ledger
from flowx_django.models import FlowInstance
from tests.commands.parts import HOOKS, Final, Op, Participant, Returns, ReturnsInMemory, Scope, ops, raises, run
from tests.engine.driving import OPERATOR, drain, take_over
from tests.testapp.models import Ticket

both = pytest.mark.parametrize("command", [Returns, ReturnsInMemory])


def summary(recovery):
    counts = (
        recovery.started_count,
        recovery.completed_count,
        recovery.compensated_count,
        recovery.failed_compensation_count,
        recovery.uncompensated_count,
    )
    return recovery.status, recovery.commit_disposition, counts


def compensations(recovery):
    return [outcome.compensation for outcome in recovery.outcomes]


@both
def test_success_needs_no_recovery(command):
    result = run("ok", ops("ab"), Save(Ticket()), command=command)
    assert (result.response, summary(result.recovery)) == ("ok", ("not_needed", "committed", (2, 2, 0, 0, 0)))
    assert (compensations(result.recovery), Ticket.objects.count()) == (["not_needed"] * 2, 1)
    assert FlowInstance.objects.count() == (command is Returns)


@both
@pytest.mark.parametrize("error", [OSError("down"), RetryLater("down")])
def test_an_entered_operation_is_compensated_whatever_it_raised(command, log, error):
    seen = []
    HOOKS.update(
        {"do b": raises(error), **dict.fromkeys(["undo a", "undo b"], lambda token, failure: seen.append(failure))}
    )
    result = run("ok", ops("abc"), command=command)
    assert (log, result.response, result.errors) == (["do a", "do b", "undo b", "undo a"], None, ["down"])
    assert summary(result.recovery) == ("completed", "no_commit", (2, 1, 2, 0, 0))
    assert seen == [
        CommandOperationFailure(1, False, True, "execution", "no_commit", ("down",)),
        CommandOperationFailure(0, True, False, "execution", "no_commit", ("down",)),
    ]
    assert [
        (each.invocation_index, each.operation_type, each.execution_completed) for each in result.operation_outcomes
    ] == [(0, "Op", True), (1, "Op", False)]


@both
def test_a_rejected_commit_is_compensated(command, log):
    Ticket.objects.create(code="taken")
    result = run(Op("a"), Save(Ticket()), Save(Ticket(code="taken")), command=command)
    assert (summary(result.recovery), result.source) == (
        ("completed", "not_committed", (1, 1, 1, 0, 0)),
        "scope_completion",
    )
    assert (log, Ticket.objects.count()) == (["do a", "undo a"], 1)


@both
@pytest.mark.django_db(transaction=True)
def test_a_hook_that_raises_after_the_commit_compensates_nothing(command, log):
    assert run(Op("a"), Write(lambda: transaction.on_commit(raises(OSError()))), command=command).is_success
    assert log == ["do a"]


@both
@pytest.mark.parametrize("undo", [raises(OSError("stuck")), lambda *args: run(Op("nested"))])
def test_missing_and_failed_compensation_is_reported_and_the_rest_runs(command, log, undo):
    HOOKS.update({"undo c": undo, "do d": raises(OSError("original"))})
    result = run(Op("a"), Final("b"), ops("cd"), command=command)
    assert (log[4:], result.errors) == (["undo d", "undo c", "undo a"], ["original"])
    assert summary(result.recovery) == ("incomplete", "no_commit", (4, 3, 2, 1, 2))
    assert compensations(result.recovery) == ["completed", "not_available", "failed", "completed"]
    assert result.operation_outcomes[2].compensation_failure


def test_a_person_can_retry_a_failed_compensation(log):
    HOOKS.update({"do a": raises(OSError()), "undo a": raises(OSError())})
    run(Op("a"))
    HOOKS.clear()
    instance = FlowInstance.objects.stuck().get()
    repair.retry(instance, **OPERATOR)
    assert (drain(instance), log) == ("compensated", ["do a", "undo a", "undo a"])


@both
def test_cancelling_stops_the_next_operation_but_not_the_cleanup(command, log):
    seen = []
    HOOKS.update(
        {
            "do a": CancellationToken.cancel,
            "undo a": lambda token, failure: seen.append((token.cancelled, failure.source)),
        }
    )
    run(ops("ab"), command=command, cancellation=CancellationToken())
    assert (log, seen) == (["do a", "undo a"], [(False, "cancellation")])


@both
def test_compensators_that_the_budget_never_reached_are_reported_then_run(command, log):
    HOOKS.update({"do c": raises(OSError()), "undo c": lambda token, failure: token.cancel()})
    result = run(ops("abc"), command=command)
    assert (result.recovery.status, compensations(result.recovery)) == (
        "incomplete",
        ["budget_expired", "budget_expired", "completed"],
    )
    drain()
    assert log[4:] == (["undo b", "undo a"] if command is Returns else [])


def test_the_budget_comes_from_the_setting(settings, log):
    settings.FLOWX = {**settings.FLOWX, "COMPENSATION_BUDGET_SECONDS": 0}
    HOOKS["do a"] = raises(OSError())
    assert compensations(run(Op("a")).recovery) == ["budget_expired"]
    assert (drain(FlowInstance.objects.get()), log) == ("compensated", ["do a", "undo a"])


@both
@pytest.mark.parametrize(
    ("disposition", "status", "undone"),
    [
        ("not_committed", "completed", True),
        ("committed", "suppressed", False),
        ("unknown", "indeterminate", False),
        ("mixed", "indeterminate", False),
    ],
)
def test_the_participants_facts_decide_recovery(command, log, disposition, status, undone):
    result = run("ok", Op("a"), command=command, scopes=[Participant(disposition, raises(OSError()))])
    assert (result.is_success, result.response, *summary(result.recovery)[:2]) == (False, None, status, disposition)
    assert log == ["begin", "do a", "commit", *["undo a"] * undone]


@both
def test_a_known_commit_stands_when_a_later_scope_fails(command, log):
    result = run(Op("a"), Save(Ticket()), command=command, scopes=[Scope(raises(OSError()))])
    assert (result.is_success, summary(result.recovery)) == (False, ("suppressed", "committed", (1, 1, 0, 0, 0)))
    assert (compensations(result.recovery), "undo a" in log, Ticket.objects.count()) == (["suppressed"], False, 1)


def test_scopes_complete_after_a_failed_operation_and_before_compensation(log):
    HOOKS["do a"] = raises(OSError())
    run(Op("a"), scopes=[Participant("not_committed")])
    assert log == ["begin", "do a", "roll back", "undo a"]


@pytest.mark.parametrize(
    ("verdict", "state", "undone"), [(Happened(), "completed", False), (NotHappened(), "compensated", True)]
)
@pytest.mark.parametrize("dies", [False, True])
def test_a_persons_verdict_finishes_an_unknown_commit(log, verdict, state, undone, dies):
    if dies:
        with pytest.raises(SystemExit):
            run(Op("a"), scopes=[Participant("committed", raises(SystemExit()))])
    else:
        run(Op("a"), scopes=[Participant("unknown")])
    drain()
    instance = FlowInstance.objects.indeterminate().get()
    assert repair.available(instance, instance.ledger()) == ["resolve", "terminate"]
    repair.resolve(instance, verdict, **OPERATOR)
    assert (drain(instance), "undo a" in log, log.count("do a")) == (state, undone, 1)


@both
def test_only_a_journaled_command_is_compensated_after_its_process_dies(command, log):
    seen = []
    HOOKS.update({"do b": raises(SystemExit()), "undo b": lambda token, failure: seen.append(failure.source)})
    with pytest.raises(SystemExit):
        run(ops("abc"), command=command)
    drain()
    assert (log[2:], seen) == ((["undo b", "undo a"], ["interruption"]) if command is Returns else ([], []))


def test_an_operation_that_lands_after_its_compensation_is_compensated_again(log):
    HOOKS["do a"] = lambda token: contextvars.Context().run(take_over)
    assert not run(Op("a"))
    instance = FlowInstance.objects.get()
    assert (drain(instance), log) == ("indeterminate", ["do a", "undo a"])
    repair.resolve(instance, Happened(), **OPERATOR)
    assert (drain(instance), log[2:]) == ("compensated", ["undo a"])


class BrokenTenant:
    def capture(self):
        return "gone"

    def restore(self, value):
        raise LookupError(value)


def test_a_command_that_is_blocked_is_not_a_success(settings, log):
    settings.FLOWX = {**settings.FLOWX, "CONTEXT": [f"{__name__}.BrokenTenant"]}
    assert (run("ok", Op("a")).is_success, log) == (False, [])


def test_an_interruption_just_after_the_commit_compensates_nothing(log, monkeypatch):
    def interrupt_next_entry():
        monkeypatch.setattr(Ledger, "apply", lambda *args: monkeypatch.undo() or raises(MemoryError())())

    with pytest.raises(MemoryError):
        run(Op("a"), Write(interrupt_next_entry))
    assert (drain(FlowInstance.objects.get()), log) == ("completed", ["do a"])
