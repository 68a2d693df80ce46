"""A command whose caller dies, or loses its connection, around the commit."""

import pytest
from django.contrib.auth.models import User

from example_project.booking.commands import PRICE, ChargeCard, HoldSeat
from example_project.booking.models import Booking
from example_project.providers import ledger, payments
from flowx_django.commands.operations import step_of
from flowx_django.models import FlowInstance
from tests.processes.gates import Gate
from tests.processes.outcomes import settles, work_until
from tests.support.waiting import wait_until

BOOK = """
from django.contrib.auth.models import User
from example_project.booking.commands import BookSeat
from flowx_django.commands import run_command

user = User.objects.get()
result = run_command(BookSeat(user, "Matinee", "C12", "good"), user=user)
print("success:", result.is_success, result.recovery.commit_disposition)
"""
BOOKED = (1, ["hold", "charge"])
REVERSED = (0, ["hold", "charge", "refund", "release"])


@pytest.fixture
def book(cluster):
    User.objects.create(username="customer")
    return lambda: cluster.python("manage.py", "shell", "--no-imports", "--command", BOOK)


def world():
    return Booking.objects.count(), [entry.kind for entry in ledger.entries()]


@pytest.mark.parametrize(
    ("moment", "operation", "provider_saw"),
    [
        ("before", HoldSeat, ["release"]),
        ("inside", HoldSeat, ["hold", "release"]),
        ("before", ChargeCard, ["hold", "release"]),
        ("inside", ChargeCard, REVERSED[1]),
        ("after", ChargeCard, REVERSED[1]),
    ],
)
def test_a_killed_callers_operations_are_compensated_and_never_run_again(book, moment, operation, provider_saw):
    gate = Gate(f"{moment} {step_of(operation, 'execute').name}").close()
    caller = book()
    gate.wait()
    caller.kill()
    assert settles(FlowInstance.objects.get(), working=True) == "compensated"
    assert world() == (0, provider_saw)


@pytest.mark.postgres
@pytest.mark.parametrize(
    ("moment", "told", "state", "expected"),
    [("before", "False not_committed", "compensated", REVERSED), ("after", "True committed", "completed", BOOKED)],
)
def test_a_caller_whose_commit_is_cut_learns_the_truth(database_proxy, book, moment, told, state, expected):
    trap = database_proxy.cut(moment)
    book().wait_for_log(f"success: {told}")
    assert trap.sprung.is_set()
    assert (settles(FlowInstance.objects.get()), world()) == (state, expected)


@pytest.mark.postgres
def test_a_delayed_commit_is_not_taken_for_a_missing_one(database_proxy, book):
    commit = database_proxy.cut("during")
    caller = book()
    wait_until(commit.sprung.is_set)
    caller.kill()
    work_until(FlowInstance.objects.stuck().exists)
    assert world() == (0, BOOKED[1])

    commit.release()
    assert settles(FlowInstance.objects.get(), working=True) == "completed"
    assert world() == BOOKED
    assert payments.balance(Booking.objects.get().reference) == PRICE
