"""An order with a step of each effect, a child, a gather, a timer and a signal, and flows that stop for a person."""

import logging

from example_project.providers import ledger
from flowx_django import Profile, RetryPolicy, StepFailed, current_step, flow, gather, sleep, step, wait_for
from tests.processes.models import Write

PLACED = ["charge", "pack", "ship"]
REVERSED = ["charge", "pack", "unpack", "refund"]

logger = logging.getLogger(__name__)


def effects(reference):
    return [entry.kind for entry in ledger.entries(reference)]


def writes(reference):
    return list(
        Write.objects.using("default").filter(reference=reference).order_by("pk").values_list("name", flat=True)
    )


def _act(kind, reference):
    ledger.record(kind, reference, key=current_step().idempotency_key)


@step(effect="database")
def prod_release(reference: str) -> None:
    Write.objects.create(name="release", reference=reference)


@step(effect="database", compensate_with=prod_release)
def prod_reserve(reference: str) -> Write:
    return Write.objects.create(name="reserve", reference=reference)


@step(effect="read_only")
def prod_look(reservation: Write) -> str:
    return reservation.name


@step(effect="idempotent")
def prod_refund(reference: str) -> None:
    _act("refund", reference)


@step(effect="idempotent", compensate_with=prod_refund, retry=RetryPolicy(3, delay=0))
def prod_charge(reference: str) -> None:
    logger.warning("Charging %s.", reference)
    _act("charge", reference)


@step(effect="idempotent")
def prod_unpack(reference: str) -> None:
    _act("unpack", reference)


@step(effect="idempotent", compensate_with=prod_unpack)
def prod_pack(reference: str) -> None:
    _act("pack", reference)


@step
def prod_ship(reference: str, possible: bool = True) -> str:
    if not possible:
        raise StepFailed("No carrier serves this address.")
    ledger.record("ship", reference)
    return f"shipped {reference}"


@flow("prod.parcel")
def parcel(reference: str) -> None:
    prod_pack(reference)


@flow("prod.order")
def order(reference: str, possible: bool = True, pause: float = 0, approval: bool = False) -> str:
    reservation = prod_reserve(reference)
    prod_charge(reference)
    gather(parcel.bind(reference), prod_look.bind(reservation))
    if pause:
        sleep(pause)
    if approval:
        wait_for("approved")
    return prod_ship(reference, possible)


@flow("prod.shipment")
def shipment(reference: str) -> str:
    return prod_ship(reference)


@flow("prod.payment")
def payment(reference: str) -> None:
    prod_charge(reference)


@flow("prod.in_memory", profile=Profile.EPHEMERAL)
def in_memory(reservation: Write) -> str:
    return prod_look(reservation)


@step
def prod_time_out() -> None:
    raise TimeoutError("No answer for the card 4242.")


@flow("prod.in_doubt")
def in_doubt() -> None:
    prod_time_out()


@step(effect="database")
def prod_refuse() -> None:
    raise StepFailed("Refused.")


@step(effect="database", compensate_with=prod_refuse)
def prod_commit_to() -> None:
    pass


@flow("prod.irreversible")
def irreversible() -> None:
    prod_commit_to()
    prod_refuse()


@step(effect="read_only")
def prod_open_socket():
    return object()


@flow("prod.unstorable")
def unstorable() -> None:
    prod_open_socket()
