"""The code that the stored instances ran. It stands for a user's, which an upgrade of flowx doesn't change."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from flowx_django import (
    SignalTimeout,
    StepFailed,
    begin_saga,
    current_step,
    flow,
    gather,
    new_id,
    now,
    once,
    patched,
    sleep,
    step,
    wait_for,
)
from flowx_django.commands import Command, CommandOperation, CommandOperations
from tests.processes.models import Write

# What goes wrong, by action and reference. Empty except while the dump is being made.
mishaps = {}


def act(action, reference, *, keyed=False):
    """The outside world is kept as rows, so that the dump holds it too. A keyed action happens once per key."""
    mishaps.get(("before", action, reference), bool)()
    if keyed:
        Write.objects.get_or_create(name=f"{action} {current_step().idempotency_key}", reference=reference)
    else:
        Write.objects.create(name=action, reference=reference)
    mishaps.get(("after", action, reference), bool)()


@dataclass(frozen=True)
class Receipt:
    amount: Decimal
    reservation: Write


@step(effect="database")
def stored_release(reference: str) -> None:
    act("release", reference)


@step(effect="database", compensate_with=stored_release)
def stored_reserve(reference: str) -> Write:
    act("reserve", reference)
    return Write.objects.get(name="reserve", reference=reference)


@step(effect="idempotent")
def stored_refund(result: Receipt) -> None:
    act("refund", result.reservation.reference, keyed=True)


@step(effect="idempotent", compensate_with=stored_refund)
def stored_charge(reservation: Write, amount: Decimal) -> Receipt:
    act("charge", reservation.reference, keyed=True)
    return Receipt(amount, reservation)


@step
def stored_unpack(reference: str) -> None:
    act("unpack", reference)


@step(compensate_with=stored_unpack)
def stored_pack(reference: str) -> None:
    act("pack", reference)


@step
def stored_ship(reference: str, possible: bool) -> None:
    if not possible:
        raise StepFailed("No carrier serves this address.")
    act("ship", reference)


@flow("stored.parcel")
def parcel(reference: str, pause: timedelta) -> None:
    stored_pack(reference)
    if pause:
        sleep(pause)


@flow("stored.order")
def order(reference: str, possible: bool = True, pause: timedelta = timedelta(), approval: bool = False) -> Decimal:
    mishaps.get(("in", "body", reference), bool)()
    now(), new_id(), patched("receipts")
    amount = once("amount", lambda: Decimal("19.90"))
    with begin_saga() as saga:
        receipt = saga.run(stored_charge.bind(stored_reserve(reference), amount), label="payment")
        gather(parcel.bind(reference, pause), stored_pack.bind(reference), limit=1)
        if approval:
            try:
                amount = receipt.amount + wait_for("approved", timeout=timedelta(days=7)).payload["tip"]
            except SignalTimeout:
                raise StepFailed("Nobody approved it.") from None
        stored_ship(reference, possible)
        saga.complete()
    return amount


@dataclass(frozen=True)
class HoldSeat(CommandOperation):
    reference: str

    def execute(self) -> None:
        act("hold", self.reference)

    def compensate(self) -> None:
        act("free", self.reference)


@dataclass(frozen=True)
class BookSeat(Command):
    reference: str

    def handle(self):
        return CommandOperations(HoldSeat(self.reference))
