from flowx_django import RetryPolicy, StepFailed, current_step, flow, step

from . import gateway
from .gateway import CardDeclined
from .models import Order


@step(effect="database")
def release_stock(order: Order) -> None:
    order.reserved = False
    order.save()


@step(effect="database", compensate_with=release_stock)
def reserve_stock(order: Order) -> None:
    order.reserved = True
    order.save()


@step(effect="idempotent")
def refund(result: str) -> None:
    gateway.refund(result, key=current_step().idempotency_key)


@step(effect="idempotent", compensate_with=refund, fails_on=CardDeclined, retry=RetryPolicy(attempts=5))
def charge(order: Order) -> str:
    return gateway.charge(order.total, key=current_step().idempotency_key)


@step
def ship(order: Order) -> str:
    raise StepFailed("no carrier serves this address")


@flow("order.place", owner="orders")
def place_order(order: Order) -> str:
    reserve_stock(order)
    charge(order)
    return ship(order)
