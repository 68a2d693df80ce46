from dataclasses import dataclass

import pytest

from example_project.shop.models import Product
from flowx_django.commands import Command, CommandOperation, CommandOperations, Save, run_command
from flowx_django.testing import CrashTestFailed, SimulatedCrash

held = set()


@pytest.fixture(autouse=True)
def _nothing_held():
    held.clear()


@dataclass(frozen=True)
class Hold(CommandOperation):
    seat: str

    def execute(self) -> None:
        held.add(self.seat)

    def compensate(self) -> None:
        held.discard(self.seat)


@dataclass(frozen=True)
class Book(Command):
    def handle(self):
        return CommandOperations(Hold("1A"), Hold("1B")), Save(Product(name="Booking", stock=1))


def booked_or_freed(instance):
    assert Product.objects.exists() == (instance.state == "completed")
    assert held == ({"1A", "1B"} if Product.objects.exists() else set())


def test_a_command_is_crashed_around_each_operation_and_its_commit(flowx):
    outcomes = flowx.crash_everywhere(Book(), invariant=booked_or_freed, reset=held.clear, fail_steps=True)
    states = {outcome.crash.partition(" in ")[0]: outcome.state for outcome in outcomes[1:] if not outcome.refusing}
    assert states["after step 'Hold.execute' (time 2)"] == states["before writing [commit]"] == "compensated"
    assert states["after writing [commit]"] == "completed"
    assert any("undo 'Hold.compensate'" in str(outcome.crash) for outcome in outcomes)


def test_a_compensator_that_does_nothing_is_caught(flowx):
    flowx.stub(Hold.compensate)
    with pytest.raises(CrashTestFailed, match=r"Crash after step 'Hold\.execute'"):
        flowx.crash_everywhere(Book(), invariant=booked_or_freed, reset=held.clear)


def test_an_operation_is_named_by_its_class(flowx):
    flowx.stub(Hold, lambda operation: held.add(operation.seat.lower()))
    flowx.crash_after(Hold)
    with pytest.raises(SimulatedCrash):
        run_command(Book())
    flowx.drain()
    assert (flowx.calls, held) == (["Hold.execute", "Hold.compensate"], {"1a"})
